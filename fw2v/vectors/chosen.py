"""The words that `-words` names."""

from collections.abc import Sequence

from fw2v.progress import log
from fw2v.system.streams import decode_argument
from fw2v.vectors.word_vectors import WordVectors


def _split(vectors: WordVectors, text: str) -> list[str]:
    """Split `text` at commas and spaces, unless the vectors know it as a whole."""
    if text in vectors or ("," not in text and vectors.find(text) is not None):
        return [text]
    return [word for word in text.replace(",", " ").split(" ") if word]


def _vocabulary_spelling(vectors: WordVectors, word: str) -> str:
    """Return `word` as the vocabulary spells it, or as it is if it is composed from n-grams."""
    if vectors.is_composed(word):
        log.info(f"{word} is not in the vocabulary, and was composed from its n-grams.")
        return word
    return vectors.words[vectors.row(word)]


def chosen_words(vectors: WordVectors, given: Sequence[str]) -> list[str]:
    """Return the distinct vocabulary words in the arguments `given`, split at commas and spaces."""
    words = [
        _vocabulary_spelling(vectors, word)
        for argument in given
        for word in _split(vectors, decode_argument(argument))
    ]
    return list(dict.fromkeys(words))
