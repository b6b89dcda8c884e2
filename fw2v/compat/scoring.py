"""Scoring vectors on analogies and on rated pairs, with results in gensim's form."""

from collections.abc import Sequence
from typing import Any

from fw2v import api
from fw2v.compat.files import FilePath, existing
from fw2v.evaluation.similarity import scores_and_cosines
from fw2v.formats.pairs import read_pairs
from fw2v.settings.analysis import SimilaritySettings
from fw2v.vectors.word_vectors import WordVectors

# These are the values of -method, by the name of the matching method of gensim's.
ANALOGY_METHODS = {"most_similar": "add", "most_similar_cosmul": "mul"}


def _section(name: str, outcomes: Sequence[Any]) -> dict[str, Any]:
    return {
        "section": name,
        "correct": [words for words, is_right in outcomes if is_right],
        "incorrect": [words for words, is_right in outcomes if not is_right],
    }


def score_analogies(
    vectors: WordVectors, path: FilePath, restrict: int, method: str
) -> tuple[float, list[dict[str, Any]]]:
    """Return the accuracy, and the outcomes of each section followed by those of all.

    :param vectors: The vectors to score.
    :param path: The file of questions.
    :param restrict: Use only this many first words; 0 uses all.
    :param method: A value of -method.
    """
    flags: dict[str, Any] = {"restrict": restrict, "method": method}
    result = api.evaluate_analogies(vectors, existing(path), **flags)
    sections = [
        _section(section.name, outcomes)
        for section, outcomes in zip(result.sections, result.outcomes, strict=True)
    ]
    all_outcomes = [outcome for outcomes in result.outcomes for outcome in outcomes]
    return result.accuracy, [*sections, _section("Total accuracy", all_outcomes)]


def score_pairs(vectors: WordVectors, path: FilePath, restrict: int) -> tuple[Any, Any, float]:
    """Return SciPy's Pearson and Spearman results, and the percentage of pairs left out.

    :param vectors: The vectors to score.
    :param path: The file of rated pairs.
    :param restrict: Use only this many first words; 0 uses all.
    """
    from scipy import stats

    pairs = read_pairs(existing(path))
    scores, cosines = scores_and_cosines(vectors, pairs, SimilaritySettings(restrict=restrict))
    left_out = 100 * (1 - len(scores) / len(pairs))
    return stats.pearsonr(scores, cosines), stats.spearmanr(scores, cosines), left_out
