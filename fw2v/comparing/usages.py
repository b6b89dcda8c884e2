"""How each group uses a word: its neighbours there, and typical passages."""

from collections.abc import Iterator, Sequence

import numpy as np

from fw2v.comparing.contexts import NUMBERS_AT_ONCE, ContextSpace
from fw2v.comparing.corpora import Corpora
from fw2v.comparing.drift_results import Passage, Usage
from fw2v.comparing.passages import Quoter
from fw2v.progress import Progress
from fw2v.settings.analysis import DriftSettings
from fw2v.types import Longs
from fw2v.vectors.cosines import best_rows, lengths, units

_FEWEST_USES = 5  # in a group, for a word to be given neighbours there
# This much of the other groups' mean context is taken from a group's own, so that a passage is
# typical of its group and not merely of the word.
_CONTRAST = 0.5


def _neighbours(
    corpora: Corpora, contexts: ContextSpace, group: int, candidates: Longs, rows: Longs, top: int
) -> dict[int, list[str]]:
    """Return, for each of `rows`, the `candidates` whose contexts in `group` are nearest."""
    words = corpora.vocabulary.words
    all_rows = np.union1d(candidates, rows)
    sums, uses = contexts.totals(all_rows, corpora.documents[group])
    mean_context = sums.sum(axis=0, dtype=float) / max(uses.sum(), 1)
    vectors = units(sums - np.outer(uses, mean_context).astype(np.float32))
    is_zero = lengths(vectors) == 0
    is_left_out = is_zero | ~np.isin(all_rows, candidates)
    indices = np.searchsorted(all_rows, rows)
    batch_count = 1 + len(indices) * len(all_rows) // NUMBERS_AT_ONCE
    neighbours = {}
    for batch in np.array_split(indices, batch_count):
        for index, cosines in zip(batch, vectors[batch] @ vectors.T, strict=True):
            cosines[is_left_out | is_zero[index]] = -np.inf
            nearest = all_rows[best_rows(cosines, top, without=[index])]
            neighbours[int(all_rows[index])] = [words[row] for row in nearest]
    return neighbours


def _passages(
    corpora: Corpora, contexts: ContextSpace, rows: Sequence[int], top: int
) -> Iterator[list[list[Passage]]]:
    """Yield each group's passages, up to `top` for each of `rows`."""
    if not top or not rows:
        for _ in corpora.groups:
            yield [[] for _ in rows]
        return
    quoter = Quoter(corpora, contexts, rows, top)
    by_group = [contexts.totals(np.array(rows, int), spans) for spans in corpora.documents]
    all_sums = sum(sums for sums, _ in by_group)
    all_uses = sum(uses for _, uses in by_group)
    for group, (sums, uses) in enumerate(by_group):
        corpora.series.listener(Progress("Quoting", group, len(by_group)))
        means_in_group = sums / uses.clip(1)[:, np.newaxis]
        means_elsewhere = (all_sums - sums) / (all_uses - uses).clip(1)[:, np.newaxis]
        directions = means_in_group - _CONTRAST * means_elsewhere
        yield quoter.passages(group, units(directions.astype(np.float32)))


def usages_of(
    corpora: Corpora, contexts: ContextSpace, counts: Longs, rows: list[int], options: DriftSettings
) -> list[list[Usage]]:
    """Return the usages of the words in `rows`, by word and group, given each group's `counts`."""
    usages: list[list[Usage]] = [[] for _ in rows]
    fewest_uses = min(options.min_uses, _FEWEST_USES)
    for group, passages in enumerate(_passages(corpora, contexts, rows, top=options.passages)):
        group_counts = counts[group]
        neighbours = _neighbours(
            corpora,
            contexts,
            group=group,
            candidates=np.flatnonzero(group_counts >= options.min_uses),
            rows=np.array(rows, int)[group_counts[rows] >= fewest_uses],
            top=options.neighbors,
        )
        for index, row in enumerate(rows):
            usage = Usage(
                group=corpora.groups[group].name,
                count=int(group_counts[row]),
                neighbors=neighbours.get(row, []),
                passages=passages[index],
            )
            usages[index].append(usage)
    return usages
