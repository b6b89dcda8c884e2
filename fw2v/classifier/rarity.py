"""Which tokens and features occur in only one text. Copies of a text count as one."""

import numpy as np

from fw2v.classifier.features import TokenTable
from fw2v.compute.jit import helper, kernel
from fw2v.types import LINE_END, Flags, Ids

# The owner of a token or a row is the hash of the only text that has it, or else one of these.
_NO_TEXT = -1
_SEVERAL_TEXTS = -2

_MARKS_OF_CODES = b"0123456789@"


@helper
def _add_owner(owners: Ids, at: int, owner: int) -> None:
    earlier = owners[np.uint64(at)]
    is_only_owner = (earlier == _NO_TEXT) | (earlier == owner)
    owners[np.uint64(at)] = owner if is_only_owner else _SEVERAL_TEXTS


@kernel
def _own_tokens(records: Ids, owners: Ids) -> None:
    text_hash = _NO_TEXT
    starts_record = True
    for item in records:
        if starts_record:
            text_hash = item
        elif 0 <= item < len(owners):
            _add_owner(owners, item, text_hash)
        starts_record = item == LINE_END


@kernel
def _own_rows(table: TokenTable, token_owners: Ids, owners: Ids) -> None:
    for token, owner in enumerate(token_owners):
        if owner != _NO_TEXT:
            for row in table.rows[table.starts[token] : table.starts[token + 1]]:
                _add_owner(owners, row, owner)


class Rarity:
    """A tally of the texts in which each token occurs. What is in fewer than two is rare."""

    def __init__(self, token_count: int) -> None:
        self._owners = np.full(token_count, _NO_TEXT, np.int32)

    def add(self, records: Ids) -> None:
        """Take note of the tokens of some whole records."""
        _own_tokens(records, self._owners)

    def rare_tokens(self) -> Flags:
        """Return whether each token is rare."""
        return self._owners != _SEVERAL_TEXTS

    def rare_rows(self, table: TokenTable, row_count: int) -> Flags:
        """Return whether each row is rare, as a feature of the tokens in `table`."""
        owners = np.full(row_count, _NO_TEXT, np.int32)
        _own_rows(table, self._owners, owners)
        return owners != _SEVERAL_TEXTS


def are_codes(listing: bytes) -> Flags:
    """Return whether each line of `listing` has a digit or an @, as numbers and addresses do."""
    text = np.frombuffer(listing, np.uint8)
    is_mark = np.zeros(256, np.bool_)
    is_mark[list(_MARKS_OF_CODES)] = True
    line_starts = np.append(0, 1 + np.flatnonzero(text == ord("\n"))[:-1])
    return np.logical_or.reduceat(is_mark[text], line_starts)
