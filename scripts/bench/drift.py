"""Count what `fw2v drift` finds, with its default flags, where the truth is known."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from data.planted_drift import Case, read_documents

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
    """Return the q-value of each word that `fw2v drift` tests."""
    flags = ["-before", before, "-after", after, "-top", 0, "-format", "json", "-debug", 0]
    printed = subprocess.check_output([*FW2V, "drift", *map(str, flags)])
    return {row["word"]: row["q"] for row in json.loads(printed)["words"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenized, with a blank line between documents")
    parser.add_argument("part", choices=["targets", "curves"])
    parser.add_argument("--seeds", type=int, default=3, help="of the cases with planted words")
    options = parser.parse_args()
    documents = read_documents(options.corpus)
    cases = TARGETS if options.part == "targets" else CURVES
    with tempfile.TemporaryDirectory() as folder:
        before = Path(folder, "before.txt")
        after = Path(folder, "after.txt")
        for name, case in cases.items():
            seed_count = options.seeds if case.changed else 1
            runs = []
            for seed in range(1, 1 + seed_count):
                truth = case.write(documents, seed, before, after)
                runs.append(truth.scored(_drift(before, after)))
            print(name, *runs, sep="\n", flush=True)
            figures = results.mean_figures(runs)
            figures["tested"] = round(figures["tested"])
            results.save_row("drift", name, **figures)


if __name__ == "__main__":
    main()
