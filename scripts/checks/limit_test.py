"""Run each kind of command under many limits on address space or threads, and count the outcomes.

    python scripts/checks/limit_test.py --megabytes 200 400 600 800 2000
    python scripts/checks/limit_test.py --spare-threads 0 1 4 --user 54321

A run must finish, or end with one error that names the limit. `ulimit -u` does not bind root,
which therefore needs `--user`: the number of a user that runs nothing else.
"""

import argparse
import collections
import itertools
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

_SECONDS = 120
_SMALL = "-iter 1 -size 16"
_COMMANDS = {
    "train": f"train -train text.txt {_SMALL} -output out.txt",
    "repeatable": f"train -train text.txt {_SMALL} -repeatable 1 -output out.txt",
    "table": f"train -train rows.csv -field text {_SMALL} -output out.txt",
    "drift": f"drift -train rows.csv -field text -by side {_SMALL} -top 1",
    "sweep": f"sweep -train text.txt {_SMALL} -window 2,3 -pairs pairs.txt -dir runs",
    "supervised": f"supervised -train labelled.txt {_SMALL} -save-model out.fw2v",
    "nnlm": f"nnlm -train text.txt {_SMALL} -max-vocab 100 -output out.txt",
    "predict": "predict classifier.fw2v -input text.txt",
    "embed": "embed model.fw2v -input text.txt -output out.npy",
    "neighbors": "neighbors model.fw2v -top 2",
    "explore": "explore model.fw2v -restrict 200 -output out.html",
    "plot": "plot model.fw2v -top 20 -output out.png",
}
_PROGRAM = [sys.executable, "-m", "fw2v"]


def _write_inputs(folder: Path) -> None:
    generator = random.Random(1)
    texts = [
        " ".join(f"w{int(2000 ** generator.random())}" for _ in range(60)) for _ in range(1500)
    ]
    files = {
        "text.txt": texts,
        "labelled.txt": [f"__label__{row % 3} {text}" for row, text in enumerate(texts)],
        "rows.csv": ["side,text"] + [f"{row % 2},{text}" for row, text in enumerate(texts)],
        "pairs.txt": [f"w{row} w{row + 1} {row % 7}" for row in range(1, 30)],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    for command in (
        f"train -train text.txt {_SMALL} -save-model model.fw2v -output out.txt",
        f"supervised -train labelled.txt {_SMALL} -save-model classifier.fw2v",
    ):
        subprocess.run([*_PROGRAM, *command.split(), "-debug", "0"], cwd=folder, check=True)


def _outcome(command: str, limit: str, inputs: Path, user: int | None) -> tuple[str, str]:
    """Run a command under an option of `prlimit`, and return how it ended and what it said."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for path in inputs.glob("[!o]*"):
            Path(folder, path.name).symlink_to(path)
        try:
            ended = subprocess.run(
                ["prlimit", limit, *_PROGRAM, *command.split(), "-debug", "0"],
                cwd=folder,
                user=user,
                capture_output=True,
                text=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return "hang", ""
    errors = [line for line in ended.stderr.splitlines() if line.startswith("Error")]
    if "Traceback" in ended.stderr:
        return "traceback", ended.stderr
    if ended.returncode == 0:
        return "finished", ""
    if ended.returncode == 1 and len(errors) == 1 and "ulimit" in errors[0]:
        return "clear error", ended.stderr
    return "unclear", f"status {ended.returncode}: {ended.stderr}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", nargs="+", choices=_COMMANDS, default=list(_COMMANDS))
    parser.add_argument("--megabytes", nargs="+", type=int, default=[])
    parser.add_argument("--spare-threads", nargs="+", type=int, default=[])
    parser.add_argument("--threads", nargs="+", type=int, default=[16])
    parser.add_argument("--user", type=int)
    options = parser.parse_args()
    limits = [f"--as={megabytes * 1_000_000}" for megabytes in options.megabytes]
    limits += [f"--nproc={1 + spare}" for spare in options.spare_threads]

    counts = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        _write_inputs(Path(folder))
        for path in Path(folder).iterdir():
            path.chmod(0o644)
        for name, threads, limit in itertools.product(options.commands, options.threads, limits):
            command = f"{_COMMANDS[name]} -threads {threads}"
            outcome, said = _outcome(command, limit, inputs=Path(folder), user=options.user)
            counts[outcome] += 1
            print(f"{name} -threads {threads} {limit}: {outcome} {said.strip()}", flush=True)
    print(dict(counts))
    sys.exit(1 if counts.keys() - {"finished", "clear error"} else 0)


if __name__ == "__main__":
    main()
