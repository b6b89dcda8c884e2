"""The page of `explore`: search, neighbours, analogies and a map."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fw2v.errors import Fw2vError
from fw2v.pages.layout import laid_out
from fw2v.pages.page import page
from fw2v.progress import Listener
from fw2v.settings.analysis import ExploreSettings
from fw2v.system import machine
from fw2v.types import SENTENCE_END
from fw2v.vectors import cosines
from fw2v.vectors.word_vectors import WordVectors

_MAX_NUMBERS = 200_000_000  # their text must fit in one of a browser's strings


def _encoded(array: NDArray[Any]) -> str:
    return base64.b64encode(array.tobytes()).decode()


def explorer_page(
    vectors: WordVectors, title: str, settings: ExploreSettings, listener: Listener
) -> tuple[str, int]:
    """Return the page, and how many words it has. A vector takes one byte a number."""
    untrained = set(vectors.untrained_rows)
    rows = [
        row
        for row, word in enumerate(vectors.words[: settings.restrict + 1 + len(untrained)])
        if word != SENTENCE_END and row not in untrained
    ][: settings.restrict]
    if len(rows) * vectors.size > _MAX_NUMBERS:
        raise Fw2vError(
            f"A page holds at most {_MAX_NUMBERS // vectors.size:,} words of this size. "
            "Lower -restrict."
        )
    units = vectors.unit_vectors(rows)
    has_direction = cosines.lengths(units) > 0
    rows, units = np.array(rows)[has_direction].tolist(), units[has_direction]
    if len(rows) < 2:
        raise Fw2vError("A page needs two or more words with vectors.")
    points = laid_out(units, settings.seed, machine.usable_cores(), listener)
    names = vectors.record.item_names
    data = {
        "words": [vectors.words[row] for row in rows],
        "names": names and [names[row] for row in rows],
        "total": len(vectors) - (SENTENCE_END in vectors),
        "size": vectors.size,
        "vectors": _encoded(
            np.rint(127 * units / np.abs(units).max(1, keepdims=True)).astype("i1")
        ),
        "points": _encoded(np.rint(65535 * points).astype("<u2")),
    }
    return page(title, "explore.html", ["vectors.js", "map.js", "explore.js"], data), len(rows)
