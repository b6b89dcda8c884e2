"""Porter's (1980) stemmer, from the Snowball project's library."""

import functools
import re
import threading
from collections.abc import Iterable

import snowballstemmer

_STEMMER, _LOCK = snowballstemmer.stemmer("porter"), threading.Lock()  # it holds its word

_LATER_ENDING = re.compile(".*[aeiouy][^aeiou].*(logi|bli)")


@functools.lru_cache(1 << 17)
def _stem(word: str) -> str:
    if len(word) < 3:
        return word
    with _LOCK:
        stem = _STEMMER.stemWord(word)
        # Porter's own later versions, which gensim follows, have two more rules.
        if not (ending := _LATER_ENDING.fullmatch(stem)):
            return stem
        return stem[:-1] if ending[1] == "logi" else _STEMMER.stemWord(f"{stem[:-1]}e")


class PorterStemmer:
    def stem(self, w: str) -> str:
        return _stem(w.lower())

    def stem_sentence(self, txt: str) -> str:
        return " ".join(map(self.stem, txt.split()))

    def stem_documents(self, docs: Iterable[str]) -> list[str]:
        return list(map(self.stem_sentence, docs))
