"""Measure the size of a classifier's `.bin` and `.ftz`, and their precision in real fastText."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import fw2v
from bench.results import save_row

PEER = Path(__file__).parents[1] / "peers" / "fasttext_classify.py"


def precision(python: str, model: Path, test: Path, module: str) -> float:
    """Return the precision at 1 in per cent, by fastText's API as the `module` has it."""
    command = [python, PEER, "test", model, test, "--module", module]
    return 100 * float(subprocess.check_output(list(map(str, command))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of the data, in the table")
    parser.add_argument("--fasttext", required=True, metavar="PYTHON", help="which has the package")
    parser.add_argument("--train", required=True, type=Path, help="in fastText's format")
    parser.add_argument("--test", required=True, type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        own = Path(folder, "model.fw2v")
        classifier = fw2v.supervised(options.train, save_model=own, threads=1)
        figures = {
            "file": own.stat().st_size / 1e6,
            "precision": precision(sys.executable, own, options.test, "fw2v.compat.fasttext"),
        }
        for ending in "bin", "ftz":
            export = own.with_suffix(f".{ending}")
            classifier.save(export)
            figures[f"{ending} size"] = export.stat().st_size / 1e6
            figures[ending] = precision(options.fasttext, export, options.test, "fasttext")
    save_row("exporting", options.name, **figures)
    print(options.name, figures, flush=True)


if __name__ == "__main__":
    main()
