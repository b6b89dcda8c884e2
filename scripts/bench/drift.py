"""Count what `fw2v drift` finds, with its default flags, where the truth is known."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

from data.planted_drift import Case

from bench import results
from bench.measuring import FW2V

_PLANTED = 50
TARGETS = {
    "Nothing planted": Case(),
    "Nothing planted, sizes 1 : 4": Case(before=0.2),
    "Thinned to a quarter, 200 to 20,000 uses": Case(thinned=300, uses=(200, 20_000)),
    "Taken over, 200 to 500 uses": Case(changed=_PLANTED),
}
CURVES = {
    "Half taken over": Case(changed=_PLANTED, replaced=0.5),
    "A quarter taken over": Case(changed=_PLANTED, replaced=0.25),
    "Taken over, 400 to 1,000 uses": Case(changed=_PLANTED, uses=(400, 1000)),
    "Taken over, 100 to 200 uses": Case(changed=_PLANTED, uses=(100, 200)),
    "Taken over, 50 to 100 uses": Case(changed=_PLANTED, uses=(50, 100)),
}


def _drift(before: Path, after: Path) -> dict[str, float]:
    flags = ["-before", before, "-after", after, "-top", 0, "-format", "json", "-debug", 0]
    printed = subprocess.check_output([*FW2V, "drift", *map(str, flags)])
    return {row["word"]: row["q"] for row in json.loads(printed)["words"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenized, with a blank line between documents")
    parser.add_argument("part", choices=["targets", "curves"])
    parser.add_argument("--seeds", type=int, default=3, help="of the cases with planted words")
    options = parser.parse_args()
    documents = [d.strip() for d in options.corpus.read_text("utf-8").split("\n\n") if d.strip()]
    with tempfile.TemporaryDirectory() as folder:
        sides = Path(folder, "before.txt"), Path(folder, "after.txt")
        for name, case in {"targets": TARGETS, "curves": CURVES}[options.part].items():
            seeds = range(1, 1 + (options.seeds if case.changed else 1))
            runs = [case.write(documents, s, *sides).scored(_drift(*sides)) for s in seeds]
            print(name, *runs, sep="\n", flush=True)
            figures = {key: mean(run[key] for run in runs) for key in runs[0]}
            results.save_row("drift", name, **figures | {"tested": round(figures["tested"])})


if __name__ == "__main__":
    main()
