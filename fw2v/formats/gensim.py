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
from fw2v.formats.model import GENSIM, ModelRecord, Stored
from fw2v.formats.pickles import DAMAGE, Name, Record, array_of, as_array, read_pickle
from fw2v.settings.models import MAX_NGRAM, MAX_SIZE, TrainSettings
from fw2v.subwords.scheme import Scheme
from fw2v.system import machine
from fw2v.system.handles import opener
from fw2v.system.pages import mapped
from fw2v.tokens.text_rules import TextRules
from fw2v.types import Floats, Longs

_CLASSES = {  # by module; those that hold the vocabulary and the trainables are gensim 3's
    "models.word2vec": "Word2Vec Word2VecTrainables Word2VecVocab Vocab",
    "models.fasttext": "FastText FastTextKeyedVectors FastTextTrainables FastTextVocab",
    "models.keyedvectors": "KeyedVectors Word2VecKeyedVectors EuclideanKeyedVectors "
    "FastTextKeyedVectors Vocab CompatVocab",
    "models.phrases": "Phrases Phraser FrozenPhrases original_scorer npmi_scorer",
    "utils": "call_on_class_only",
}
_ALLOWED = {f"gensim.{module}.{x}" for module, names in _CLASSES.items() for x in names.split()}
_OWN_EXTRAS = "count", "sample_int", "code", "point"  # which follow from the counts
LOCKS = {  # the keys in a model's notes, by attribute
    "vectors_lockf": "lockf",
    "vectors_vocab_lockf": "vocab_lockf",
    "vectors_ngrams_lockf": "ngrams_lockf",
}
_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_LONGEST_HEADER, _DEEPEST = 1 << 14, 100
SHARED_FLAGS = {  # by attribute
    "window": "window",
    "negative": "negative",
    "hs": "hs",
    "epochs": "iter",
    "min_count": "min_count",
    "sample": "sample",
    "ns_exponent": "ns_exponent",
}


def _content(path: str) -> memoryview:
    with open(path, "rb", opener=opener) as stream:
        return memoryview(mapped(stream)).toreadonly()


def _unzipped(path: str) -> memoryview:
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := archive.getinfo("val.npy").file_size) > machine.usable_memory():
                raise Unreadable(f"its side file {path} claims more bytes than the memory has")
            with archive.open("val.npy") as stream:
                return memoryview(stream.read(size))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise Unreadable(f"its side file {path} is damaged") from None


def _side_file(stem: str) -> NDArray[Any]:
    """Return the array in `stem`.npy, or in `stem`.npz, which a compressed model has."""
    paths = f"{stem}.npy", f"{stem}.npz"
    if not (path := next(filter(os.path.isfile, paths), None)):
        raise Unreadable(f"its side file {paths[0]} is missing. Keep a model's files together")
    try:
        content = _content(path) if path == paths[0] else _unzipped(path)
        head = io.BytesIO(content[:_LONGEST_HEADER])
        shape, is_fortran, dtype = _HEADER_READERS[npy.read_magic(head)](head)
    except (*DAMAGE, SyntaxError, RecursionError):
        raise Unreadable(f"its side file {path} is not a NumPy array") from None
    try:
        return array_of(content[head.tell() :], dtype, shape, is_fortran)
    except Unreadable as fault:
        raise Unreadable(f"its side file {path} is damaged, as {fault}") from None


def _is_plain(value: Any) -> bool:
    is_finite = not isinstance(value, float) or math.isfinite(value)
    return is_finite and (value is None or isinstance(value, int | float | str))


