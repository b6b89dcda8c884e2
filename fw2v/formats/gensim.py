"""Reading what gensim's `save` writes: a pickle, with its large arrays in files beside it."""

import contextlib
import io
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from fw2v.formats.detect import Unreadable
from fw2v.formats.pickles import DAMAGE, Name, Record, array_of, as_array, read_pickle
from fw2v.formats.records import GENSIM, ModelRecord, Stored, Word2vecRecord
from fw2v.settings.models import MAX_NGRAM, MAX_SIZE, TrainSettings
from fw2v.subwords.scheme import Scheme
from fw2v.system import machine
from fw2v.system.handles import opener
from fw2v.system.pages import mapped
from fw2v.types import Floats, Longs

# A pickle may name these classes and functions of gensim's, by module. Those that hold the
# vocabulary and the trainables are gensim 3's.
_NAMES_BY_MODULE = {
    "models.word2vec": ["Word2Vec", "Word2VecTrainables", "Word2VecVocab", "Vocab"],
    "models.fasttext": ["FastText", "FastTextKeyedVectors", "FastTextTrainables", "FastTextVocab"],
    "models.keyedvectors": [
        "KeyedVectors",
        "Word2VecKeyedVectors",
        "EuclideanKeyedVectors",
        "FastTextKeyedVectors",
        "Vocab",
        "CompatVocab",
    ],
    "models.phrases": ["Phrases", "Phraser", "FrozenPhrases", "original_scorer", "npmi_scorer"],
    "utils": ["call_on_class_only"],
}
_ALLOWED = {
    f"gensim.{module}.{name}" for module, names in _NAMES_BY_MODULE.items() for name in names
}

# This maps each of gensim's arrays of lock factors to its key in a model's notes.
LOCKS = {
    "vectors_lockf": "lockf",
    "vectors_vocab_lockf": "vocab_lockf",
    "vectors_ngrams_lockf": "ngrams_lockf",
}
# This maps an attribute of gensim's models to the setting that has the same meaning.
SHARED_FLAGS = {
    "window": "window",
    "negative": "negative",
    "hs": "hs",
    "epochs": "iter",
    "min_count": "min_count",
    "sample": "sample",
    "ns_exponent": "ns_exponent",
}

_DERIVED_ATTRIBUTES = "sample_int", "code", "point"  # gensim computes these from the keys' counts.
_NPY_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_MOST_NPY_HEADER_BYTES = 1 << 14
_NPZ_MEMBER = "val.npy"
_MOST_COLUMNS = 100 * MAX_SIZE
_MOST_TREE_DEPTH = 100


def _mapped_content(path: str) -> memoryview:
    with open(path, "rb", opener=opener) as stream:
        return memoryview(mapped(stream)).toreadonly()


def _unzipped_content(path: str) -> memoryview:
    try:
        with zipfile.ZipFile(path) as archive:
            size = archive.getinfo(_NPZ_MEMBER).file_size
            if size > machine.usable_memory():
                raise Unreadable(f"its side file {path} claims more bytes than the memory has")
            with archive.open(_NPZ_MEMBER) as stream:
                return memoryview(stream.read(size))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise Unreadable(f"its side file {path} is damaged") from None


def _side_file_path(stem: str) -> str:
    """Return `stem`.npy, or else `stem`.npz, which a compressed model has."""
    for path in f"{stem}.npy", f"{stem}.npz":
        if os.path.isfile(path):
            return path
    raise Unreadable(f"its side file {stem}.npy is missing. Keep a model's files together")


def _read_side_file(stem: str) -> NDArray[Any]:
    path = _side_file_path(stem)
    try:
        content = _unzipped_content(path) if path.endswith(".npz") else _mapped_content(path)
        header = io.BytesIO(content[:_MOST_NPY_HEADER_BYTES])
        read_header = _NPY_HEADER_READERS[npy.read_magic(header)]
        shape, is_fortran, dtype = read_header(header)
    except (*DAMAGE, SyntaxError, RecursionError):
        raise Unreadable(f"its side file {path} is not a NumPy array") from None
    try:
        return array_of(content[header.tell() :], dtype, shape, is_fortran)
    except Unreadable as fault:
        raise Unreadable(f"its side file {path} is damaged, as {fault}") from None


