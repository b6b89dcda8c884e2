"""The word similarity test: how well cosines agree with people's ratings of word pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.evaluation.lookup import Lookup
from fw2v.formats.pairs import RatedPair
from fw2v.progress import log
from fw2v.settings.analysis import SimilaritySettings
from fw2v.vectors.cosines import units
from fw2v.vectors.word_vectors import WordVectors


@dataclass(frozen=True)
class SimilarityResult:
    spearman: float
    pearson: float
    answered: int  # pairs whose words both have vectors
    total: int


def correlations(
    vectors: WordVectors, pairs: Sequence[RatedPair], settings: SimilaritySettings
) -> tuple[Any, Any, int]:
    """Return SciPy's Spearman and Pearson results, and the number of pairs answered.

    As in gensim's evaluate_word_pairs, case is ignored, and a word's first row is its vector.
    """
    from scipy import stats

    lookup = Lookup(vectors.words, settings.restrict)
    if settings.compose and vectors.record.subwords is None:
        log.warning("These vectors have no subwords, so -compose 1 changes nothing.")

    def resolve(word: str) -> str | None:
        if (row := lookup.row(word)) >= 0:
            return vectors.words[row]
        is_composed = settings.compose and vectors.record.subwords and vectors.has_vector(word)
        return word if is_composed else None

    found = [(list(map(resolve, pair[:2])), pair) for pair in pairs]
    plain = [(words, pair.score) for words, pair in found if lookup.rows(pair[:2])]
    known = [(w, pair.score) for w, pair in found if None not in w] if settings.compose else plain
    if len(known) < 2:
        raise Fw2vError(
            f"Only {len(known)} of the {len(pairs):,} pairs has both words among the "
            f"{len(lookup):,} words of the vectors, and a correlation needs two."
            + lookup.describe_missing()
        )
    if len(known) > len(plain):
        log.info(f"{len(known) - len(plain):,} pair(s) have a word that was composed from n-grams.")
    else:
        lookup.warn_of_mismatches("pairs")
    firsts, seconds = (units(vectors[[str(words[k]) for words, _ in known]]) for k in (0, 1))
    cosines, scores = (firsts * seconds).sum(axis=1, dtype=float), [score for _, score in known]
    for name, values in (("cosines", cosines), ("scores", scores)):
        if np.ptp(values) == 0:
            raise Fw2vError(f"The {name} of all {len(known):,} pairs are equal, so none correlate.")
    return stats.spearmanr(scores, cosines), stats.pearsonr(scores, cosines), len(known)


def evaluate_similarity(
    vectors: WordVectors, pairs: Sequence[RatedPair], settings: SimilaritySettings
) -> SimilarityResult:
    spearman, pearson, answered = correlations(vectors, pairs, settings)
    return SimilarityResult(float(spearman[0]), float(pearson[0]), answered, len(pairs))
