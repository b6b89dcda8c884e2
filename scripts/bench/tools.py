"""Time the commands around training, each beside its peer. Use an idle machine."""

import argparse
import json
import random
import string
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import FW2V, MAIN_JOB, TRAIN, compile_kernels, measure, train
from bench.results import save_row
from fw2v.system import machine

PARTS = ("vectors", "serving", "subwords", "phrases", "softmax")
ROUNDS = 3
LARGE_WORDS = 5_000_000
FASTTEXT_ROWS = 2_000_000
SOFTMAX_WORDS = 10_000
SOFTMAX_SIZE = 100
SOFTMAX_TOKENS = 1_000_000
PYTHON = [sys.executable, "-c"]


def gensim_command(path: Path, *, binary: bool, then: str = "") -> list[object]:
    """Return a command that loads `path` in gensim as `vectors`, and runs the code `then`."""
    imports = "from gensim.models import KeyedVectors; import sys"
    load = f"vectors = KeyedVectors.load_word2vec_format(sys.argv[1], binary={binary})"
    return [*PYTHON, f"{imports}; {load}; {then}", path]


def seconds(*command: object) -> float:
    """Return the median time of a few runs of `command`."""
    return median(measure(command).seconds for _ in range(ROUNDS))


def print_row(name: str, ours: float, peer: float | None = None) -> None:
    """Save and print our seconds, and the peer's if there is one."""
    save_row("tools", name, seconds=ours, peer=peer, speed=peer / ours if peer else None)
    ratio = "" if peer is None else f"{peer:9.2f} s{peer / ours:7.1f}x"
    print(f"  {name:36}{ours:7.2f} s{ratio}", flush=True)


def bench_vector_tools(corpus: Path, questions: Path, folder: Path) -> None:
    text = folder / "text"
    binary = folder / "binary"
    train(corpus, binary, *MAIN_JOB, "-cbow", 1, "-iter", 1, "-binary", 1)
    measure([*FW2V, "convert", binary, text, "-debug", 0])
    print_row(
        "load text vectors; gensim",
        seconds(*PYTHON, "import fw2v, sys; fw2v.load(sys.argv[1])", text),
        measure(gensim_command(text, binary=False)).seconds,
    )
    print_row("distance, binary file", seconds(*FW2V, "distance", binary, "</s>"))
    evaluate = "vectors.evaluate_word_analogies(sys.argv[2], restrict_vocab=30000)"
    print_row(
        "eval-analogy, binary file; gensim",
        seconds(*FW2V, "eval-analogy", binary, "-questions", questions),
        measure([*gensim_command(binary, binary=True, then=evaluate), questions]).seconds,
    )


def write_large_model(path: Path) -> None:
    import numpy as np

    from fw2v import WordVectors

    words = [f"word{row}" for row in range(LARGE_WORDS)]
    matrix = np.random.default_rng(0).random((LARGE_WORDS, 100), np.float32)
    WordVectors(words, matrix).save(path, output_format="model")


def bench_serving(corpus: Path, folder: Path) -> None:
    model = folder / "model"
    binary = folder / "binary"
    large = folder / "large"
    quiet = ["-output", folder / "out", "-debug", 0]
    train(corpus, binary, *MAIN_JOB, "-iter", 1, "-binary", 1, "-save-model", model)
    loop = "[vectors.most_similar(word) for word in vectors.index_to_key]"
    print_row(
        "neighbors; a loop over most_similar",
        seconds(*FW2V, "neighbors", model, *quiet),
        measure(gensim_command(binary, binary=True, then=loop)).seconds,
    )
    for pool in ("mean", "sif"):
        line = [*FW2V, "embed", model, "-input", corpus, "-pool", pool, *quiet]
        print_row(f"embed the corpus, -pool {pool}", seconds(*line))
    write_large_model(large)
    fetch = f"import fw2v, sys; fw2v.load(sys.argv[1])['word{LARGE_WORDS - 1}']"
    print_row("open 2 GB, and fetch the last vector", seconds(*PYTHON, fetch, large))


def write_large_fasttext(path: Path) -> None:
    """Write a random fastText model as large as the published ones."""
    import numpy as np

    from fw2v import WordVectors
    from fw2v.formats.records import ModelRecord
    from fw2v.subwords.scheme import Scheme
    from fw2v.subwords.table import Subwords

    words = [f"word{row}" for row in range(FASTTEXT_ROWS)]
    matrix = np.random.default_rng(0).standard_normal((FASTTEXT_ROWS, 300), np.float32)
    scheme = Scheme(minn=5, maxn=5, bucket=FASTTEXT_ROWS, floret_hashes=0)
    record = ModelRecord(subwords=Subwords(scheme, matrix, buckets=None, known=words))
    WordVectors(words, matrix, record).save(path, output_format="fasttext")


