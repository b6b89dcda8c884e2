"""Which examples are held out together. Each has a key, and a fold is a range of keys.

The key is mostly the hash of the text, so that no example is judged by a model that saw a copy of
it. But some texts, such as the payees of bank statements, will come again among new ones. Each
example of those has a key of its own, so that the held-out texts are as familiar as new ones.
"""

from typing import NamedTuple

import numpy as np

from fw2v.classifier.records import HASHES, Encoded, record_edges, scattered
from fw2v.types import Flags, Ids, Longs

FOLDS = 5
# A text is taken to recur by nature if it has at most so many tokens, or comes so many times.
_SHORT_TEXT = 6
_OFTEN = 10
_FEWEST_DISTINCT = 20  # Fewer texts cannot be judged by each other, so their copies must serve.


class Fold(NamedTuple):
    """The examples whose keys are at least `start`, and below `stop`."""

    start: int
    stop: int

    def holds(self, keys: Ids) -> Flags:
        """Return whether each of `keys` is in this fold."""
        return (self.start <= keys.astype(np.int64)) & (keys.astype(np.int64) < self.stop)


NO_FOLD = Fold(0, 0)


def folds(count: int = FOLDS, share: float = 1 / FOLDS) -> list[Fold]:
    """Return `count` folds that do not overlap, each of about this `share` of the examples."""
    length = share * HASHES
    return [Fold(round(number * length), round((number + 1) * length)) for number in range(count)]


class Repeats:
    """The texts that several examples have, given the `counts` of all distinct `hashes`."""

    def __init__(self, hashes: Ids, counts: Longs) -> None:
        if len(hashes) < _FEWEST_DISTINCT:
            counts = np.full_like(counts, _OFTEN)
        elif np.gcd.reduce(counts) > 1:  # The whole set was copied, which tells nothing new.
            counts = counts // np.gcd.reduce(counts)
        self._repeated = hashes[counts > 1]
        self._frequent = hashes[counts >= _OFTEN]

    def set_keys(self, run: Encoded, token_count: int) -> None:
        """Put each example's key in place of the hash in its record.

        :param token_count: The number of items that stand for tokens.
        """
        records = run.records
        if not len(self._repeated):
            return
        starts = record_edges(records)[:-1]
        hashes = records[starts]
        is_token = (records >= 0) & (records < token_count)
        is_token[starts] = False
        lengths = np.add.reduceat(is_token, starts, dtype=np.int32) - 1  # One token is the end.
        recurs = (lengths <= _SHORT_TEXT) & _are_among(hashes, self._repeated)
        recurs |= _are_among(hashes, self._frequent)
        records[starts[recurs]] = scattered(run.lines[recurs])


def _are_among(hashes: Ids, ascending: Ids) -> Flags:
    """Return whether each of `hashes` is in `ascending`, which `np.isin` would sort every time."""
    return np.searchsorted(ascending, hashes, "right") > np.searchsorted(ascending, hashes)
