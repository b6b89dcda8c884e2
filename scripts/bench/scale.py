"""Time one epoch on a piped Zipf corpus and on a tenth of it, and gensim on that tenth."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from data import zipf_corpus

import fw2v
from bench.measuring import GENSIM, MAIN_JOB, TRAIN, Cost, compile_kernels, measure, train
from bench.results import save_row
from fw2v.system import machine

JOB = [*MAIN_JOB, "-iter", 1, "-binary", 1]
GENERATOR = [sys.executable, zipf_corpus.__file__]
BANDS = {
    "frequent": range(1, 10),
    "middling": range(10, 100),
    "rare": range(100, zipf_corpus.BANDS),
}


def show(name: str, cost: Cost, path: Path, **figures: float) -> None:
    """Score the vectors at `path` in each band of frequency, and save and print their row."""
    vectors = fw2v.load(path)
    recovered = {band: 100 * zipf_corpus.recovered(vectors, ranks) for band, ranks in BANDS.items()}
    save_row("scale", name, **cost._asdict(), **figures, **recovered)
    percentages = ", ".join(f"{value:.1f}%" for value in recovered.values())
    print(
        f"{name}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB, {len(vectors.words):,} words; "
        f"groups of frequent, middling and rare ones: {percentages}",
        flush=True,
    )


def piped(tokens: float, folder: Path, threads: int) -> None:
    """Train on a corpus that comes through a pipe, and watch how much of the disk it takes."""
    vectors = folder / "vectors"
    report = folder / "report"
    ended = threading.Event()
    free = [shutil.disk_usage(folder).free]

    def watch_disk() -> None:
        while not ended.wait(1):
            free.append(shutil.disk_usage(folder).free)

    threading.Thread(target=watch_disk, daemon=True).start()
    flags = [*JOB, "-threads", threads, "-output", vectors, "-report", report, "-debug", 0]
    with subprocess.Popen([*GENERATOR, str(tokens)], stdout=subprocess.PIPE) as generator:
        cost = measure([*TRAIN, "-train", "-", *flags], stdin=generator.stdout)
    ended.set()
    record = json.loads(report.read_text())
    phases = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in record["seconds"].items())
    disk = (free[0] - min(free)) / 1e9
    reading = record["seconds"]["reading"]
    show(f"fw2v, {tokens:,.0f} tokens piped", cost, vectors, reading=reading, gigabytes=disk)
    print(f"  {record['corpus']['distinct_tokens']:,} distinct; {disk:.1f} GB of disk; {phases}")
    vectors.unlink()


def beside_gensim(tokens: float, folder: Path, threads: int) -> None:
    corpus = folder / "corpus"
    vectors = folder / "vectors"
    flags = [*JOB, "-threads", threads]
    with corpus.open("wb") as stream:
        subprocess.run([*GENERATOR, str(tokens)], stdout=stream, check=True)
    our_cost = train(corpus, vectors, *flags)
    show(f"fw2v, {tokens:,.0f} tokens in a file", our_cost, vectors)
    peer_cost = measure([*GENSIM, "-train", corpus, "-output", vectors, *flags])
    show("gensim, the same", peer_cost, vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=float, default=1e9)
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        compile_kernels(Path(name), *JOB)
        for tokens in (options.tokens / 10, options.tokens):
            piped(tokens, Path(name), options.threads)
        beside_gensim(options.tokens / 10, Path(name), options.threads)


if __name__ == "__main__":
    main()
