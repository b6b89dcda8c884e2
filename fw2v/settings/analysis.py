"""The settings of scores and maps."""

from dataclasses import dataclass
from typing import Any

from fw2v.settings.rules import MAX_COUNT, NAME, WORDS, Declared, choice, optional, setting, whole

MAX_MAPPED = 2_000


def _restrict(default: int) -> Any:
    description = "Use only the first N words of the vectors; 0 uses them all."
    return setting(default, whole(0, MAX_COUNT), description)


@dataclass(frozen=True, kw_only=True)
class AnalogySettings(Declared):
    """How analogy questions are answered."""

    restrict: int = _restrict(30_000)
    protocol: str = setting(
        "gensim",
        choice("gensim", "word2vec"),
        "Count as gensim's evaluate_word_analogies does, or as C's compute-accuracy.",
    )
    method: str = setting(
        "add", choice("add", "mul"), "Combine the three similarities by sum or by product."
    )


@dataclass(frozen=True, kw_only=True)
class SimilaritySettings(Declared):
    """How rated pairs are scored."""

    restrict: int = _restrict(300_000)
    column: str | None = setting(
        None, optional(NAME, "auto"), "The heading, or the number from 1, of the scores' column."
    )


@dataclass(frozen=True, kw_only=True)
class MapSettings(Declared):
    """What a map shows."""

    words: tuple[str, ...] = setting((), WORDS, "Words to draw, each with its neighbours.")
    top: int | None = setting(
        None,
        optional(whole(0, MAX_MAPPED), "auto"),
        "Neighbours for each of -words; without those, how many frequent words to draw.",
        "10, or 150",
    )
    method: str = setting("tsne", choice("tsne", "pca"), "How the vectors are flattened.")
    seed: int = setting(1, whole(0, 2**32 - 1), "Another seed gives another t-SNE layout.")