def _is_plain(value: Any) -> bool:
    """Return whether `value` is None, a string or a finite number, all of which JSON can hold."""
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int | str)


def _is_matrix(array: NDArray[Any], rows: int, size: int | None) -> bool:
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        return False
    columns = array.shape[1]
    return len(array) == rows and 0 < columns <= _MOST_COLUMNS and size in (None, columns)


class Saved:
    """One object of gensim's. `kind` is the name of its class, and `state` has its attributes."""

    def __init__(self, record: Any, stem: str) -> None:
        """Wrap a value from a pickle, and refuse it unless it is an object of gensim's.

        :param record: The value.
        :param stem: What the paths of the object's side files start with.
        """
        if not (isinstance(record, Record) and record.name in _ALLOWED):
            raise Unreadable("it is a pickle, but not of a model of gensim's")
        self.kind = record.name.rpartition(".")[2]
        # Called through its class, `items` raises TypeError for a state that is no dict.
        self.state: dict[str, Any] = dict(dict.items(record.state))
        self._stem = stem

    @property
    def plain(self) -> dict[str, Any]:
        """The attributes that are numbers, strings or None, and the names of any functions."""
        attributes = {}
        for name, value in self.state.items():
            if isinstance(value, Name):
                value = value.text
            if isinstance(name, str) and _is_plain(value):
                attributes[name] = value
        return attributes

    def part(self, name: str) -> "Saved | None":
        """Return the object in the attribute `name`, such as a model's `wv`, if there is one."""
        record = self.state.get(name)
        return Saved(record, stem=f"{self._stem}.{name}") if record else None

    def array(self, *names: str) -> NDArray[Any] | None:
        """Return the first of these attributes that it has. No other name leads to a file."""
        for name in names:
            if name in self.state.get("__numpys", ()):  # gensim lists its side files here.
                return _read_side_file(f"{self._stem}.{name}")
            array = as_array(self.state.get(name))
            if isinstance(array, np.ndarray):
                return array
        return None

    def matrix(self, rows: int, size: int | None, *names: str) -> Floats | None:
        """Return an array as a matrix of float32, or None if there is no such array.

        :param rows: The number of rows that it must have.
        :param size: The number of columns that it must have, or None if any will do.
        :param names: The attributes that may hold it, in order of preference.
        """
        array = self.array(*names)
        if array is None:
            return None
        if not _is_matrix(array, rows, size):
            raise Unreadable(f"its {names[0]} have the shape {array.shape}, which does not fit it")
        return np.require(array, np.float32, ["C_CONTIGUOUS", "ALIGNED"])


@contextlib.contextmanager
def opened(plain_path: str, path: str) -> Iterator[Saved]:
    """Give the object in the pickle at `path`, of which `plain_path` is an uncompressed copy.

    Damage may show only when a value is used, so errors in the block are reported as damage too.
    """
    try:
        yield Saved(read_pickle(_mapped_content(plain_path), _ALLOWED), stem=path)
    except DAMAGE:
        raise Unreadable("it is a damaged pickle, or not of a model that gensim 4 opens") from None


def _is_from_gensim_4(wv: Saved) -> bool:
    return "index_to_key" in wv.state


def _keys(wv: Saved) -> list[Any]:
    """Return the keys of the vectors `wv`, in the order of their rows."""
    keys = wv.state.get("index_to_key" if _is_from_gensim_4(wv) else "index2word")
    if not isinstance(keys, list):
        keys = list(np.asarray(as_array(keys)).tolist())
    if not all(isinstance(key, str | int) for key in keys):
        raise Unreadable("it has keys that are neither strings nor whole numbers")
    if not keys:
        raise Unreadable("it holds no vectors")
    if len(set(keys)) < len(keys):
        raise Unreadable("it has repeated keys")
    return keys


def _plain_expandos(wv: Saved, key_count: int) -> dict[str, list[Any]]:
    """Return those of gensim 4's attributes of keys that have a plain value for every key."""
    attributes = {}
    for name, stored in wv.state.get("expandos", {}).items():
        if name in _DERIVED_ATTRIBUTES:
            continue
        array = as_array(stored)
        if array is None:
            continue
        values = array if isinstance(array, list) else array.tolist()
        if isinstance(name, str) and len(values) == key_count and all(map(_is_plain, values)):
            attributes[name] = values
    return attributes


