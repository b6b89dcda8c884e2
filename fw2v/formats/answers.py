"""The lines that `predict -input` writes: TSV or JSON Lines."""

import json
from collections.abc import Sequence

import numpy as np

from fw2v.formats.tables import tsv_cell
from fw2v.types import Doubles, Ids

_NUMBER = "%.6f"
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def _literal(text: str) -> str:
    return text.replace("%", "%%")


def _cells(items: list[str], separator: str) -> np.ndarray:
    """Return each item's text as the first of a list and as a later one, with none for row -1."""
    return np.array([[*items, ""], [*(separator + item for item in items), ""]], object)


class AnswerTemplate:
    """Formats a whole batch by one operation, as a step for each line would be slow."""

    def __init__(
        self, choices: list[str], as_json: bool, noun: str, names: list[str] | None = None
    ) -> None:
        """Prepare to list `choices`, each with its name if there are `names`."""
        self._as_json = as_json
        if as_json:
            lists = {noun: choices, "names": names} if names else {noun: choices}
            texts = [[_literal(_as_json(text)) for text in own] for own in lists.values()]
            self._lists = [_cells(own, ", ") for own in [*texts, [_NUMBER] * len(choices)]]
            later = [f'], "{key}": [' for key in [*lists, "probabilities"][1:]]
            self._between = [f'"{noun}": [', *later, "]}\n"]
        else:
            cells = [map(tsv_cell, own) for own in (choices, names) if own]
            entries = [
                _literal("\t".join(own)) + "\t" + _NUMBER for own in zip(*cells, strict=True)
            ]
            self._lists, self._between = [_cells(entries, "\t")], ["", "\n"]

    def _start(self, key: tuple[str, ...]) -> str:
        if self._as_json:
            return _literal(f'{{"key": {_as_json(key[0] if len(key) == 1 else key)}, ')
        return _literal("\t".join(map(tsv_cell, key)))

    def lines(
        self, rows: Ids, probabilities: Doubles, keys: Sequence[tuple[str, ...]] = ()
    ) -> bytes:
        """Return a line for each of `rows`, in which -1 is no answer, after its key if any."""
        is_later = np.arange(rows.shape[1]).clip(bool(keys) and not self._as_json, 1)
        starts = np.full((len(rows), 2), ["{" * self._as_json, self._between[0]], object)
        if keys:
            starts[:, 0] = list(map(self._start, keys))
        columns = [starts]
        for cells, after in zip(self._lists, self._between[1:], strict=True):
            columns += [cells[is_later, rows], np.full((len(rows), 1), after, object)]
        template = "".join(np.hstack(columns).ravel().tolist())
        return (template % tuple(probabilities[rows >= 0].tolist())).encode()
