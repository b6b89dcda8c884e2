"""The settings that decide which n-grams a word has, and how they are hashed."""

from typing import NamedTuple

from fw2v.settings.models import TrainSettings

FLORET_SEED = 2166136261


class Scheme(NamedTuple):
    minn: int
    maxn: int
    bucket: int
    floret_hashes: int  # 0 for fastText's one hash, under which a word also has a word row

    @classmethod
    def of(cls, settings: TrainSettings) -> "Scheme":
        hashes = settings.hash_count if settings.hash == "floret" else 0
        return cls(max(settings.minn, 1), settings.maxn, settings.bucket, hashes)

    def as_settings(self) -> dict[str, object]:
        common: dict[str, object] = {"minn": self.minn, "maxn": self.maxn, "bucket": self.bucket}
        floret = {"hash": "floret", "hash_count": self.floret_hashes}
        return common | floret if self.floret_hashes else common
