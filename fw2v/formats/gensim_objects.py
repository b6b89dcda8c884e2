"""An object in a pickle of gensim's, with its attributes and its arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fw2v.formats.allowance import Allowance
from fw2v.formats.detect import Unreadable
from fw2v.formats.pickles import Name, Record, as_array
from fw2v.formats.side_files import read_side_file
from fw2v.settings.models import MAX_SIZE
from fw2v.types import Floats

_MOST_COLUMNS = 100 * MAX_SIZE


def is_plain(value: Any) -> bool:
    """Return whether `value` is None, a string or a finite number, all of which JSON can hold."""
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int | str)


def attributes_of(value: Any) -> dict[Any, Any] | None:
    """Return the attributes of a pickled object, or None if `value` is no object with any."""
    if not isinstance(value, Record):
        return None
    state = value.state
    if isinstance(state, tuple) and len(state) == 2:  # Its class has slots, which come second.
        parts = [part for part in state if isinstance(part, dict)]
        return {name: value for part in parts for name, value in part.items()}
    return state if isinstance(state, dict) else None


def as_matrix(array: NDArray[Any]) -> Floats:
    """Return numbers as float32, laid out as kernels need them."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.require(array, np.float32, ["C_CONTIGUOUS", "ALIGNED"])


def _is_matrix(array: NDArray[Any], rows: int, size: int | None) -> bool:
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        return False
    columns = array.shape[1]
    return len(array) == rows and 0 < columns <= _MOST_COLUMNS and size in (None, columns)


class Saved:
    """One pickled object. `name` is the full name of its class, and `state` has its attributes."""

    def __init__(self, record: Any, stem: str, allowance: Allowance) -> None:
        """Wrap a value from a pickle, and refuse it unless it is an object with attributes.

        :param record: The value.
        :param stem: What the paths of the object's side files start with.
        :param allowance: The memory that reading the rest of the model may take.
        """
        state = attributes_of(record)
        if state is None:
            raise Unreadable("it is a pickle, but not of a model of gensim's")
        self.name: str = record.name
        self.state: dict[str, Any] = state
        self.allowance = allowance
        self._stem = stem

    @property
    def kind(self) -> str:
        """The name of its class, without the module."""
        return self.name.rpartition(".")[2]

    @property
    def is_of_gensim(self) -> bool:
        """Whether its class is gensim's. Any other may be a subclass, which its attributes show."""
        return self.name.startswith("gensim.")

    @property
    def plain(self) -> dict[str, Any]:
        """The attributes that are numbers, strings or None, and the names of any functions."""
        attributes = {}
        for name, value in self.state.items():
            if isinstance(value, Name):
                value = value.text
            if isinstance(name, str) and is_plain(value):
                attributes[name] = value
        return attributes

    @property
    def separate(self) -> set[str]:
        """The names of the attributes that were saved in files of their own."""
        lists = [list.copy(self.state.get(kind, [])) for kind in ("__numpys", "__scipys")]
        return {name for names in lists for name in names if isinstance(name, str)}

    def part(self, name: str) -> "Saved | None":
        """Return the object in the attribute `name`, such as a model's `wv`, if there is one."""
        record = self.state.get(name)
        if attributes_of(record) is None:
            return None
        return Saved(record, stem=f"{self._stem}.{name}", allowance=self.allowance)

    def array(self, *names: str) -> NDArray[Any] | None:
        """Return the first of these attributes that it has. No other name leads to a file."""
        for name in names:
            if name in self.separate:
                return read_side_file(f"{self._stem}.{name}", self.allowance)
            array = as_array(self.state.get(name))
            if isinstance(array, np.ndarray):
                return array
        return None

    def matrix(self, rows: int, size: int | None, *names: str) -> Floats:
        """Return an array as a matrix of float32, or refuse the model if it has none that fits.

        :param rows: The number of rows that it must have.
        :param size: The number of columns that it must have, or None if any will do.
        :param names: The attributes that may hold it, in order of preference.
        """
        array = self.array(*names)
        if array is None:
            raise Unreadable(f"its {names[0]} are missing, or are not an array of numbers")
        if not _is_matrix(array, rows, size):
            raise Unreadable(f"its {names[0]} have the shape {array.shape}, which does not fit it")
        return as_matrix(array)
