"""`FastText`, and Facebook's files."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fw2v import io
from fw2v.compat.absent import missing_attribute
from fw2v.compat.arguments import only
from fw2v.compat.continuing import Continuation
from fw2v.compat.files import FilePath, decoding, existing
from fw2v.compat.keyed import Key
from fw2v.compat.models.fasttext_inner import (
    compute_ngrams,
    compute_ngrams_bytes,
    ft_hash_bytes,
    ft_ngram_hashes,
)
from fw2v.compat.models.keyedvectors import UTF8
from fw2v.compat.models.subword_vectors import FastTextKeyedVectors
from fw2v.compat.models.word2vec import Word2Vec
from fw2v.compat.models.word2vec_state import Sentences
from fw2v.compat.sentences import MAX_WORDS_IN_BATCH
from fw2v.compat.vocabulary import TrimRule
from fw2v.errors import Fw2vError
from fw2v.formats.model import Stored

__all__ = [
    "FastText",
    "FastTextKeyedVectors",
    "compute_ngrams",
    "compute_ngrams_bytes",
    "ft_hash_bytes",
    "ft_ngram_hashes",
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
        self.wv.adjust_vectors()
        known, self.wv.subwords = len(self.wv), self.wv.subwords if update else None
        super()._grow(keys, update)
        if self.wv.subwords:
            self.wv.vectors[known:] += self.wv.subwords.compose(list(map(str, keys[known:])))

    def _run(self, run: Continuation, epochs: int) -> None:
        wv, trainer = self.wv, run[1]
        wv.adjust_vectors()
        locks = [
            np.ravel(x).astype(float) for x in (wv.vectors_vocab_lockf, wv.vectors_ngrams_lockf)
        ]
        if not wv.bucket or all((own == 1).all() for own in locks):
            return super()._run(run, epochs)
        trainer.set_row_multipliers(*locks)
        # The engine moves a word's row along with its n-grams, so a locked one is put back.
        locked = np.flatnonzero(np.resize(locks[0], len(wv)) == 0)
        before = wv.vectors_vocab[locked]
        super()._run(run, epochs)
        wv.vectors_vocab[locked] = before
        wv.adjust_vectors()

    def _lockf(self) -> Any:
        has_own = not self.wv.bucket and (np.asarray(self.wv.vectors_vocab_lockf) != 1).any()
        return self.wv.vectors_vocab_lockf if has_own else super()._lockf()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return the bytes that gensim would need. fw2v holds only the n-grams that are in use."""
        report = super().estimate_memory(vocab_size, report)
        report["syn0_vocab"] = report.pop("vectors")
        if self.wv.bucket:
            report["syn0_ngrams"] = 4 * self.wv.bucket * self.vector_size
            report["buckets_word"] = 64 + sum(100 + 4 * len(own) for own in self.wv.buckets_word)
        return report | {"total": sum(report.values()) - report["total"]}


Word2Vec.kind_with_subwords = FastText


def _read_facebook(path: FilePath, encoding: str) -> Stored:
    with decoding(path, encoding, "backslashreplace") as decode:
        return io.read_vectors(existing(path), decode=decode)


class _ClassifierError(Fw2vError, NotImplementedError):
    pass


def load_facebook_vectors(path: FilePath, encoding: str = "utf-8") -> FastTextKeyedVectors:
    return FastTextKeyedVectors.of(_read_facebook(path, encoding), mapped=False)


def load_facebook_model(path: FilePath, encoding: str = "utf-8") -> FastText:
    if (stored := _read_facebook(path, encoding)).record.classifier:
        raise _ClassifierError(
            f"{path} is a classifier. Open it with fw2v.compat.fasttext.load_model, or take its "
            "vectors with load_facebook_vectors."
        )
    return FastText.of(stored, path, mapped=False)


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
    io.export(os.fspath(path), model.wv.with_word_rows(model.stored()), "fasttext")


__getattr__ = missing_attribute(__name__)
