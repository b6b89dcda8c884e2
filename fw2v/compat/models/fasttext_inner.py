"""gensim's functions for the n-grams of one word."""

import functools

import numpy as np

from fw2v.subwords.hashing import FNV_BASIS, FNV_PRIME, Spellings, hashes_of
from fw2v.subwords.scheme import Scheme


def compute_ngrams(word: str, min_n: int, max_n: int) -> list[str]:
    """Return the n-grams of `word` between its brackets, the shortest first."""
    text = f"<{word}>"
    return [text[at : at + n] for n in range(min_n, max_n + 1) for at in range(len(text) - n + 1)]


def compute_ngrams_bytes(word: str, min_n: int, max_n: int) -> list[bytes]:
    """Return the n-grams that fastText hashes, in its order. A lone bracket is none."""
    text = f"<{word}>"
    return [
        text[at : at + n].encode()
        for at in range(len(text))
        for n in range(max(min_n, 1), min(max_n, len(text) - at) + 1)
        if n > 1 or 0 < at < len(text) - 1
    ]


def ft_hash_bytes(bytez: bytes) -> int:
    """Return fastText's FNV-1a hash, which takes each byte with its sign."""
    signed = np.frombuffer(bytez, np.int8).tolist()
    return functools.reduce(lambda h, byte: (h ^ byte) * FNV_PRIME & 0xFFFFFFFF, signed, FNV_BASIS)


def spellings_of(words: list[str]) -> Spellings:
    """Return `words` to be hashed as gensim does, for which even </s> has n-grams."""
    return Spellings.of(words)._replace(end_is_word=True)


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    hashes = hashes_of(spellings_of([word]), Scheme(max(minn, 1), maxn, num_buckets, 0)).values
    return (hashes % np.uint32(num_buckets)).tolist()
