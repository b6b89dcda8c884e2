"""Array type aliases and special tokens."""

from collections.abc import Callable
from typing import Annotated, TypeVar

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

# A kernel is compiled for the types that it declares. There, and in the named tuples that it takes,
# an array is contiguous and has one dimension, unless it is written like `Strided[Matrix[Floats]]`.
_Array = TypeVar("_Array")
STRIDED = "strided"
Matrix = Annotated[_Array, 2]
Cube = Annotated[_Array, 3]
Strided = Annotated[_Array, STRIDED]  # It may have gaps, like some columns of a matrix.

Decode = Callable[[bytes], str]  # turns a word's bytes in a file into text

SENTENCE_END = "</s>"
UNKNOWN_WORD = "<unk>"  # special only to the language model
LINE_END = -1  # separates sentences in a stream of word ids
BETWEEN_TOKENS = "\0"  # separates ready-made tokens, which may hold spaces