class Saved:
    """One object of gensim's, whose side files have names that start with `stem`."""

    def __init__(self, record: Any, stem: str) -> None:
        if not (isinstance(record, Record) and record.name in _ALLOWED):
            raise Unreadable("it is a pickle, but not of a model of gensim's")
        self.kind, self._stem = record.name.rpartition(".")[2], stem
        self.state: dict[str, Any] = dict(dict.items(record.state))

    @property
    def plain(self) -> dict[str, Any]:
        """The attributes that are numbers, strings or None, and the names of any functions."""
        values = {k: v.text if isinstance(v, Name) else v for k, v in self.state.items()}
        return {
            name: own for name, own in values.items() if isinstance(name, str) and _is_plain(own)
        }

    def part(self, name: str) -> "Saved | None":
        return Saved(self.state[name], f"{self._stem}.{name}") if self.state.get(name) else None

    def array(self, *names: str) -> NDArray[Any] | None:
        """Return the first of these attributes that it has. No other name leads to a file."""
        for name in names:
            if name in self.state.get("__numpys", ()):
                return _side_file(f"{self._stem}.{name}")
            if isinstance(found := as_array(self.state.get(name)), np.ndarray):
                return found
        return None

    def matrix(self, rows: int, size: int | None, *names: str) -> Floats | None:
        if (found := self.array(*names)) is None:
            return None
        fits = found.ndim == 2 and len(found) == rows and found.shape[1] == (size or found.shape[1])
        if not (fits and found.dtype.kind in "fiu" and 0 < found.shape[1] <= 100 * MAX_SIZE):
            raise Unreadable(f"its {names[0]} have the shape {found.shape}, which does not fit it")
        return np.require(found, np.float32, ["C", "A"])


@contextlib.contextmanager
def opened(plain_path: str, path: str) -> Iterator[Saved]:
    """Give the object in the pickle at `path`, of which `plain_path` is an uncompressed copy."""
    try:
        yield Saved(read_pickle(_content(plain_path), _ALLOWED), path)
    except DAMAGE:
        raise Unreadable("it is a damaged pickle, or not of a model that gensim 4 opens") from None


def _keys(wv: Saved) -> list[Any]:
    listed = wv.state.get("index_to_key", wv.state.get("index2word"))
    keys = listed if isinstance(listed, list) else list(np.asarray(as_array(listed)).tolist())
    if not all(isinstance(key, str | int) for key in keys):
        raise Unreadable("it has keys that are neither strings nor whole numbers")
    if not keys or len(set(keys)) < len(keys):
        raise Unreadable("it has repeated keys" if keys else "it holds no vectors")
    return keys


def _attributes_of_keys(wv: Saved, keys: list[Any]) -> tuple[Longs | None, dict[str, list[Any]]]:
    """Return the counts, and any other values that a program gave to the keys."""
    if "index_to_key" not in wv.state:
        counts = [wv.state["vocab"][key].state["count"] for key in keys]
        return np.fromiter(counts, np.int64) if None not in counts else None, {}
    found = {}
    for name, own in wv.state.get("expandos", {}).items():
        if name not in _OWN_EXTRAS[1:] and (values := as_array(own)) is not None:
            values = values if isinstance(values, list) else values.tolist()
            if isinstance(name, str) and len(values) == len(keys) and all(map(_is_plain, values)):
                found[name] = values
    if "count" not in found:
        return None, found
    return np.fromiter(found.pop("count"), np.int64).clip(0), found


def _tree_of(wv: Saved, keys: list[Any]) -> dict[str, list[int]]:
    """Return the words' paths, which follow from no counts, as gensim breaks ties by chance."""
    if "index_to_key" in wv.state:
        held: list[Any] = [as_array(wv.state["expandos"].get(name)) for name in ("point", "code")]
    else:
        entries = [wv.state["vocab"][key].state for key in keys]
        held = [[entry.get(name) for entry in entries] for name in ("point", "code")]
    lengths, turns = list[int](), list[int]()
    for stored in zip(*(own if isinstance(own, list) else [] for own in held), strict=False):
        nodes, sides = (np.asarray(own).ravel()[:_DEEPEST] for own in map(as_array, stored))
        is_path = nodes.dtype.kind in "iu" and sides.dtype.kind in "iu"
        turns += (2 * nodes.astype(np.int64) + sides).tolist() if is_path else []
        lengths.append(len(nodes) * is_path)
    return {"lengths": lengths, "turns": turns}