def bench_subwords(corpus: Path, folder: Path) -> None:
    large = folder / "large.bin"
    write_large_fasttext(large)
    fetch = "import fw2v, sys; fw2v.load(sys.argv[1])['words12345']"
    print_row("open a .bin of 7 GB, and compose a word", seconds(*PYTHON, fetch, large))
    query = [*FW2V, "distance", large, "words12345"]
    print_row("distance on it, -restrict 200000", seconds(*query, "-restrict", 200_000))
    print_row("distance on it, over two million words", seconds(*query))
    large.unlink()
    letters = "".join(random.Random(0).choices(string.ascii_lowercase, k=1000))
    marked = folder / "marked"
    flags = [*MAIN_JOB, "-maxn", 6, "-iter", 1, "-debug", 0]
    for length in (10, 1000):
        marked.write_bytes(corpus.read_bytes().replace(b"\n", f" {letters[:length]}\n".encode()))
        line = [*TRAIN, "-train", marked, "-output", folder / "out", *flags]
        print_row(
            f"an epoch of -maxn 6, with a word of {length:,} bytes on each line", seconds(*line)
        )


def bench_phrases(corpus: Path, peer: Path | None, folder: Path) -> None:
    flags = ["-train", corpus, "-output", folder / "phrases", "-debug", 0]
    ours = seconds(*FW2V, "word2phrase", *flags)
    if peer:
        print_row("word2phrase; C", ours, measure([peer, *flags]).seconds)
    else:
        print_row("word2phrase", ours)


def matrix_product_speed() -> float:
    """Return the FLOP/s of NumPy's matrix product on all cores, at a size that suits it."""
    import numpy as np

    side = 2000
    matrix = np.ones((side, side), np.float32)
    best = 0.0
    for _ in range(10):
        began = time.perf_counter()
        matrix @ matrix
        best = max(best, 2 * side**3 / (time.perf_counter() - began))
    return best


def bench_softmax(corpus: Path, folder: Path) -> None:
    from fw2v.engine.checkpoint import Checkpoint

    sample = folder / "sample"
    report = folder / "report"
    checkpoint = folder / "checkpoint"
    with open(corpus, "rb") as text:
        head = text.read(20 * SOFTMAX_TOKENS)
    excess = head.split(maxsplit=SOFTMAX_TOKENS)[-1]
    sample.write_bytes(head.removesuffix(excess) or head)
    compile_kernels(folder, "-softmax", 1)
    flags = (
        f"-softmax 1 -size {SOFTMAX_SIZE} -max-vocab {SOFTMAX_WORDS} -min-count 1 -iter 1".split()
    )
    cost = train(sample, folder / "out", *flags, "-report", report, "-checkpoint", checkpoint)
    words = json.loads(report.read_text())["corpus"]["vocabulary_words"]
    predictions = Checkpoint(str(checkpoint)).record["progress"]["predictions"][0]
    # The scores and the two gradients each take a multiplication and an addition per weight.
    operations = 6 * predictions * words * SOFTMAX_SIZE
    speed = operations / cost.seconds
    limit = matrix_product_speed()
    print_row("full softmax, one epoch", cost.seconds)
    fraction = f"{speed / limit:.0%} of NumPy's {limit / 1e9:.0f}"
    print(f"    {speed / 1e9:.0f} GFLOP/s, counting every pair: {fraction}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--word2phrase", type=Path, help="a build of the C tool, to compare with")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    print(f"\n{f'tools, {machine.usable_cores()} cores':38}{'fw2v':>9}{'peer':>11}{'speed':>8}")
    with tempfile.TemporaryDirectory() as folder:
        if "vectors" in options.parts:
            bench_vector_tools(options.corpus, options.questions, Path(folder))
        if "serving" in options.parts:
            bench_serving(options.corpus, Path(folder))
        if "subwords" in options.parts:
            bench_subwords(options.corpus, Path(folder))
        if "phrases" in options.parts:
            bench_phrases(options.corpus, options.word2phrase, Path(folder))
        if "softmax" in options.parts:
            bench_softmax(options.corpus, Path(folder))


if __name__ == "__main__":
    main()