def _attributes_of_keys(wv: Saved, keys: list[Any]) -> tuple[Longs | None, dict[str, list[Any]]]:
    """Return the counts, and any other values that a program gave to the keys."""
    if not _is_from_gensim_4(wv):
        counts = [wv.state["vocab"][key].state["count"] for key in keys]
        if None in counts:
            return None, {}
        return np.fromiter(counts, np.int64), {}
    attributes = _plain_expandos(wv, len(keys))
    if "count" not in attributes:
        return None, attributes
    counts = attributes.pop("count")
    return np.fromiter(counts, np.int64).clip(0), attributes


def _tree_attribute(wv: Saved, keys: list[Any], name: str) -> list[Any]:
    """Return each key's pickled `point` or `code`, or an empty list if they were not saved."""
    if not _is_from_gensim_4(wv):
        return [wv.state["vocab"][key].state.get(name) for key in keys]
    values = as_array(wv.state["expandos"].get(name))
    return values if isinstance(values, list) else []


def _path_array(stored: Any) -> NDArray[Any]:
    return np.asarray(as_array(stored)).ravel()[:_MOST_TREE_DEPTH]


def _tree_of(wv: Saved, keys: list[Any]) -> dict[str, list[int]]:
    """Return the words' paths, which follow from no counts, as gensim breaks ties by chance.

    `lengths` has the length of each path. `turns` has all their steps, each as twice the inner
    node plus the side that is taken there.
    """
    points = _tree_attribute(wv, keys, "point")
    codes = _tree_attribute(wv, keys, "code")
    lengths: list[int] = []
    turns: list[int] = []
    for point, code in zip(points, codes, strict=False):
        nodes = _path_array(point)
        sides = _path_array(code)
        if nodes.dtype.kind in "iu" and sides.dtype.kind in "iu":
            lengths.append(len(nodes))
            turns += (2 * nodes.astype(np.int64) + sides).tolist()
        else:
            lengths.append(0)  # This key has no place in the tree.
    return {"lengths": lengths, "turns": turns}


def _ngram_scheme(wv: Saved) -> Scheme:
    attributes = wv.plain
    minn = int(attributes["min_n"])
    maxn = int(attributes["max_n"])
    bucket = int(attributes["bucket"])
    if not wv.state.get("compatible_hash"):
        raise Unreadable("its n-grams have the hash of gensim 3.6, which gensim 4 refuses too")
    if not (minn <= maxn <= MAX_NGRAM and 0 < bucket < 2**31):
        raise ValueError
    return Scheme(minn=max(minn, 1), maxn=maxn, bucket=bucket, floret_hashes=0)


def _required_matrix(wv: Saved, name: str, rows: int, size: int | None) -> Floats:
    matrix = wv.matrix(rows, size, name)
    if matrix is None:
        raise ValueError
    return matrix


def _ngram_rows(wv: Saved, bucket_count: int, size: int) -> tuple[Floats, Longs | None]:
    """Return the n-grams' vectors, and the bucket of each unless every bucket has one."""
    rows_by_bucket = wv.state.get("hash2index")  # gensim 3.7 kept only the buckets in use.
    if not rows_by_bucket:
        return _required_matrix(wv, "vectors_ngrams", rows=bucket_count, size=size), None
    matrix = _required_matrix(wv, "vectors_ngrams", rows=len(rows_by_bucket), size=size)
    buckets = sorted(rows_by_bucket)
    rows = np.fromiter(map(rows_by_bucket.get, buckets), np.int64)
    return matrix[rows], np.fromiter(buckets, np.int64)


def _with_subwords(wv: Saved, words: list[str]) -> tuple[Any, Any]:
    """Return the vectors of a FastText model, which it does not store, and its n-grams."""
    from fw2v.subwords.hashing import Spellings  # Numba is slow to import.
    from fw2v.subwords.table import ComposedRows, Subwords

    scheme = _ngram_scheme(wv)
    word_rows = _required_matrix(wv, "vectors_vocab", rows=len(words), size=None)
    ngram_rows, buckets = _ngram_rows(wv, bucket_count=scheme.bucket, size=word_rows.shape[1])
    spellings = Spellings.of(words)._replace(end_is_word=True)
    subwords = Subwords(scheme, ngram_rows, buckets, known=spellings)
    return ComposedRows(subwords, spellings, word_rows), subwords


