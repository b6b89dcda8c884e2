"""Time each phase from one thread to all cores, beside gensim. Use an idle machine."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))


from bench.measuring import GENSIM, MAIN_JOB, TRAIN, compile_kernels, measure
from bench.results import save_row
from fw2v.system import machine

PHASES = "reading", "training", "writing"


def thread_counts(cores: int) -> list[int]:
    """Return the powers of two up to `cores`, and `cores` itself."""
    return sorted({*(1 << power for power in range(cores.bit_length())), cores})


def time_phases(flags: list[object], report: Path, counts: list[int], with_gensim: bool) -> None:
    ours = [*TRAIN, "-debug", 0, "-sigma2", 100]
    commands = {"gensim": GENSIM} if with_gensim else {}
    commands |= {"fw2v": ours, "fw2v -repeatable 1": [*ours, "-repeatable", 1]}
    baseline_seconds: dict[str, float] = {}  # of each trainer's training on the first count
    for threads in counts:
        for name, command in commands.items():
            whole = measure([*command, *flags, "-report", report, "-threads", threads]).seconds
            seconds = json.loads(report.read_text())["seconds"]
            phases = {f"phase {phase}": seconds[phase] for phase in PHASES}
            baseline_seconds.setdefault(name, seconds["training"])
            gain = baseline_seconds[name] / seconds["training"]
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
        vectors = Path(name, "vectors")
        report = Path(name, "report")
        flags: list[object] = [*MAIN_JOB, "-train", options.corpus, "-output", vectors]
        for repeatable in (0, 1):
            compile_kernels(Path(name), *MAIN_JOB, "-repeatable", repeatable)
        time_phases(
            [*flags, "-iter", options.iter], report, counts, with_gensim=not options.no_gensim
        )


if __name__ == "__main__":
    main()
