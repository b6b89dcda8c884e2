"""How well cosines agree with people's ratings of word pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.pairs import RatedPair
from fw2v.settings.analysis import SimilaritySettings
from fw2v.vectors import WordVectors


@dataclass(frozen=True)
class SimilarityResult:
    spearman: float
    pearson: float
    answered: int  # pairs whose words both have vectors
    total: int


def evaluate_similarity(
    vectors: WordVectors, pairs: Sequence[RatedPair], settings: SimilaritySettings
) -> SimilarityResult:
    """As gensim's evaluate_word_pairs: case is ignored, and a word's first row is its vector."""
    from scipy import stats

    words = vectors.words[: settings.restrict or None]
    row_of = {word.upper(): row for row, word in reversed(list(enumerate(words)))}
    known = [
        pair for pair in pairs if pair.first.upper() in row_of and pair.second.upper() in row_of
    ]
    if len(known) < 2:
        raise Fw2vError(
            f"Only {len(known)} of the {len(pairs):,} pairs has both words among the "
            f"{len(words):,} words of the vectors, and a correlation needs two."
        )
    firsts = vectors.unit_vectors([row_of[pair.first.upper()] for pair in known])
    seconds = vectors.unit_vectors([row_of[pair.second.upper()] for pair in known])
    cosines, scores = (firsts * seconds).sum(axis=1, dtype=float), [pair.score for pair in known]
    for name, values in (("cosines", cosines), ("scores", scores)):
        if np.ptp(values) == 0:
            raise Fw2vError(f"The {name} of all {len(known):,} pairs are equal, so none correlate.")
    spearman, pearson = (float(f(scores, cosines)[0]) for f in (stats.spearmanr, stats.pearsonr))
    return SimilarityResult(spearman, pearson, len(known), len(pairs))
