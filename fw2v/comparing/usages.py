"""How each group uses a word: its neighbours there, and typical passages."""

from collections.abc import Iterator, Sequence

import numpy as np

from fw2v.comparing.contexts import ContextSpace
from fw2v.comparing.corpora import Corpora
from fw2v.comparing.drift_results import Passage, Usage
from fw2v.comparing.passages import Quoter
from fw2v.progress import Progress
from fw2v.settings.analysis import DriftSettings
from fw2v.types import Longs
from fw2v.vectors.cosines import best_rows, units

_NUMBERS_AT_ONCE = 1 << 26
_FEWEST_USES = 5  # in a group, for a word to be given neighbours there
# Of the other groups' mean context, taken from a group's own, so that a passage is typical of
# its group and not merely of the word.
_CONTRAST = 0.5


def _neighbours(
    corpora: Corpora, contexts: ContextSpace, group: int, among: Longs, rows: Longs, top: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each of `rows` with the words of `among` whose contexts in `group` are nearest."""
    known = np.union1d(among, rows)
    sums, uses = contexts.totals(known, corpora.documents[group])
    mean = sums.sum(axis=0, dtype=float) / max(uses.sum(), 1)
    vectors = units(sums - np.outer(uses, mean).astype(np.float32))
    words, indices = corpora.vocabulary.words, np.searchsorted(known, rows)
    too_rare = ~np.isin(known, among)
    for batch in np.array_split(indices, 1 + len(indices) * len(known) // _NUMBERS_AT_ONCE):
        for index, cosines in zip(batch, vectors[batch] @ vectors.T, strict=True):
            cosines[too_rare] = -np.inf
            yield int(known[index]), [words[x] for x in known[best_rows(cosines, top, [index])]]


def _passages(
    corpora: Corpora, contexts: ContextSpace, rows: Sequence[int], top: int
) -> Iterator[list[list[Passage]]]:
    """Yield each group's passages, by word."""
    quoter = Quoter(corpora, contexts, rows, top)
    by_group = [contexts.totals(np.array(rows, int), own) for own in corpora.documents]
    all_sums, all_uses = (sum(own) for own in zip(*by_group, strict=True))
    for group, (sums, uses) in enumerate(by_group):
        corpora.series.listener(Progress("Quoting", group, len(by_group)))
        others = (all_sums - sums) / (all_uses - uses).clip(1)[:, np.newaxis]
        directions = sums / uses.clip(1)[:, np.newaxis] - _CONTRAST * others
        yield quoter.passages(group, units(directions.astype(np.float32)))


def usages_of(
    corpora: Corpora, contexts: ContextSpace, counts: Longs, rows: list[int], options: DriftSettings
) -> list[list[Usage]]:
    """Return the usages of the words in `rows`, by word and group, given each group's `counts`."""
    usages: list[list[Usage]] = [[] for _ in rows]
    wanted = options.passages and rows
    quoted = _passages(corpora, contexts, rows, options.passages) if wanted else iter(())
    for at, (group, own) in enumerate(zip(corpora.groups, counts, strict=True)):
        among = np.flatnonzero(own >= options.min_uses)
        asked = np.array(rows, int)[own[rows] >= min(options.min_uses, _FEWEST_USES)]
        near = dict(_neighbours(corpora, contexts, at, among, asked, options.neighbors))
        passages = next(quoted, None) or [[] for _ in rows]
        for row, listed, found in zip(rows, usages, passages, strict=True):
            listed.append(Usage(group.name, int(own[row]), near.get(row, []), found))
    return usages