def _with_subwords(wv: Saved, words: list[str]) -> tuple[Any, Any]:
    """Return the vectors of a FastText model, which it does not store, and its n-grams."""
    from fw2v.subwords.hashing import Spellings  # Numba is slow to import
    from fw2v.subwords.table import ComposedRows, Subwords

    minn, maxn, bucket = (int(wv.plain[name]) for name in ("min_n", "max_n", "bucket"))
    if not wv.state.get("compatible_hash"):
        raise Unreadable("its n-grams have the hash of gensim 3.6, which gensim 4 refuses too")
    if not (minn <= maxn <= MAX_NGRAM and 0 < bucket < 2**31):
        raise ValueError
    rows = wv.state.get("hash2index") or None  # gensim 3.7 kept only the buckets in use
    word_rows = wv.matrix(len(words), None, "vectors_vocab")
    if word_rows is None:
        raise ValueError
    ngrams = wv.matrix(len(rows) if rows else bucket, word_rows.shape[1], "vectors_ngrams")
    if ngrams is None:
        raise ValueError
    buckets = None if rows is None else np.fromiter(sorted(rows), np.int64)
    ngrams = ngrams if rows is None else ngrams[np.fromiter(map(rows.get, sorted(rows)), np.int64)]
    spellings = Spellings.of(words)._replace(end_is_word=True)
    subwords = Subwords(Scheme(max(minn, 1), maxn, bucket, 0), ngrams, buckets, spellings)
    return ComposedRows(subwords, spellings, word_rows), subwords


def _settings(attributes: dict[str, Any], size: int) -> dict[str, Any]:
    """Return the flags that match gensim's attributes, as far as fw2v has those values."""
    flags = {"size": size, "cbow": int(not attributes.get("sg"))}
    for name, flag in SHARED_FLAGS.items():
        rule = TrainSettings.__dataclass_fields__[flag].metadata["rule"]
        with contextlib.suppress(KeyError, TypeError, ValueError):
            flags[flag.replace("_", "-")] = +rule.parse(attributes[name])
    return flags


def stored_of(saved: Saved) -> Stored:
    """Return a Word2Vec, a FastText or their keyed vectors. `notes` has what only gensim knows."""
    if "Phrase" in saved.kind:
        raise Unreadable(
            "it holds gensim's phrases, and no vectors. Use fw2v.compat's Phrases.load"
        )
    wv = saved.part("wv") or saved
    keys, subwords = _keys(wv), None
    words = [str(key).encode(errors="backslashreplace").decode() for key in keys]
    if wv.kind == "FastTextKeyedVectors" and wv.state["bucket"] and wv.state["max_n"]:
        vectors, subwords = _with_subwords(wv, words)
    else:
        vectors = wv.matrix(len(keys), None, "vectors", "syn0", "vectors_vocab")
    counts, extras = _attributes_of_keys(wv, keys)
    numbers = [row for row, key in enumerate(keys) if not isinstance(key, str)]
    notes: dict[str, Any] = {"numbers": numbers, "extras": extras}
    for name, note in LOCKS.items():
        if (locks := wv.array(name)) is not None and locks.ndim == 1 and (locks != 1).any():
            notes[note] = locks.astype(float).tolist()
    size, report, matrices = vectors.shape[1], dict[str, Any](), {}
    if wv is not saved:
        owners = [own for own in (saved.part("vocabulary"), saved.part("trainables"), saved) if own]
        attributes = {name: value for own in owners for name, value in own.plain.items()}
        attributes.setdefault("epochs", attributes.get("iter"))
        notes["gensim"] = {"corpus_total_words": None} | attributes
        report = {"model": TrainSettings.model, "settings": _settings(attributes, size)}
        report["settings"] |= subwords.scheme.as_settings() if subwords else {}
        for name, attribute in ("outputs", "syn1neg"), ("tree", "syn1"):
            held = [own for own in (x.array(attribute) for x in owners) if own is not None]
            # Keys that were added to the vectors alone have no such rows.
            if held and held[0].shape[1:] == (size,) and len(held[0]) <= len(keys):
                matrix, missing = (
                    np.require(held[0], np.float32, ["C", "A"]),
                    len(keys) - len(held[0]),
                )
                matrices[name] = np.pad(matrix, ((0, missing), (0, 0))) if missing else matrix
        if "tree" in matrices:
            notes["tree"] = _tree_of(wv, keys)
    return Stored(
        words, vectors, ModelRecord(GENSIM, report, TextRules(), counts, matrices, subwords, notes)
    )
