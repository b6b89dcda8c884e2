"""Count the training instructions that -sigma2 adds. It needs Valgrind, and x86-64 with AVX2."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import MAIN_JOB, TRAIN, compile_kernels

SAMPLE_BYTES = 30_000  # Valgrind emulates a fused multiply-add very slowly


def training_instructions(corpus: Path, sigma2: str) -> int:
    """Count the instructions of the second thread, which with -threads 1 does only the training."""
    counts = corpus.with_name(f"counts-{sigma2}")
    valgrind = ["valgrind", "--quiet", "--tool=callgrind", "--separate-threads=yes"]
    flags = f"-sigma2 {sigma2} -threads 1 -min-count 1 -output {os.devnull}".split()
    train = [*TRAIN, "-train", str(corpus), *MAIN_JOB, *flags]
    subprocess.run([*valgrind, f"--callgrind-out-file={counts}", *train], check=True)
    return int(re.findall(r"summary: (\d+)", Path(f"{counts}-02").read_text())[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    corpus = parser.parse_args().corpus
    # Valgrind has no AVX-512, and BLAS must start no threads of its own.
    os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+fma,+bmi2")
    os.environ.update(OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as folder, open(corpus, "rb") as text:
        sample = Path(folder, "sample.txt")
        sample.write_bytes(text.read(SAMPLE_BYTES))
        compile_kernels(Path(folder))
        plain = training_instructions(sample, sigma2="off")
        weighted = training_instructions(sample, sigma2="100")
    added = weighted / plain - 1
    print(f"{plain:,} instructions without weights, {weighted:,} with -sigma2 100: {added:+.3%}")


if __name__ == "__main__":
    main()
