"""`FastText`, and Facebook's files."""

import os
from collections.abc import Sequence
from typing import Any

from fw2v import io
from fw2v.compat.arguments import only
from fw2v.compat.keyed import Key
from fw2v.compat.models.keyedvectors import UTF8, FastTextKeyedVectors, FilePath
from fw2v.compat.models.word2vec import Sentences, TrimRule, Word2Vec
from fw2v.compat.sentences import MAX_WORDS_IN_BATCH

__all__ = [
    "FastText",
    "FastTextKeyedVectors",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]


class FastText(Word2Vec):
    wv: FastTextKeyedVectors

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: FilePath | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule | None = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Sequence[Any] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        skip = ("skip", "self", "__class__", "word_ngrams", "min_n", "max_n", "bucket")
        shared = {name: value for name, value in locals().items() if name not in skip}
        only(word_ngrams=(word_ngrams, 1))
        self.wv, self.word_ngrams = FastTextKeyedVectors(int(vector_size), min_n, max_n, bucket), 1
        super().__init__(**shared)

    def _new_vectors(self) -> FastTextKeyedVectors:
        return self.wv

    def _flags(self) -> dict[str, Any]:
        wv = self.wv
        ngrams = {"minn": wv.min_n, "maxn": wv.max_n, "bucket": wv.bucket} if wv.bucket else {}
        held = wv.subwords.scheme.as_settings() if wv.subwords else {}
        return super()._flags() | {"maxn": 0} | ngrams | held

    def _grow(self, keys: list[Key], update: bool) -> None:
        """Add the new words, each initialized from its n-grams."""
        known, self.wv.subwords = len(self.wv), self.wv.subwords if update else None
        super()._grow(keys, update)
        if self.wv.subwords:
            self.wv.vectors[known:] += self.wv.subwords.compose(list(map(str, keys[known:])))


def load_facebook_vectors(path: FilePath, encoding: str = "utf-8") -> FastTextKeyedVectors:
    only(encoding=(encoding, *UTF8))
    return FastTextKeyedVectors.of(io.read_vectors(os.fspath(path)), mapped=False)


def load_facebook_model(path: FilePath, encoding: str = "utf-8") -> FastText:
    only(encoding=(encoding, *UTF8))
    return FastText.load(path)


def save_facebook_model(
    model: FastText,
    path: FilePath,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    only(
        encoding=(encoding, *UTF8),
        lr_update_rate=(lr_update_rate, 100),
        word_ngrams=(word_ngrams, 1),
    )
    io.export(os.fspath(path), model.stored(), "fasttext")
