"""Placing words on an axis between pairs of opposites (Kozlowski, Taddy and Evans 2019).

As in `drift`, a model is trained on all the text, and a word's vector in a group is the mean of its
contexts. So documents are resampled without training again, and all groups are measured on one
axis. Models of two halves of the text tell how much the model itself adds to the uncertainty.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fw2v.comparing.axis_results import Axis, Pair, Placement
from fw2v.comparing.contexts import ContextSpace
from fw2v.comparing.corpora import Corpora, read_corpora
from fw2v.comparing.documents import effective_uses
from fw2v.comparing.parts import Given
from fw2v.comparing.results import MIN_DOCUMENTS, Z_95
from fw2v.compute.random import fill_uniform, random_key
from fw2v.errors import Fw2vError, SettingError
from fw2v.plots.figures import with_figure
from fw2v.progress import Listener, log
from fw2v.settings.analysis import MAX_FOLLOWED, AxisSettings
from fw2v.settings.files import AxisFiles
from fw2v.settings.models import TrainSettings
from fw2v.system.failures import Failures
from fw2v.system.streams import decode_argument, examples
from fw2v.types import Floats, Longs
from fw2v.vectors.cosines import units
from fw2v.vectors.word_vectors import WordVectors

_REFERENCE_WORDS, _REFERENCE_USES = 500, 20  # on which the two halves' models are compared

Interval = tuple[float, float, float]  # a score, and its two ends


def _pair_of(text: str, known: WordVectors) -> tuple[int, int] | None:
    """Return the rows of the words on either side of a colon, where words may hold colons too."""
    for at in (at for at, character in enumerate(text) if character == ":"):
        low, high = known.find(text[:at].strip()), known.find(text[at + 1 :].strip())
        if low is not None and high is not None:
            return low, high
    return None


def pole_rows(given: Sequence[str], known: WordVectors) -> list[tuple[int, int]]:
    """Return the rows of the distinct pairs of `-poles`, which spaces or commas separate."""
    pairs = []
    for whole in map(decode_argument, given):
        is_one = whole.count(":") == 1 or ("," not in whole and " " not in whole)
        for text in [whole] if is_one else whole.replace(",", " ").split():
            sides = [side.strip() for side in text.split(":")]
            if not (pair := _pair_of(text, known)):
                if len(sides) != 2 or not all(sides):
                    raise SettingError(
                        f"-poles takes pairs like poor:rich, not {examples([text])}."
                    )
                pair = known.row(sides[0]), known.row(sides[1])  # which names the unknown one
            if pair[0] == pair[1]:
                raise SettingError(f"The poles of {examples([text])} are the same word.")
            pairs.append(pair)
    if not pairs:
        raise SettingError("-poles names no pair.")
    return list(dict.fromkeys(pairs))


def resamples(sizes: Longs, runs: int, seed: int) -> Floats:
    """Return how often each run draws each document, within its group. Run 0 draws each once."""
    draws = np.empty((runs, int(sizes.sum())), np.float32)
    fill_uniform(draws, draws.shape[1], 0.5, random_key(seed, "resampling"))
    firsts, counts = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
    drawn = firsts + ((draws + 0.5) * counts).astype(int).clip(0, counts - 1)
    times = [np.bincount(run, minlength=len(counts)) for run in drawn]
    return np.array([np.ones(len(counts)), *times], np.float32)


def placed(
    means: Floats, weights: Floats, times: Floats, axes: Floats, model_variance: float = 0
) -> Interval | None:
    """Return a word's cosine with the axis, given its mean context and weight in each document.

    `times` and `axes` have a row for each resample. The word's length is estimated from the
    products of different documents, as noise would otherwise draw rare words, and the words of
    small groups, towards 0.
    """
    from scipy.stats import t

    if np.count_nonzero(weights) < MIN_DOCUMENTS:
        return None
    drawn = times * weights
    usable = np.count_nonzero(drawn, axis=1) > 1
    drawn, axes = drawn[usable].astype(float), axes[usable]
    sums, totals = drawn @ means, drawn.sum(axis=1)
    along = np.einsum("ij,ij->i", sums, axes) / totals
    products = np.einsum("ij,ij->i", sums, sums) - drawn**2 @ np.einsum("ij,ij->i", means, means)
    squares = products / (totals**2 - (drawn**2).sum(axis=1))
    score, *others = along / np.sqrt(np.maximum(squares, along**2) + 1e-30)
    freedom = max(float(weights.sum() ** 2 / (weights @ weights)) - 1, 1)
    sampling = t.ppf(0.975, freedom) ** 2 * np.var(others) * (1 + 1 / freedom)
    margin = math.sqrt(sampling + Z_95**2 * model_variance)
    return float(score), max(float(score - margin), -1.0), min(float(score + margin), 1.0)


class _Measure:
    """The contexts of some words in each document, less the mean context of its group."""

    def __init__(self, corpora: Corpora, contexts: ContextSpace, rows: list[int]) -> None:
        spans = corpora.spans
        self.groups = np.repeat(np.arange(len(corpora.groups)), corpora.sizes)
        lengths = np.diff(spans).T * (self.groups == np.unique(self.groups)[:, np.newaxis])
        backgrounds = lengths @ contexts.backgrounds(spans) / lengths.sum(axis=1, keepdims=True)
        self._backgrounds = backgrounds[self.groups].astype(np.float32)
        self._rows = np.unique(rows)
        self._sums, self._uses = contexts.summed(self._rows, spans)

    def of(self, row: int) -> tuple[Floats, Floats]:
        """Return a word's mean context in each document, and its weight there."""
        slot = np.searchsorted(self._rows, row)
        uses = self._uses[:, slot].astype(np.float32)
        means = self._sums[:, slot] / uses.clip(1)[:, np.newaxis] - self._backgrounds
        return means, effective_uses(uses)


