"""Kill a run again and again, and check that resuming ends in the bytes of an unbroken one.

A third of the kills fall at random, a third inside a checkpoint write, and a third inside the
output's write. Flags after the corpus go to `fw2v train`.
"""

import argparse
import filecmp
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import FW2V

from fw2v.engine.checkpoint import Checkpoint

MOMENTS = ("random", "checkpoint", "vectors")


def kill_at(moment: str, command: list[str], folder: Path, delay: float) -> bool:
    """Run `command`, and return whether it was killed before it could finish.

    :param moment: "random", or the name of the file in `folder` during whose write to kill it.
    :param delay: The seconds to wait first, unless the moment is the one write of the vectors.
    """
    earlier_files = set(folder.iterdir())
    deadline = time.monotonic() + delay
    process = subprocess.Popen(command, env={**os.environ, "TMPDIR": str(folder)})

    def is_writing() -> bool:
        try:
            temporary_files = set(folder.glob(f".{moment}.*")) - earlier_files
            return any(path.stat().st_size for path in temporary_files)
        except FileNotFoundError:
            return False

    while process.poll() is None:
        due = moment == "vectors" or time.monotonic() > deadline
        if due and (moment == "random" or is_writing()):
            process.kill()
            return process.wait() != 0
        time.sleep(0.0005)
    assert process.returncode == 0, "a resumed run failed"
    return False


def survive_kills(flags: list[str], folder: Path, kills: int, seed: int) -> Counter[str]:
    """Kill and resume runs, and return the count of kills at each moment and of completed runs."""
    unbroken = folder / "unbroken"
    vectors = folder / "vectors"
    checkpoint = folder / "checkpoint"
    train = [*FW2V, "train", *flags, "-threads", "1", "-debug", "0", "-output"]
    began = time.monotonic()
    subprocess.run([*train, str(unbroken)], check=True)
    seconds = time.monotonic() - began
    rng = random.Random(seed)
    command = [*train, str(vectors), "-checkpoint", str(checkpoint), "-resume", "1"]
    command += ["-checkpoint-every", str(seconds / 30)]
    tally: Counter[str] = Counter()
    while tally.total() - tally["runs"] < kills:
        during_training = rng.sample(["random", "checkpoint"] * 2, k=4)
        for moment in (*during_training, "vectors", "vectors"):
            if kill_at(moment, command, folder, delay=rng.uniform(0.1, 0.6) * seconds):
                tally[moment] += 1
            if checkpoint.exists():
                Checkpoint(str(checkpoint))  # This raises an error if the file is damaged.
            assert not vectors.exists() or filecmp.cmp(vectors, unbroken, shallow=False)
        subprocess.run(command, check=True)
        assert filecmp.cmp(vectors, unbroken, shallow=False), "the resumed run differs"
        assert set(folder.iterdir()) == {unbroken, vectors, checkpoint}, "files were left behind"
        tally["runs"] += 1
        vectors.unlink()
        checkpoint.unlink()
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("corpus")
    parser.add_argument("flags", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-train", options.corpus, *options.flags]
        tally = survive_kills(flags, Path(folder), options.kills, seed=1)
    kills = ", ".join(f"{tally[moment]} {moment}" for moment in MOMENTS)
    print(f"Kills: {kills}. All {tally['runs']} runs ended in the unbroken run's bytes.")


if __name__ == "__main__":
    main()
