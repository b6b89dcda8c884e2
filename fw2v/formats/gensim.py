"""Reading what gensim's `save` writes: a pickle, with its large arrays in files beside it.

A subclass of a script's is known by its attributes, as the pickle does not name its bases.
"""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from fw2v.errors import brief
from fw2v.formats.allowance import Allowance
from fw2v.formats.detect import Unreadable
from fw2v.formats.gensim_attributes import OF_MODELS, OF_VECTORS, Additions, checked_attributes
from fw2v.formats.gensim_keys import KEY_LISTS, Keys, read_counts, read_extras, read_keys, read_tree
from fw2v.formats.gensim_objects import Saved as Saved
from fw2v.formats.gensim_objects import as_matrix
from fw2v.formats.gensim_phrases import holds_phrases
from fw2v.formats.pickles import DAMAGE, ITEM_BYTES, read_pickle
from fw2v.formats.records import GENSIM, ModelRecord, Stored, Word2vecRecord
from fw2v.formats.side_files import content_of, side_file_bytes
from fw2v.settings.models import TrainSettings
from fw2v.subwords.scheme import Scheme
from fw2v.system.streams import is_stream
from fw2v.types import Floats, Longs

# These are the classes of gensim's that hold vectors of words, by module.
_CLASSES_BY_MODULE = {
    "word2vec": ["Word2Vec"],
    "fasttext": ["FastText", "FastTextKeyedVectors"],
    "keyedvectors": [
        "KeyedVectors",
        "Word2VecKeyedVectors",
        "EuclideanKeyedVectors",
        "FastTextKeyedVectors",
    ],
}
_CLASSES = {
    f"gensim.models.{module}.{name}"
    for module, names in _CLASSES_BY_MODULE.items()
    for name in names
}
# Only Doc2Vec has these attributes. In some of its modes, it leaves the words' vectors untrained.
_OF_DOC2VEC = {"dbow_words", "dm_concat"}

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

_BYTES_PER_NGRAM = 16  # for its hash, its bucket and its row, while a word is composed
_ADDITIONS_PER_BYTE = 64  # So many additions of numbers count as one byte of the allowance.


@contextlib.contextmanager
def opened(plain_path: str, path: str) -> Iterator[Saved]:
    """Give the object in the pickle at `path`, of which `plain_path` is an uncompressed copy.

    Damage may show only when a value is used, so errors in the block are reported as damage too.
    """
    plain_bytes = os.path.getsize(plain_path)
    stored_bytes = plain_bytes if is_stream(path) else os.path.getsize(path)
    allowance = Allowance(stored_bytes + side_file_bytes(path))
    allowance.spend(plain_bytes)
    try:
        yield Saved(read_pickle(content_of(plain_path), allowance), stem=path, allowance=allowance)
    except DAMAGE:
        raise Unreadable("it is a damaged pickle, or not of a model that gensim 4 opens") from None


def _has_keys(saved: Saved) -> bool:
    return any(name in saved.state for name in KEY_LISTS)


def _vectors_of(saved: Saved) -> Saved:
    """Return the keyed vectors of a model, or `saved` itself if it is keyed vectors."""
    if holds_phrases(saved) and not _has_keys(saved) and "wv" not in saved.state:
        raise Unreadable(
            "it holds gensim's phrases, and no vectors. Use fw2v.compat's Phrases.load"
        )
    is_bare = _has_keys(saved) and "window" not in saved.state
    wv = saved if is_bare else saved.part("wv") or saved
    is_other_class = any(part.is_of_gensim and part.name not in _CLASSES for part in (saved, wv))
    if is_other_class or not _has_keys(wv) or saved.state.keys() >= _OF_DOC2VEC:
        raise Unreadable(
            f"it is a pickle of {saved.name!r}, and not a Word2Vec, FastText or KeyedVectors that "
            "gensim 4 opens. Load it with its own program, and use save_word2vec_format"
        )
    return wv


def _ngram_scheme(wv: Saved) -> Scheme | None:
    """Return the scheme of the vectors' n-grams, or None if they have none."""
    if wv.kind != "FastTextKeyedVectors" and (wv.is_of_gensim or "max_n" not in wv.state):
        return None
    attributes = wv.plain
    if not (attributes["bucket"] and attributes["max_n"]):
        return None
    if not attributes.get("compatible_hash"):
        raise Unreadable("its n-grams have the hash of gensim 3.6, which gensim 4 refuses too")
    return Scheme(
        minn=max(int(attributes["min_n"]), 1),
        maxn=int(attributes["max_n"]),
        bucket=int(attributes["bucket"]),
        floret_hashes=0,
    )


def _ngram_rows(wv: Saved, scheme: Scheme, size: int) -> tuple[Floats, Longs | None]:
    """Return the n-grams' vectors, and the bucket of each unless every bucket has one."""
    # gensim 3.7 kept only the buckets in use.
    rows_by_bucket = dict.copy(wv.state.get("hash2index") or {})
    buckets = np.fromiter(sorted(rows_by_bucket), np.int64) if rows_by_bucket else None
    row_count = len(rows_by_bucket) or scheme.bucket
    try:
        scheme.check(rows=row_count, buckets=buckets)
    except ValueError as fault:
        raise Unreadable(str(fault)) from None
    matrix = wv.matrix(row_count, size, "vectors_ngrams")
    if buckets is None:
        return matrix, None
    rows = np.fromiter(map(rows_by_bucket.get, buckets.tolist()), np.int64)
    if rows.min() < 0 or rows.max() >= row_count:
        raise Unreadable("its n-grams name a row that it does not have")
    return matrix[rows], buckets


