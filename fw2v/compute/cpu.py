"""The host CPU: its name, its features, and the widths of its registers and cache lines."""

import os

from llvmlite import binding
from numba import config

from fw2v.errors import Fw2vError

CPU_NAME: str = config.CPU_NAME or binding.get_host_cpu_name()
_HOST_FEATURES = binding.get_host_cpu_features().flatten()
CPU_FEATURES: str = _HOST_FEATURES if config.CPU_FEATURES is None else config.CPU_FEATURES
_FEATURES = CPU_FEATURES.split(",")


def _choose_lanes() -> int:
    """Return the floats in the widest register, unless FW2V_LANES forces another number."""
    forced = os.environ.get("FW2V_LANES")
    if forced:
        if forced not in ("4", "8", "16"):
            raise Fw2vError(f"FW2V_LANES is {forced!r}; set it to 4, 8 or 16, or unset it.")
        return int(forced)
    if "+avx512f" in _FEATURES:
        return 16
    if "+avx" in _FEATURES:
        return 8
    return 4


LANES = _choose_lanes()  # floats in a register
# ARM has 32 registers of four lanes. AVX forced to four lanes uses the same tiles, for the tests.
NEON = LANES == 4 and ("+avx" in _FEATURES or "+sse2" not in _FEATURES)
CACHE_LINE = 16  # in floats
