"""The half of `KeyedVectors` that stores keys and rows.

All its state is in gensim's attributes, as scripts and libraries assign to those directly.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fw2v.errors import UnknownWordError
from fw2v.types import Floats
from fw2v.vectors import cosines
from fw2v.vectors.index import nearest_spellings

Key = Any
KEY_TYPES = (str, int, np.integer)


class KeyedRows:
    _held: Sequence[Key] = ()  # the list of keys, unless a program has put another in its place

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,  # which gensim ignores too
    ) -> None:
        self.vector_size, self.next_index = vector_size, 0
        self.index_to_key: list[Key] = [None] * count
        self.key_to_index: dict[Key, int] = {}
        self.vectors: NDArray[Any] = np.zeros((count, vector_size), dtype)
        self.norms: Floats | None = None
        self.expandos: dict[str, NDArray[Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_buffers"}

    def _extended(self, name: str | None, array: NDArray[Any], rows: int) -> NDArray[Any]:
        """Return `array` with zeros up to `rows`, as a view of a buffer that has room to grow."""
        buffers = vars(self).setdefault("_buffers", {})
        buffer, view = buffers.get(name, (None, None))
        if array is not view or rows > len(buffer):
            buffer = np.zeros((max(rows, len(array) * 5 // 4), *array.shape[1:]), array.dtype)
            buffer[: len(array)] = array
        buffers[name] = buffer, buffer[:rows]
        return buffers[name][1]

    def _append(self, keys: list[Key]) -> None:
        self.key_to_index.update(zip(keys, itertools.count(len(self))))
        self.index_to_key.extend(keys)
        self.vectors = self._extended(None, self.vectors, len(self))
        for name, values in self.expandos.items():
            self.expandos[name] = self._extended(name, values, len(self))

    def _hold(self, keys: Iterable[Key], vectors: NDArray[Any]) -> None:
        self.index_to_key, self.vectors, self.norms = list(keys), vectors, None
        self.key_to_index = {key: row for row, key in enumerate(self.index_to_key)}
        self._held = self.index_to_key
        vars(self).pop("_buffers", None)
        for name, values in self.expandos.items():
            self.expandos[name] = np.append(values, np.zeros(len(self) - len(values), values.dtype))

    def surviving_rows(self) -> list[int] | None:
        """Return each key's old row if a program has cut the keys down, but not their counts.

        The usual recipe for aligning two models does that.
        """
        if not len(self) < len(self._held) == len(self.expandos.get("count", ())):
            return None
        rows = {key: row for row, key in enumerate(self._held)}
        return (
            [rows[key] for key in self.index_to_key]
            if rows.keys() >= self.key_to_index.keys()
            else None
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: Key) -> bool:
        return self.has_index_for(key)

    def __getitem__(self, key_or_keys: Any) -> NDArray[Any]:
        if isinstance(key_or_keys, KEY_TYPES):
            return self.get_vector(key_or_keys)
        return np.vstack([self.get_vector(key) for key in key_or_keys])

    def __setitem__(self, keys: Any, weights: Any) -> None:
        self.add_vectors(keys if isinstance(keys, list) else [keys], weights, replace=True)

    def get_index(self, key: Key, default: int | None = None) -> int:
        """Return the key's row. An integer that is not a key is read as a row."""
        if (row := self.key_to_index.get(key)) is not None:
            return row
        if isinstance(key, int | np.integer) and 0 <= key < len(self):
            return int(key)
        if default is None:
            raise UnknownWordError(key, lambda: nearest_spellings(str(key), self.index_to_key))
        return default

    def has_index_for(self, key: Key) -> bool:
        return self.get_index(key, -1) >= 0

    def get_vector(self, key: Key, norm: bool = False) -> NDArray[Any]:
        vector = self.vectors[self.get_index(key)]
        vector = cosines.units(vector) if norm else vector
        vector.flags.writeable = False
        return vector

    def word_vec(self, key: Key, norm: bool = False) -> NDArray[Any]:
        return self.get_vector(key, norm)

    def get_vecattr(self, key: Key, attr: str) -> Any:
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        if attr not in self.expandos:
            self.expandos[attr] = np.zeros(len(self), object if isinstance(val, str) else type(val))
        self.expandos[attr][self.get_index(key)] = val

    def add_vector(self, key: Key, vector: Any) -> int:
        """Store a vector in the next row that `count` reserved, or else append it."""
        row = self.next_index
        if row < len(self) and self.index_to_key[row] is None:
            self.index_to_key[row], self.key_to_index[key], self.vectors[row] = key, row, vector
            self.next_index, self.norms = row + 1, None
        else:
            self.add_vectors([key], [vector])
        return self.key_to_index[key]

    def add_vectors(
        self,
        keys: Sequence[Key] | Key,
        weights: Any,
        extras: dict[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        keys = [keys] if isinstance(keys, KEY_TYPES) else list(keys)
        weights = np.asarray(weights).reshape(len(keys), self.vector_size)
        stored = [at for at, key in enumerate(keys) if replace or key not in self.key_to_index]
        if new := [key for key in dict.fromkeys(keys) if key not in self.key_to_index]:
            self._append(new)
        self.vectors[[self.key_to_index[keys[at]] for at in stored]] = weights[stored]
        self.norms = None
        for name, values in (extras or {}).items():
            for at in stored:
                self.set_vecattr(keys[at], name, values[at])

    def fill_norms(self, force: bool = False) -> None:
        if self.norms is None or force or len(self.norms) != len(self.vectors):
            self.norms = cosines.lengths(self.vectors.astype(np.float32, copy=False))

    def get_normed_vectors(self) -> Floats:
        return cosines.units(self.vectors)

    def unit_normalize_all(self) -> None:
        self.vectors, self.norms = self.get_normed_vectors(), None

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()
        self.fill_norms(force=True)

    def sort_by_descending_frequency(self) -> None:
        order = np.argsort(self.expandos["count"], kind="stable")[::-1]
        self.expandos = {name: values[order] for name, values in self.expandos.items()}
        self._hold([self.index_to_key[row] for row in order], self.vectors[order])