def _with_subwords(wv: Saved, scheme: Scheme, words: list[str]) -> tuple[Any, Any]:
    """Return the vectors of a FastText model, which it does not store, and its n-grams."""
    from fw2v.subwords.hashing import Spellings  # Numba is slow to import.
    from fw2v.subwords.table import ComposedRows, Subwords

    word_rows = wv.matrix(len(words), None, "vectors_vocab")
    size = word_rows.shape[1]
    ngram_rows, buckets = _ngram_rows(wv, scheme, size)
    spellings = Spellings.of(words)._replace(end_is_word=True)
    # A word's n-grams are all held at once, and composing it adds up a row for each.
    ngrams_per_byte = max(scheme.maxn - scheme.minn + 1, 0)
    longest_word = int(np.diff(spellings.starts).max())
    wv.allowance.spend(longest_word * ngrams_per_byte * _BYTES_PER_NGRAM)
    wv.allowance.spend(len(spellings.text) * ngrams_per_byte * size // _ADDITIONS_PER_BYTE)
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


def _locks(wv: Saved) -> dict[str, list[float]]:
    """Return the notes on any factors of the rows' learning rates."""
    notes = {}
    for attribute, note in LOCKS.items():
        locks = wv.array(attribute)
        if locks is None or locks.ndim != 1:  # gensim too drops the matrices that it once had here.
            continue
        if locks.dtype.kind not in "fiub" or not np.isfinite(as_matrix(locks)).all():
            raise Unreadable(f"its {attribute} are not all finite numbers")
        if (locks != 1).any():
            wv.allowance.spend(len(locks) * ITEM_BYTES)
            notes[note] = locks.astype(float).tolist()
    return notes


def _output_matrix(owners: list[Saved], attribute: str, rows: int, size: int) -> Floats | None:
    """Return the first owner's matrix of this name with a row for each key, if it can fit."""
    arrays = (owner.array(attribute) for owner in owners)
    array = next((array for array in arrays if array is not None), None)
    if array is None or array.shape[1:] != (size,) or len(array) > rows:
        return None
    if array.dtype.kind not in "fiu":
        raise Unreadable(f"its {attribute} is not an array of numbers")
    matrix = as_matrix(array)
    missing = rows - len(matrix)  # Keys that were added to the vectors alone have no such rows.
    return np.pad(matrix, ((0, missing), (0, 0))) if missing else matrix


def _trained_record(
    saved: Saved, wv: Saved, keys: Keys, size: int, common: ModelRecord
) -> Word2vecRecord:
    """Return the record of a whole model, given the `common` one of its keyed vectors."""
    # Some releases of gensim keep a model's attributes in these two parts of it.
    parts = saved.part("vocabulary"), saved.part("trainables")
    owners = [part for part in parts if part and part.kind.endswith(("Vocab", "Trainables"))]
    owners.append(saved)
    attributes = checked_attributes(owners)
    notes = common.notes | {"gensim": {"corpus_total_words": None} | attributes}
    settings = _settings(attributes, size)
    if common.subwords:
        settings |= common.subwords.scheme.as_settings()
    matrices = {}
    for name, attribute in ("outputs", "syn1neg"), ("tree", "syn1"):
        matrix = _output_matrix(owners, attribute, rows=len(keys.words), size=size)
        if matrix is not None:
            matrices[name] = matrix
    if "tree" in matrices:
        notes["tree"] = read_tree(wv, keys)
    report = {"model": TrainSettings.model, "settings": settings}
    return Word2vecRecord.extending(common, report=report, notes=notes, matrices=matrices)


def _notes(saved: Saved, wv: Saved, keys: Keys) -> dict[str, Any]:
    """Return what is known of the keys beside their counts, and what a script added."""
    extras, unread_extras = read_extras(wv, keys)
    additions = Additions(saved)
    if wv is saved:
        # Before gensim 1, a model was its own keyed vectors.
        usual = OF_VECTORS | OF_MODELS if "window" in wv.state else OF_VECTORS
        added = {"wv_attributes": additions.of(wv, usual)}
    else:
        added = {
            "attributes": additions.of(saved, OF_MODELS),
            "wv_attributes": additions.of(wv, OF_VECTORS, prefix="wv."),
        }
    additions.unread += [f"expandos[{brief(name)}]" for name in unread_extras]
    return {"numbers": keys.numbers, "extras": extras} | _locks(wv) | additions.notes(saved, added)


def stored_of(saved: Saved) -> Stored:
    """Return a Word2Vec, a FastText or their keyed vectors. `notes` has what only gensim knows."""
    wv = _vectors_of(saved)
    keys = read_keys(wv)
    subwords = None
    if scheme := _ngram_scheme(wv):
        vectors, subwords = _with_subwords(wv, scheme, keys.words)
    else:
        vectors = wv.matrix(len(keys.words), None, "vectors", "syn0", "vectors_vocab")
    record = ModelRecord(
        file_format=GENSIM,
        counts=read_counts(wv, keys),
        subwords=subwords,
        notes=_notes(saved, wv, keys),
    )
    if wv is not saved and "window" in saved.state:
        record = _trained_record(saved, wv, keys, size=vectors.shape[1], common=record)
    return Stored(keys.words, vectors, record)
