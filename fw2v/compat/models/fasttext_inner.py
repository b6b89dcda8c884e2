"""gensim's functions for the n-grams of one word."""

from typing import TYPE_CHECKING

import numpy as np

from fw2v.subwords.scheme import FNV_BASIS, FNV_PRIME, Scheme

if TYPE_CHECKING:
    from fw2v.subwords.hashing import Spellings  # Numba is slow to import.


def compute_ngrams(word: str, min_n: int, max_n: int) -> list[str]:
    """Return the n-grams of a word between the brackets < and >, the shortest first.

    :param word: The word, without brackets.
    :param min_n: The number of characters in the shortest n-gram.
    :param max_n: That in the longest.
    """
    text = f"<{word}>"
    return [text[at : at + n] for n in range(min_n, max_n + 1) for at in range(len(text) - n + 1)]


def compute_ngrams_bytes(word: str, min_n: int, max_n: int) -> list[bytes]:
    """Return the n-grams that fastText hashes, in its order. A lone bracket is not one.

    :param word: The word, without brackets.
    :param min_n: The number of characters in the shortest n-gram.
    :param max_n: That in the longest.
    """
    text = f"<{word}>"
    ngrams = []
    for start in range(len(text)):
        for length in range(max(min_n, 1), min(max_n, len(text) - start) + 1):
            is_lone_bracket = length == 1 and start in (0, len(text) - 1)
            if not is_lone_bracket:
                ngrams.append(text[start : start + length].encode())
    return ngrams


def ft_hash_bytes(bytez: bytes) -> int:
    """Return fastText's FNV-1a hash, which takes each byte with its sign.

    :param bytez: The bytes to hash.
    """
    hashed = FNV_BASIS
    for byte in np.frombuffer(bytez, np.int8).tolist():
        hashed = ((hashed ^ byte) * FNV_PRIME) & 0xFFFFFFFF
    return hashed


def spellings_of(words: list[str]) -> "Spellings":
    """Return words to be hashed as gensim does, for which even </s> has n-grams.

    :param words: The words.
    """
    from fw2v.subwords.hashing import Spellings

    return Spellings.of(words)._replace(end_is_word=True)


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """Return the bucket of each of a word's n-grams.

    :param word: The word, without brackets.
    :param minn: The number of characters in the shortest n-gram.
    :param maxn: That in the longest.
    :param num_buckets: The number of buckets.
    """
    from fw2v.subwords.hashing import hashes_of

    scheme = Scheme(minn=max(minn, 1), maxn=maxn, bucket=num_buckets, floret_hashes=0)
    hashes = hashes_of(spellings_of([word]), scheme).values
    return (hashes % np.uint32(num_buckets)).tolist()