def _settings(attributes: dict[str, Any], size: int) -> dict[str, Any]:
    """Return the flags that match gensim's attributes, as far as fw2v has those values."""
    flags = {"size": size, "cbow": int(not attributes.get("sg"))}
    for attribute, setting in SHARED_FLAGS.items():
        rule = TrainSettings.__dataclass_fields__[setting].metadata["rule"]
        with contextlib.suppress(KeyError, TypeError, ValueError):
            value = rule.parse(attributes[attribute])
            # The plus turns a switch into 0 or 1, and raises TypeError for what is not a number.
            flags[setting.replace("_", "-")] = +value
    return flags


def _notes_on_keys(wv: Saved, keys: list[Any], extras: Any) -> dict[str, Any]:
    """Return which keys are numbers, their further attributes, and any locks on their rows."""
    numbers = [row for row, key in enumerate(keys) if not isinstance(key, str)]
    notes: dict[str, Any] = {"numbers": numbers, "extras": extras}
    for attribute, note in LOCKS.items():
        locks = wv.array(attribute)
        if locks is not None and locks.ndim == 1 and (locks != 1).any():
            notes[note] = locks.astype(float).tolist()
    return notes


def _output_matrix(owners: list[Saved], attribute: str, rows: int, size: int) -> Floats | None:
    """Return the first owner's matrix of this name with a row for each key, if it can fit."""
    arrays = [owner.array(attribute) for owner in owners]
    array = next((array for array in arrays if array is not None), None)
    if array is None or array.shape[1:] != (size,) or len(array) > rows:
        return None
    matrix = np.require(array, np.float32, ["C_CONTIGUOUS", "ALIGNED"])
    missing = rows - len(matrix)  # Keys that were added to the vectors alone have no such rows.
    return np.pad(matrix, ((0, missing), (0, 0))) if missing else matrix


def _trained_record(
    saved: Saved, wv: Saved, keys: list[Any], size: int, common: ModelRecord
) -> Word2vecRecord:
    """Return the record of a whole model, given the `common` one of its keyed vectors."""
    # Some releases of gensim keep a model's attributes in these two parts of it.
    owners = [part for part in (saved.part("vocabulary"), saved.part("trainables")) if part]
    owners.append(saved)
    attributes = {name: value for owner in owners for name, value in owner.plain.items()}
    attributes.setdefault("epochs", attributes.get("iter"))
    notes = common.notes | {"gensim": {"corpus_total_words": None} | attributes}
    settings = _settings(attributes, size)
    if common.subwords:
        settings |= common.subwords.scheme.as_settings()
    matrices = {}
    for name, attribute in ("outputs", "syn1neg"), ("tree", "syn1"):
        matrix = _output_matrix(owners, attribute, rows=len(keys), size=size)
        if matrix is not None:
            matrices[name] = matrix
    if "tree" in matrices:
        notes["tree"] = _tree_of(wv, keys)
    report = {"model": TrainSettings.model, "settings": settings}
    return Word2vecRecord.extending(common, report=report, notes=notes, matrices=matrices)


def stored_of(saved: Saved) -> Stored:
    """Return a Word2Vec, a FastText or their keyed vectors. `notes` has what only gensim knows."""
    if "Phrase" in saved.kind:
        raise Unreadable(
            "it holds gensim's phrases, and no vectors. Use fw2v.compat's Phrases.load"
        )
    wv = saved.part("wv") or saved
    keys = _keys(wv)
    words = [str(key).encode(errors="backslashreplace").decode() for key in keys]
    subwords = None
    if wv.kind == "FastTextKeyedVectors" and wv.state["bucket"] and wv.state["max_n"]:
        vectors, subwords = _with_subwords(wv, words)
    else:
        vectors = wv.matrix(len(keys), None, "vectors", "syn0", "vectors_vocab")
    counts, extras = _attributes_of_keys(wv, keys)
    notes = _notes_on_keys(wv, keys, extras)
    size = vectors.shape[1]
    record = ModelRecord(file_format=GENSIM, counts=counts, subwords=subwords, notes=notes)
    if wv is not saved:
        record = _trained_record(saved, wv, keys, size=size, common=record)
    return Stored(words, vectors, record)
