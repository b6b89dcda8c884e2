"""Cutting the parts of a model down to what its first words need, to give no other away."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fw2v.formats.items import Catalog
from fw2v.types import Ids

if TYPE_CHECKING:
    from fw2v.subwords.table import Subwords  # Numba is slow to import.

# Any note that is not named in this module may be about any word, and is dropped.
_NOTES_ON_NO_WORD = "gensim", "extra_types", "dtype", "ngrams_lockf"
_NOTES_BY_ROW = "lockf", "vocab_lockf"


def first_notes(notes: dict[str, Any], words: int) -> dict[str, Any]:
    """Return the notes of `fw2v.compat` that are about no word, or about the first `words`."""
    kept = {name: notes[name] for name in _NOTES_ON_NO_WORD if name in notes}
    kept |= {name: notes[name][:words] for name in _NOTES_BY_ROW if name in notes}
    if "numbers" in notes:
        kept["numbers"] = [row for row in notes["numbers"] if row < words]
    if "extras" in notes:
        kept["extras"] = {name: values[:words] for name, values in notes["extras"].items()}
    return kept


def features_of_first(catalog: Catalog, words: int) -> Ids:
    """Return the rows of the features that any of the first `words` words has, in rising order."""
    return np.unique(catalog.first(words).rows)


def first_attributes(catalog: Catalog, words: int) -> Catalog:
    """Return the attributes of the first `words` words, with only the features that they have."""
    used = features_of_first(catalog, words)
    kept = catalog.first(words)
    return replace(
        kept,
        features=[catalog.features[row] for row in used],
        rows=np.searchsorted(used, kept.rows).astype(np.int32),
    )


def ngrams_of(subwords: "Subwords", words: list[str]) -> "Subwords":
    """Return the table with only the rows that `words` use, which give them the same vectors."""
    from fw2v.subwords.hashing import Spellings, hashes_of
    from fw2v.subwords.table import NO_ROW, Subwords

    scheme = subwords.scheme
    # In fastText's earliest files the sentence end has n-grams too.
    spellings = Spellings.of(words)._replace(end_is_word=True)
    hashes = hashes_of(spellings, scheme).values
    buckets = np.unique(hashes % np.uint32(scheme.bucket)).astype(np.int64)
    rows = subwords.rows_of(buckets)
    is_stored = rows != NO_ROW
    return Subwords(
        scheme,
        matrix=subwords.matrix[rows[is_stored]],
        buckets=buckets[is_stored],
        known=words,
        centre=subwords.centre,
    )