def _model_variance(corpora: Corpora, counts: Longs, pairs: list[tuple[int, int]]) -> float:
    """Return the variance of a typical word's score between models of two halves of the text."""
    common = np.argsort(-counts, kind="stable")[: max(np.sum(counts >= _REFERENCE_USES), 1)]
    rows = np.union1d(common[:: -(-len(common) // _REFERENCE_WORDS)], pairs)
    lows, highs = np.searchsorted(rows, np.transpose(pairs))
    scores = []
    for run in 2, 3:  # run 0 is that of the whole text
        vectors, _ = corpora.train_on_sample(0.5, run, f"Half {run - 1} of 2")
        contexts = ContextSpace(corpora.spool, vectors.matrix, counts, corpora.settings)
        sums, uses = contexts.totals(rows, corpora.spans)
        background = np.average(
            contexts.backgrounds(corpora.spans), axis=0, weights=np.diff(corpora.spans)[:, 0]
        )
        means = units((sums - np.outer(uses, background)).astype(np.float32))
        scores.append(means @ units((means[highs] - means[lows]).sum(axis=0)))
    return float(np.var(scores, axis=0, ddof=1).mean())


def _pairs(names: list[tuple[str, str]], directions: Floats) -> Iterator[Pair]:
    """Yield the pairs with their agreement, and warn of those that chance could match."""
    if len(names) == 1:
        log.info("An axis from one pair carries all that differs between two words. Give several.")
        yield Pair(*names[0], None)
        return
    # Random directions have a cosine of 1 / √size, give or take.
    least, doubtful = min(2 / math.sqrt(directions.shape[1]), 0.5), []
    for (low, high), own in zip(names, directions, strict=True):
        agreement = float(units(own) @ units(directions.sum(axis=0) - own))
        if agreement < least:
            reversed_ = ", so it may be reversed" * (agreement < -least)
            doubtful.append(f"{low}:{high} has a cosine of {agreement:.2f}{reversed_}")
        yield Pair(low, high, agreement)
    if doubtful:
        log.warning(
            f"The pairs do not agree on a direction. With the others, {'; '.join(doubtful)}. "
            f"Chance gives up to {least:.2f}. Drop or replace those, or the scores mean little."
        )


def _axis(corpora: Corpora, options: AxisSettings, is_divided: bool) -> Axis:
    words, rows = corpora.vocabulary.words, corpora.rows_of(options.words)
    pairs = pole_rows(options.poles, corpora.lexicon())
    if max(len(rows), len(pairs)) > MAX_FOLLOWED:
        raise SettingError(f"-words and -poles each take at most {MAX_FOLLOWED:,} at a time.")
    counts = corpora.counts()
    totals = counts.sum(axis=0)
    contexts = ContextSpace(corpora.spool, corpora.train().matrix, totals, corpora.settings)
    measure = _Measure(corpora, contexts, [*rows, *(row for pair in pairs for row in pair)])
    times = resamples(corpora.sizes, options.runs, corpora.settings.seed)

    def pole(row: int) -> Floats:
        means, weights = measure.of(row)
        if np.count_nonzero(weights) < MIN_DOCUMENTS:
            raise Fw2vError(
                f"The pole {examples([words[row]])} is in fewer than {MIN_DOCUMENTS} documents. "
                "Choose a commoner word."
            )
        return units((times * weights) @ means)

    total, directions = np.zeros((len(times), corpora.settings.size), np.float32), []
    for first, second in pairs:
        difference = pole(second) - pole(first)
        total += difference
        directions.append(difference[0].copy())
    poles = list(_pairs([(words[a], words[b]) for a, b in pairs], np.array(directions)))

    found, axes, variance = [], units(total), _model_variance(corpora, totals, pairs)
    for row in rows:
        means, weights = measure.of(row)
        for at, group in enumerate(corpora.groups):
            own = (measure.groups == at) & (weights > 0)
            figures = placed(means[own], weights[own], times[:, own], axes, variance)
            score, low, high = figures or (None, None, None)
            name = group.name if is_divided else None
            found.append(Placement(words[row], name, int(counts[at, row]), score, low, high))
    if rare := [own for own in found if own.score is None]:
        places = (f"{own.word} ({own.group})" if own.group else own.word for own in rare)
        log.warning(
            f"{len(rare):,} score(s) are missing, as fewer than {MIN_DOCUMENTS} documents or "
            f"blocks have the word: {examples(places)}."
        )
    return Axis(found, poles, list(corpora.groups))


def find_axis(
    corpus: Given,
    files: AxisFiles,
    options: AxisSettings,
    settings: TrainSettings,
    listener: Listener,
) -> tuple[Axis, Failures]:
    """Place the words of `options`. Return any failure of `-plot` too, to be raised."""
    if not options.words:
        raise SettingError("-words names no word.")

    def place() -> Axis:
        with read_corpora({"-train": corpus}, files, settings, listener) as corpora:
            return _axis(corpora, options, bool(files.by))

    return with_figure(place, files.plot, lambda axes, found: found.draw(axes))
