"""Put changed model files through every use, and list those that end in anything but a message.

A crash, a hang, running out of memory and any exception but `Fw2vError` are faults. Each changed
file follows from its seed, so `--first SEED --files 1 --keep FOLDER` makes it again.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from checks.fuzzing.harness import FORMATS, USUAL_SECONDS, Tally, fuzz
from checks.fuzzing.worker import FAULT, OPENED, REFUSED

_SEEDS_SHOWN = 5


def _print_faults(tally: Tally) -> None:
    """Print one account for each place where something went wrong, with some of its seeds."""
    seeds_by_place: dict[str, list[int]] = {}
    for seed, account in tally.faults.items():
        frames = [line for line in account.splitlines() if line.startswith("  File ")]
        seeds_by_place.setdefault("".join(frames[-2:]), []).append(seed)
    for seeds in seeds_by_place.values():
        print(f"{len(seeds):,} file(s), such as those of the seeds {seeds[:_SEEDS_SHOWN]}:")
        print(tally.faults[seeds[0]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=f"any of {', '.join(FORMATS)}")
    parser.add_argument("--files", type=int, default=20_000, help="how many of each format")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, default=USUAL_SECONDS, help="for one file")
    parser.add_argument("--keep", type=Path, help="a folder for the samples and the last file")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.files)
    fault_count = 0
    for name in options.formats or FORMATS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)).absolute() / name
            tally = fuzz(FORMATS[name], seeds, folder, options.seconds)
        _print_faults(tally)
        outcomes = tally.outcomes
        print(
            f"{name}: {outcomes[OPENED]:,} opened, {outcomes[REFUSED]:,} refused, "
            f"{outcomes[FAULT]:,} fault(s)."
        )
        fault_count += outcomes[FAULT]
    sys.exit(1 if fault_count else 0)


if __name__ == "__main__":
    main()
