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
from bench.results import mean_figures, save_row
from fw2v.system import machine


def measure_jobs(options: argparse.Namespace, folder: Path) -> dict[str, list[dict[str, float]]]:
    """Return the figures of each job's runs, by a label that starts with its number of workers."""
    vectors = folder / "vectors"
    report_path = folder / "report"
    flags = [*MAIN_JOB, "-threads", 1, "-debug", 0, *options.flags.split()]
    command = [*TRAIN, "-output", vectors, "-report", report_path, *flags]
    compile_kernels(folder, *flags, "-mpi", 1)
    jobs = {f"{threads} thread(s)": [*command, "-threads", threads] for threads in options.threads}
    for ranks in options.ranks:
        jobs[f"{ranks} ranks"] = [MPIEXEC, "-n", ranks, *command, "-mpi", 1]
    runs = defaultdict(list)
    for seed in range(1, 1 + options.seeds):
        for label, job in jobs.items():
            seconds = measure([*job, "-train", options.corpus, "-seed", seed]).seconds
            report = json.loads(report_path.read_text())
            score = accuracy(vectors, options.questions)
            tokens = report["corpus"]["tokens"] * report["settings"]["iter"]
            exchanged = report.get("mpi", {"bytes": 0, "ranks": 1})
            figures = {
                "seconds": seconds,
                "reading": report["seconds"]["reading"],
                "analogy": score,
                "traffic": exchanged["bytes"] / exchanged["ranks"] / tokens,
            }
            runs[label].append(figures)
            print(f"{label}, seed {seed}: {seconds:.1f} s, {score:.1f}%", flush=True)
    return runs


def record(label: str, means: dict[str, float], baseline_seconds: float) -> None:
    """Save and print a job's row. One with more workers than there are cores gets no speed."""
    is_oversubscribed = int(label.split()[0]) > machine.usable_cores()
    speed = None if is_oversubscribed else baseline_seconds / means["seconds"]
    save_row("mpi", label, speed=speed, analogy=means["analogy"], traffic=means["traffic"] or None)
    print(
        f"{label}: {means['seconds']:.1f} s, of which reading {means['reading']:.1f}; "
        f"{means['analogy']:.2f}%; {means['traffic']:.1f} MB to each rank for a million tokens"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--ranks", type=int, nargs="*", default=[2, 4, 8])
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2], help="of one process")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--flags", default="-sigma2 100", help="as in --flags='-cbow 1'")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        runs_by_job = measure_jobs(options, Path(folder))
    first_job = next(iter(runs_by_job.values()))
    baseline_seconds = mean(run["seconds"] for run in first_job)
    for label, runs in runs_by_job.items():
        record(label, mean_figures(runs), baseline_seconds)


if __name__ == "__main__":
    main()
