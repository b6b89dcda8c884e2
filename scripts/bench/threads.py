"""Time each phase from one thread to all cores, beside gensim. Use an idle machine."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

import fw2v
from bench.measuring import CLASSIC, GENSIM, MAIN_JOB, TRAIN, compile_kernels, measure
from bench.results import save_row
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.memory import row_stride
from fw2v.settings.models import TrainSettings
from fw2v.sgd.hot_rows import HOT_ROWS
from fw2v.sgd.windows import keep_thresholds
from fw2v.system import machine

PHASES = "reading", "training", "writing"
_CACHED_CENTRES = 256  # whose rows fill a core's cache of 512 KB, at size 200
_CLOCKED = """import sys, time
from fw2v import cli
cli.run(sys.argv[1:])
print(time.thread_time(), time.process_time())"""


def thread_counts(cores: int) -> list[int]:
    return sorted({*(1 << power for power in range(cores.bit_length())), cores})


def serial_seconds(flags: list[object]) -> tuple[float, float]:
    """Return the CPU time of the main thread, which does the serial work, and of all threads."""
    command = [sys.executable, "-c", _CLOCKED, "train", *CLASSIC, *map(str, flags)]
    first, whole = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    return float(first), float(whole)


def contested_lines(counts: np.ndarray, threads: int) -> float:
    """Return how many cache lines a token of the main job writes while another core holds them.

    It is an expectation from the counts. Each centre brings in an input row and an output row, and
    every second one a noise row. The hot rows have private copies.
    """
    settings = TrainSettings()
    kept = counts * (keep_thresholds(counts, settings.sample) / 2**32)
    noise = counts**settings.ns_exponent
    inputs = kept / kept.sum()
    writes = np.concatenate([inputs[HOT_ROWS:], (inputs + noise / noise.sum() / 2)[HOT_ROWS:]])
    held_elsewhere = -np.expm1(-writes * _CACHED_CENTRES * (threads - 1))
    return float(writes @ held_elsewhere * kept.sum() / counts.sum() * row_stride(200) / CACHE_LINE)


def time_phases(flags: list[object], report: Path, counts: list[int], peer: bool) -> None:
    ours = [*TRAIN, "-debug", 0, "-sigma2", 100]
    commands = {"gensim": GENSIM} if peer else {}
    alone = dict[str, float]()
    commands |= {"fw2v": ours, "fw2v -repeatable 1": [*ours, "-repeatable", 1]}
    for threads in counts:
        for name, command in commands.items():
            whole = measure([*command, *flags, "-report", report, "-threads", threads]).seconds
            seconds = json.loads(report.read_text())["seconds"]
            phases = {f"phase {phase}": seconds[phase] for phase in PHASES}
            gain = alone.setdefault(name, seconds["training"]) / seconds["training"]
            save_row("threads", f"{name}, {threads} thread(s)", seconds=whole, **phases, gain=gain)
            each = ", ".join(f"{phase} {seconds[phase]:.1f}" for phase in PHASES)
            print(f"{name}, {threads} thread(s): {whole:.1f} s; {each}; {gain:.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--threads", type=int, nargs="+", help="by default, up to all cores")
    parser.add_argument("--iter", type=int, default=5)
    parser.add_argument("--no-gensim", action="store_true")
    options = parser.parse_args()
    counts = options.threads or thread_counts(machine.usable_cores())
    with tempfile.TemporaryDirectory() as name:
        vectors, report, model = (Path(name, file) for file in ("vectors", "report", "model"))
        flags: list[object] = [*MAIN_JOB, "-train", options.corpus, "-output", vectors]
        for repeatable in (0, 1):
            compile_kernels(Path(name), *MAIN_JOB, "-repeatable", repeatable)
        time_phases([*flags, "-iter", options.iter], report, counts, not options.no_gensim)
        serial, whole = serial_seconds([*flags, "-threads", max(*counts, 2), "-debug", 0])
        save_row("serial", "The main job", first=serial, cpu=whole, share=100 * serial / whole)
        print(f"Serial: {serial:.1f} of {whole:.1f} CPU seconds")
        measure([*TRAIN, *flags, "-iter", 1, "-size", 8, "-save-model", model, "-debug", 0])
        occurrences = np.array(fw2v.load(model).counts)
    for threads in (2, 16, 32):
        lines = contested_lines(occurrences, threads)
        save_row("contested", f"{threads} threads", lines=lines)
        print(f"{threads} threads would contest {lines:.1f} cache lines a token")


if __name__ == "__main__":
    main()
