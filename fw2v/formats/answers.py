"""The lines that `predict -input` writes: TSV or JSON Lines.

Formatting each line in Python would be slow. So the text of every possible answer is prepared
once, with `%.6f` in place of its probability. NumPy gathers these texts into one template for a
whole batch, and a single `%` fills it in.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fw2v.formats.tables import tsv_cell
from fw2v.types import Doubles, Ids

_PROBABILITY = "%.6f"
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def _literal(text: str) -> str:
    """Escape `text`, so that the `%` operator leaves it as it is."""
    return text.replace("%", "%%")


class _AnswerList(NamedTuple):
    """A list in a line, with an item for each answer. JSON has several lists, and TSV has one."""

    opening: str
    # A column for each choice. Row 0 has its bare text, and row 1 has it after a separator.
    items: NDArray[np.object_]


def _answer_list(opening: str, items: list[str], separator: str) -> _AnswerList:
    separated = [separator + item for item in items]
    # The last column is empty, so that the index -1, which means no answer, gives no text.
    return _AnswerList(opening, np.array([[*items, ""], [*separated, ""]], object))


def _json_lists(choices: list[str], noun: str, names: list[str] | None) -> list[_AnswerList]:
    def quoted(texts: list[str]) -> list[str]:
        return [_literal(_as_json(text)) for text in texts]

    lists = [_answer_list(f'"{noun}": [', quoted(choices), separator=", ")]
    if names:
        lists.append(_answer_list('], "names": [', quoted(names), separator=", "))
    probabilities = [_PROBABILITY] * len(choices)
    lists.append(_answer_list('], "probabilities": [', probabilities, separator=", "))
    return lists


def _tsv_list(choices: list[str], names: list[str] | None) -> _AnswerList:
    cells = [tsv_cell(choice) for choice in choices]
    if names:
        cells = [f"{cell}\t{tsv_cell(name)}" for cell, name in zip(cells, names, strict=True)]
    items = [f"{_literal(cell)}\t{_PROBABILITY}" for cell in cells]
    return _answer_list("", items, separator="\t")


class AnswerTemplate:
    """A formatter of whole batches of answers."""

    def __init__(
        self, choices: list[str], as_json: bool, noun: str, names: list[str] | None = None
    ) -> None:
        """Prepare the text of every possible answer.

        :param choices: All the words or labels that can be an answer.
        :param as_json: Write JSON Lines, and not TSV.
        :param noun: The key of the list of answers in JSON, such as "labels".
        :param names: A name to give with each choice, if they have names.
        """
        self._as_json = as_json
        if as_json:
            self._line_start = "{"
            self._lists = _json_lists(choices, noun, names)
            self._line_end = "]}\n"
        else:
            self._line_start = ""
            self._lists = [_tsv_list(choices, names)]
            self._line_end = "\n"

    def _start_with_key(self, key: tuple[str, ...]) -> str:
        if self._as_json:
            value = key[0] if len(key) == 1 else key
            return _literal(f'{{"key": {_as_json(value)}, ')
        return _literal("\t".join(map(tsv_cell, key)))

    def lines(
        self, rows: Ids, probabilities: Doubles, keys: Sequence[tuple[str, ...]] = ()
    ) -> bytes:
        """Return a line for each text of a batch.

        :param rows: A row for each text, with the indices of its answers. -1 is no answer.
        :param probabilities: The probability of each answer, in the shape of `rows`.
        :param keys: The key that starts each text's line, if the texts have keys.
        """
        line_count, answer_count = rows.shape

        def column_of(text: str) -> NDArray[np.object_]:
            return np.full((line_count, 1), text, object)

        starts = column_of(self._line_start)
        if keys:
            starts[:, 0] = list(map(self._start_with_key, keys))
        has_separator = np.ones(answer_count, np.intp)
        if self._as_json or not keys:
            has_separator[:1] = 0  # Only a key in TSV needs a separator before the first answer.

        columns = [starts]
        for opening, items in self._lists:
            columns.append(column_of(opening))
            columns.append(items[has_separator, rows])
        columns.append(column_of(self._line_end))
        template = "".join(np.hstack(columns).ravel().tolist())
        text = template % tuple(probabilities[rows >= 0].tolist())
        # A key from gensim's API may hold a lone surrogate, whose escape is also JSON's.
        return text.encode(errors="backslashreplace")
