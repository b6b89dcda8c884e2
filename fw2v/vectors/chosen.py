"""The words that `-words` names."""

from collections.abc import Iterator, Sequence

from fw2v.progress import log
from fw2v.system.streams import decode_argument
from fw2v.vectors.word_vectors import WordVectors


def _each_word(vectors: WordVectors, given: Sequence[str]) -> Iterator[str]:
    for text in map(decode_argument, given):
        whole = text in vectors or ("," not in text and vectors.find(text) is not None)
        for word in [text] if whole else filter(None, text.replace(",", " ").split(" ")):
            if vectors.is_composed(word):
                log.info(f"{word} is not in the vocabulary, and was composed from its n-grams.")
            yield word if vectors.is_composed(word) else vectors.words[vectors.row(word)]


def chosen_words(vectors: WordVectors, given: Sequence[str]) -> list[str]:
    """Return the distinct vocabulary words in `given`, split at commas and spaces."""
    return list(dict.fromkeys(_each_word(vectors, given)))
