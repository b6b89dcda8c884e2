"""Train every method on one corpus, and score all on the same questions. Use an idle machine."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

from data.sample_data import datapath

import fw2v
from bench.measuring import Cost, compile_kernels, overall_cost, train
from bench.results import save_row
from fw2v.formats.tables import TABLE_FORMATS, Table
from fw2v.settings.models import NnlmSettings
from fw2v.system import machine

SIZE = 100
METHODS = {
    "Skip-gram": "train",
    "Skip-gram, weighted": "train -sigma2 100",
    "CBOW": "train -cbow 1",
    "Skip-gram, hierarchical softmax": "train -hs 1 -negative 0",
    "GloVe": "glove",
    "GloVe, weighted": "glove -sigma2 10",
    "Language model": "nnlm -iter 1",
}
PAIRS = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def score(path: Path, options: argparse.Namespace) -> tuple[list[float], list[int]]:
    """Return the analogy and similarity scores, and how many questions each rests on.

    Only the words that the language model keeps count, as they lead every method's file.
    """
    vectors = fw2v.load(path, limit=1 + (NnlmSettings.max_vocab or 0))
    analogies = fw2v.evaluate_analogies(vectors, options.questions)
    rated = [fw2v.evaluate_similarity(vectors, pairs) for pairs in options.pairs]
    return (
        [100 * analogies.accuracy, *(each.spearman for each in rated)],
        [analogies.answered, *(each.answered for each in rated)],
    )


def compare(options: argparse.Namespace, folder: Path) -> Table:
    """Train and score each method, save its row, and return the table to print."""
    rows = [["method", "command", "analogy %", *PAIRS, "seconds", "peak MB"]]
    output = folder / "vectors"
    answered = set()
    for name, line in METHODS.items():
        command, *flags = line.split()
        flags += f"-size {SIZE} -threads {options.threads} -binary 1".split()
        compile_kernels(folder, *flags, command=command)
        costs: list[Cost] = []
        scores = []
        seed_count = 1 if command == "nnlm" else options.seeds
        for seed in range(1, 1 + seed_count):
            print(f"{name}, seed {seed}", file=sys.stderr)
            costs.append(train(options.corpus, output, *flags, "-seed", seed, command=command))
            figures, counts = score(output, options)
            scores.append(figures)
            answered.add(tuple(counts))
        analogy, wordsim, simlex = map(mean, zip(*scores, strict=True))
        seconds, megabytes = overall_cost(costs)
        scored = {"analogy": analogy, "wordsim353": wordsim, "SimLex-999": simlex}
        save_row("methods", name, command=line, **scored, seconds=seconds, megabytes=megabytes)
        cells = [f"{analogy:.1f}", f"{wordsim:.3f}", f"{simlex:.3f}", f"{seconds:.1f}"]
        rows.append([name, line, *cells, f"{megabytes:.0f}"])
    (counts_of_all,) = answered  # This fails unless every run answered as many questions.
    questions, *pairs = counts_of_all
    note = (
        f"Size {SIZE}, {options.threads} thread(s); means of {options.seeds} seed(s), and one for "
        f"the language model. All answer the same {questions:,} analogies, and the same "
        f"{' and '.join(map(str, pairs))} rated pairs."
    )
    return Table(rows, [note])


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--pairs", nargs=2, default=list(map(datapath, PAIRS.values())))
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--format", choices=TABLE_FORMATS, default="table")
    options = parser.parse_args(arguments)
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    with tempfile.TemporaryDirectory() as folder:
        try:
            print(TABLE_FORMATS[options.format](compare(options, Path(folder))))
        except (fw2v.Fw2vError, OSError) as error:
            sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
