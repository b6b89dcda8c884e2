"""Porter's (1980) stemmer, from the Snowball project's library."""

import functools
import threading
from collections.abc import Iterable

import snowballstemmer

_STEMMER, _LOCK = snowballstemmer.stemmer("porter"), threading.Lock()  # it holds its word


@functools.lru_cache(1 << 17)
def _stem(word: str) -> str:
    if len(word) < 3:
        return word
    with _LOCK:
        return _STEMMER.stemWord(word)


class PorterStemmer:
    def stem(self, w: str) -> str:
        return _stem(w.lower())

    def stem_sentence(self, txt: str) -> str:
        return " ".join(map(self.stem, txt.split()))

    def stem_documents(self, docs: Iterable[str]) -> list[str]:
        return list(map(self.stem_sentence, docs))
