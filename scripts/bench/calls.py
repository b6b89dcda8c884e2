"""Time every call of every interface beside its peer, and check that both give the same answer."""

import argparse
import contextlib
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.calling import inputs
from bench.calling.listing import GROUPS, Call, Group
from bench.results import save_row

SIDE = Path(__file__).parent / "calling" / "side.py"
LONG_CALL = 0.01  # Past so many seconds of the peer's, we aim to be twice as fast.

_ROUND_SECONDS = 0.01
_MOST_ROUNDS = 7
_CALL_SECONDS = 0.4  # A side makes no more rounds of a call once they have taken so long.
_COUNTED_FIRST = 1.5  # Beside so many seconds, what only a first call does counts for little.
_WARMING_CALLS = 100
_MOST_REPEATS = 5000  # in a round


class Side:
    """A running `side.py`."""

    def __init__(self, python: str, side: str, folder: Path) -> None:
        self._side = side
        self._process = subprocess.Popen(
            [python, SIDE, side, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def ask(self, method: str, *arguments: Any) -> Any:
        """Return what a method of the process's `Caller` returns."""
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps([method, *arguments]).encode() + b"\n")
        self._process.stdin.flush()
        try:
            return pickle.load(self._process.stdout)
        except EOFError:
            sys.exit(f"The side of {self._side} failed.")

    def close(self) -> None:
        self._process.communicate()


class Timing(NamedTuple):
    """The seconds of one call on each side."""

    ours: float
    theirs: float
    agree: bool | None  # None if their answers cannot be compared


def _are_enough(seconds: list[float]) -> bool:
    return len(seconds) == _MOST_ROUNDS or sum(seconds) > _CALL_SECONDS


def timed(call: Call, ours: Side, theirs: Side, by_cpu: bool) -> Timing:
    """Make a call once for its answer, and then time it. The sides take turns."""
    ours.ask("prepare", call.ours, call.setup)
    theirs.ask("prepare", call.theirs or call.ours, call.setup)
    ours.ask("time", 1, by_cpu)
    their_first = theirs.ask("time", 1, by_cpu)
    agree = None
    if call.answer:
        their_answer = theirs.ask("answer", call.their_answer or call.answer)
        agree = call.agree(ours.ask("answer", call.answer), their_answer)
    # A first call may import, compile or fill a cache. The peer's counts if it is long or a script.
    is_counted = their_first > _COUNTED_FIRST or (call.theirs or call.ours).startswith("script(")
    times = {ours: [], theirs: [their_first] if is_counted else []}
    if not (is_counted or call.setup) and their_first < _ROUND_SECONDS:
        # The first few short calls also wait for fresh memory.
        count = min(int(_ROUND_SECONDS / theirs.ask("time", 1, by_cpu)), _WARMING_CALLS)
        for side in times if count else ():
            side.ask("time", count, by_cpu)
    repeats = dict.fromkeys(times, 1)
    while unfinished := [side for side, seconds in times.items() if not _are_enough(seconds)]:
        for side in unfinished:
            each = side.ask("time", repeats[side], by_cpu)
            wanted = 1 if call.setup else min(round(_ROUND_SECONDS / each), _MOST_REPEATS)
            if wanted > 2 * repeats[side]:  # The round was too short to count.
                repeats[side] = wanted
            else:
                times[side].append(each)
    return Timing(ours=median(times[ours]), theirs=median(times[theirs]), agree=agree)


def target_speed(call: Call, their_seconds: float) -> float:
    """Return how many times as fast as its peer a call should be."""
    if call.has_checksums:
        return 0.5
    return 2 if their_seconds > LONG_CALL else 1


def report(group: Group, call: Call, size: str, timing: Timing) -> None:
    """Print and save a call's row."""
    speed = timing.theirs / timing.ours
    target = target_speed(call, timing.theirs)
    verdict = "" if speed >= target else f"below {target:g}x"
    if timing.agree is False:
        verdict += "  THE ANSWERS DIFFER"
    milliseconds = f"{1e3 * timing.ours:11.4f}{1e3 * timing.theirs:11.4f}"
    print(f"  {call.name:40}{milliseconds}{speed:8.2f}x  {verdict}", flush=True)
    save_row(
        "calls",
        f"{group.name}; {call.name}; {size}",
        group=group.name,
        call=call.name,
        size=size,
        microseconds=1e6 * timing.ours,
        peer=1e6 * timing.theirs,
        target=target,
        agree=timing.agree,
    )


def bench_group(
    group: Group, calls: list[Call], folder: Path, python: str, by_cpu: bool
) -> list[Timing]:
    """Time some `calls` of a group on the inputs in `folder`, with the peer in this `python`."""
    print(f"{f'{group.name}, {folder.name}':42}{'fw2v, ms':>11}{'peer':>11}{'speed':>9}")
    timings = []
    with (
        contextlib.closing(Side(sys.executable, "fw2v", folder)) as ours,
        contextlib.closing(Side(python, group.peer, folder)) as theirs,
    ):
        for call in calls:
            timings.append(timed(call, ours, theirs, by_cpu))
            report(group, call, folder.name, timings[-1])
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="of English, with a sentence on each line")
    parser.add_argument("--questions", type=Path, required=True)
    parser.add_argument("--pairs", type=Path, required=True, help="with tabs between the columns")
    parser.add_argument(
        "--examples",
        type=Path,
        nargs=2,
        required=True,
        help="labelled texts, for each of the sizes",
    )
    parser.add_argument("--fasttext", required=True, metavar="PYTHON", help="which has the package")
    parser.add_argument(
        "--inputs", type=Path, default=Path("out/calls"), help="where they are kept"
    )
    parser.add_argument("--sizes", nargs="+", choices=inputs.SIZES, default=list(inputs.SIZES))
    parser.add_argument("--only", default="", metavar="PATTERN", help="of 'GROUP; CALL'")
    parser.add_argument("--cpu", action="store_true", help="time the CPU, on a busy machine")
    options = parser.parse_args()
    examples = dict(zip(inputs.SIZES, options.examples, strict=True))
    pythons = {"gensim": sys.executable, "fasttext": options.fasttext}
    timings = []
    for size in options.sizes:
        folder = options.inputs.resolve() / size
        sources = inputs.Sources(options.corpus, options.questions, options.pairs, examples[size])
        inputs.build(folder, sources, inputs.SIZES[size], options.fasttext)
        for group in GROUPS:
            calls = [
                call
                for call in group.calls
                if re.search(options.only, f"{group.name}; {call.name}")
            ]
            if calls:
                timings += bench_group(group, calls, folder, pythons[group.peer], options.cpu)
    if any(timing.agree is False for timing in timings):
        sys.exit("Some answers differ.")


if __name__ == "__main__":
    main()
