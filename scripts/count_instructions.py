"""What -sigma2 costs, in instructions of training, counted by Valgrind. For x86-64 with AVX2."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import FW2V, MAIN_JOB, compile_kernels

SAMPLE_BYTES = 2_000_000


def instructions(corpus: Path, sigma2: str, epochs: int) -> int:
    counts = corpus.with_name("counts")
    valgrind = [
        "valgrind",
        "--tool=cachegrind",
        "--cache-sim=no",
        f"--cachegrind-out-file={counts}",
    ]
    flags = f"-sigma2 {sigma2} -iter {epochs} -threads 1 -output {os.devnull}".split()
    command = [*valgrind, *FW2V, "train", "-train", str(corpus), *MAIN_JOB, *flags]
    subprocess.run(command, check=True, capture_output=True)
    return int(re.findall(r"summary: (\d+)", counts.read_text())[0])


def main(corpus: str) -> None:
    # Valgrind has no AVX-512, and the other two would make the counts vary from run to run.
    os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+fma,+bmi2")
    os.environ.update(PYTHONHASHSEED="0", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as folder, open(corpus, "rb") as text:
        sample = Path(folder, "sample.txt")
        sample.write_bytes(text.read(SAMPLE_BYTES))
        compile_kernels(Path(folder))
        # The difference between two lengths of run leaves out start-up, reading and writing.
        off, on = (instructions(sample, s, 6) - instructions(sample, s, 1) for s in ("off", "100"))
    print(f"Five epochs: {off:,} instructions off, {on:,} with -sigma2 100: {on / off - 1:+.3%}")


if __name__ == "__main__":
    main(sys.argv[1])
