"""The settings that decide which n-grams a word has, and how they are hashed."""

from typing import NamedTuple

from fw2v.settings.models import TrainSettings

FLORET_SEED = 2166136261  # the seed of floret's MurmurHash3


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

    def as_settings(self) -> dict[str, object]:
        """Return the settings that describe this scheme, by name."""
        settings: dict[str, object] = {"minn": self.minn, "maxn": self.maxn, "bucket": self.bucket}
        if self.floret_hashes:
            settings["hash"] = "floret"
            settings["hash_count"] = self.floret_hashes
        return settings
