"""Measure the time, accuracy and traffic of single-threaded MPI ranks, beside one process.

The jobs alternate, so that a machine whose speed drifts treats all alike.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import MAIN_JOB, MPIEXEC, TRAIN, accuracy, compile_kernels, measure
from bench.results import save_row
from fw2v.system import machine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--ranks", type=int, nargs="*", default=[2, 4, 8])
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2], help="of one process")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--flags", default="-sigma2 100", help="as in --flags='-cbow 1'")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        vectors, report = Path(name, "vectors"), Path(name, "report")
        flags = [*MAIN_JOB, "-threads", 1, "-debug", 0, *options.flags.split()]
        command = [*TRAIN, "-output", vectors, "-report", report, *flags]
        compile_kernels(Path(name), *flags, "-mpi", 1)
        jobs = {f"{n} thread(s)": [*command, "-threads", n] for n in options.threads}
        jobs |= {f"{n} ranks": [MPIEXEC, "-n", n, *command, "-mpi", 1] for n in options.ranks}
        results = defaultdict(list)
        for seed in range(1, 1 + options.seeds):
            for label, job in jobs.items():
                seconds = measure([*job, "-train", options.corpus, "-seed", seed]).seconds
                record, score = json.loads(report.read_text()), accuracy(vectors, options.questions)
                tokens = record["corpus"]["tokens"] * record["settings"]["iter"]
                traffic = record.get("mpi", {"bytes": 0, "ranks": 1})
                each = traffic["bytes"] / traffic["ranks"] / tokens
                results[label].append((seconds, record["seconds"]["reading"], score, each))
                print(f"{label}, seed {seed}: {seconds:.1f} s, {score:.1f}%", flush=True)
    first = mean(row[0] for row in next(iter(results.values())))
    for label, rows in results.items():
        seconds, reading, score, each = map(mean, zip(*rows, strict=True))
        oversubscribed = int(label.split()[0]) > machine.usable_cores()
        speed = None if oversubscribed else first / seconds
        save_row("mpi", label, speed=speed, analogy=score, traffic=each or None)
        print(
            f"{label}: {seconds:.1f} s, of which reading {reading:.1f}; {score:.2f}%; "
            f"{each:.1f} MB to each rank for a million tokens"
        )


if __name__ == "__main__":
    main()
