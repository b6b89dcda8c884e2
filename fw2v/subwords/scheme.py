"""The settings that decide which n-grams a word has, and how they are hashed."""

from typing import NamedTuple

import numpy as np

from fw2v.errors import brief
from fw2v.settings.models import MAX_NGRAM, TrainSettings
from fw2v.types import Longs

# These are the constants of the 32-bit hash FNV-1a, which fastText uses.
FNV_BASIS = 2166136261
FNV_PRIME = 16777619
FLORET_SEED = 2166136261  # the seed of floret's MurmurHash3
_MAX_FLORET_HASHES = 4  # Each takes 32 of MurmurHash3's 128 bits.
_MAX_BUCKETS = 2**31 - 1  # Kernels number the rows with signed 32-bit integers.


def check_range(name: str, value: object, lowest: int, highest: int) -> None:
    """Raise ValueError unless a file's `value` is a whole number within these bounds."""
    # A bool or a float would make Numba compile each kernel again, for another type.
    if type(value) is not int or not lowest <= value <= highest:
        raise ValueError(
            f"its {name} is {brief(value)}, and must be a whole number "
            f"from {lowest:,} to {highest:,}"
        )


class Scheme(NamedTuple):
    """A way to cut words into n-grams, and to hash those into buckets."""

    minn: int  # the characters in the shortest n-gram
    maxn: int  # the characters in the longest
    bucket: int  # the number of buckets
    floret_hashes: int  # 0 for fastText's one hash, under which a word also has a word row

    @classmethod
    def of(cls, settings: TrainSettings) -> "Scheme":
        """Return the scheme that `settings` describe."""
        return cls(
            minn=max(settings.minn, 1),
            maxn=settings.maxn,
            bucket=settings.bucket,
            floret_hashes=settings.hash_count if settings.hash == "floret" else 0,
        )

    def check(self, rows: int, buckets: Longs | None, word_ngrams: int = 1) -> None:
        """Raise ValueError unless a file's scheme and table are safe, as kernels check no bounds.

        Every reader calls this as it opens a file. The message starts with "its".

        :param rows: The number of n-gram vectors that the file holds.
        :param buckets: The bucket of each of those, or None if row i belongs to bucket i.
        :param word_ngrams: The most words in a classifier's word n-gram.
        """
        check_range("minn", self.minn, lowest=1, highest=MAX_NGRAM)
        check_range("maxn", self.maxn, lowest=0, highest=MAX_NGRAM)
        check_range("hash count", self.floret_hashes, lowest=0, highest=_MAX_FLORET_HASHES)
        check_range("length of word n-grams", word_ngrams, lowest=1, highest=MAX_NGRAM)
        is_hashed = self.maxn > 0 or self.floret_hashes > 0 or word_ngrams > 1
        check_range("number of buckets", self.bucket, lowest=int(is_hashed), highest=_MAX_BUCKETS)
        if buckets is not None:
            self._check_buckets(buckets)
        expected = self.bucket if buckets is None else len(buckets)
        if rows != expected:
            raise ValueError(f"its n-grams have {rows:,} vectors for {expected:,} buckets")

    def _check_buckets(self, buckets: Longs) -> None:
        is_in_range = (buckets >= 0) & (buckets < self.bucket)
        if not is_in_range.all():
            stray = buckets[is_in_range.argmin()]
            raise ValueError(f"its n-grams name bucket {stray:,}, and there are {self.bucket:,}")
        if not np.all(buckets[1:] > buckets[:-1]):
            raise ValueError("its n-grams name a bucket twice, or out of order")

    def as_settings(self) -> dict[str, object]:
        """Return the settings that describe this scheme, by name."""
        settings: dict[str, object] = {"minn": self.minn, "maxn": self.maxn, "bucket": self.bucket}
        if self.floret_hashes:
            settings["hash"] = "floret"
            settings["hash_count"] = self.floret_hashes
        return settings
