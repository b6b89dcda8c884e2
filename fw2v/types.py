"""The array types that cross module boundaries, and the words with a meaning of their own."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Records = NDArray[np.void]
Thresholds = NDArray[np.uint32]

SENTENCE_END = "</s>"
UNKNOWN_WORD = "<unk>"  # only to the language model
LINE_END = -1  # stands between sentences in a stream of word ids
BETWEEN_TOKENS = "\0"  # in a line of given tokens, which may hold spaces
