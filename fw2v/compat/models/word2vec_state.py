"""The half of `Word2Vec` that holds its settings, its vocabulary and its matrices."""

import contextlib
import functools
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fw2v.compat.continuing import grown
from fw2v.compat.files import FilePath, existing
from fw2v.compat.keyed import Key
from fw2v.compat.keys import KeyedCorpus, pruned_counts, spool_file, spool_sentences
from fw2v.compat.models.keyedvectors import KeyedVectors
from fw2v.compat.vocabulary import TrimRule, keep_vocab_item, least_count
from fw2v.errors import Fw2vError
from fw2v.formats.gensim import SHARED_FLAGS
from fw2v.formats.model import ModelRecord
from fw2v.progress import log
from fw2v.settings.models import MAX_WINDOW, TrainSettings
from fw2v.sgd.huffman import Paths
from fw2v.tokens.spool import Spool
from fw2v.types import Floats

Sentences = Iterable[Iterable[Key]]

FLAGS = {  # by attribute
    "vector_size": "size",
    "alpha": "alpha",
    **SHARED_FLAGS,
    "shrink_windows": "shrink_window",
    "seed": "seed",
}
_MATRICES = {"outputs": "syn1neg", "tree": "syn1"}


class Word2VecState:
    wv: KeyedVectors
    syn1neg: Floats
    syn1: Floats
    raw_vocab: dict[Key, int]
    vector_size: int
    alpha: float
    min_alpha: float
    window: int
    shrink_windows: bool
    sg: int
    hs: int
    negative: int
    ns_exponent: float
    sample: float
    min_count: int
    max_vocab_size: int | None
    max_final_vocab: int | None
    sorted_vocab: int
    seed: int | None
    workers: int
    _origin: ModelRecord  # what a file held beside the vectors
    _tree: dict[str, list[int]] | None = None  # the paths of gensim's, until the vocabulary changes

    def _paths(self) -> Paths | None:
        """Return the paths that `syn1` was trained on, or None if they are fw2v's own."""
        if not (self.hs and self._tree):
            return None
        lengths, turns = self._tree["lengths"], self._tree["turns"]
        if not (paths := Paths.checked(lengths, turns, self.wv.expandos["count"])):
            raise Fw2vError(
                "The tree that gensim saved does not fit the vocabulary. For a new one, call "
                "build_vocab(corpus, update=True)."
            )
        return paths

    def _flags(self) -> dict[str, Any]:
        sample = self.sample or 0
        if sample >= 1:  # a count, above which words are subsampled
            tokens = int(np.sum(self.wv.expandos.get("count", 0)))
            sample = min(1, int(sample * (3 + 5**0.5) / 2) / max(tokens, 1))
        return {flag: getattr(self, name) for name, flag in FLAGS.items()} | {
            "cbow": not self.sg,
            # No sentence of gensim's is longer, so a wider window means all of it, at any draw.
            "window": min(self.window, MAX_WINDOW),
            "shrink_window": bool(self.shrink_windows) and self.window <= MAX_WINDOW,
            "sample": sample,
            "min_count": max(int(self.min_count or 0), 0),
            "alpha": max(self.alpha, self.min_alpha),  # as gensim never goes below the last rate
            "min_alpha": self.min_alpha,
            "seed": secrets.randbits(32) if self.seed is None else self.seed,
            "threads": self.workers if self.workers > 0 else None,
            "score_shift": 0 if self.hs else self._origin.settings.get("score-shift", 0),
        }

    def _settings(self) -> TrainSettings:
        return TrainSettings(**self._flags())

    def _matrices(self) -> dict[str, Floats]:
        """Return the matrices by name, for the keys that `wv` now has. A new key gets zeros."""
        held = {name: getattr(self, own) for name, own in _MATRICES.items() if hasattr(self, own)}
        if (rows := self.wv.surviving_rows()) is not None:
            kept = (name for name, matrix in held.items() if len(matrix) > len(rows))
            held |= {name: held[name][rows] * (name != "tree") for name in list(kept)}
        for name, matrix in held.items():
            if (missing := len(self.wv.vectors) - len(matrix)) > 0:
                held[name] = np.pad(matrix, ((0, missing), (0, 0)))
        return {"inputs": self.wv.vectors, **held}

    def _inputs(self) -> Floats:
        """Return the vectors that go with `syn1neg`. Those of `wv` may be centred or summed."""
        trained = self._origin.matrices.get("inputs", self.wv.vectors[:0])
        return (
            np.vstack([trained, self.wv.vectors[len(trained) :]])
            if len(trained)
            else self.wv.vectors
        )

    def _restore_inputs(self) -> None:
        """Undo `-center 1` and `-add-context 1`, which gensim lacks, before the vectors change."""
        if self._origin.matrices:
            log.warning("The vectors lose their -center 1 or -add-context 1, to be trained on.")
            self.wv.vectors, self.wv.norms = self._inputs(), None
            self._origin = replace(self._origin, matrices={}, centre=None)
            if self.wv.subwords:
                self.wv.subwords.centre = None

    def _adopt(self, matrices: Mapping[str, Floats]) -> None:
        self.wv.vectors, self.wv.norms = matrices["inputs"], None
        for name in matrices.keys() & _MATRICES.keys():
            setattr(self, _MATRICES[name], matrices[name])

    @contextlib.contextmanager
    def _reading(self, sentences: Sentences | None, path: FilePath | None) -> Iterator[KeyedCorpus]:
        if (sentences is None) == (path is None) or isinstance(sentences, str):
            raise TypeError("Give either lists of tokens, or a path as corpus_file.")
        with Spool() as spool:
            if path is None:
                yield spool_sentences(sentences if sentences is not None else (), spool)
            else:
                yield spool_file(existing(path), spool, self._settings())

    def _scan(self, corpus: KeyedCorpus, rule: TrimRule | None) -> tuple[int, int]:
        if self.max_vocab_size and len(corpus.keys) > self.max_vocab_size:
            keeps = functools.partial(keep_vocab_item, trim_rule=rule)
            self.raw_vocab = pruned_counts(corpus, self.max_vocab_size, keeps)
        else:
            self.raw_vocab = dict(zip(corpus.keys, corpus.counts.tolist(), strict=True))
        return int(corpus.counts.sum()), corpus.sentences

    def _build(self, corpus: KeyedCorpus, rule: TrimRule | None, update: bool, keep: bool) -> None:
        totals = self._scan(corpus, rule)
        self.prepare_vocab(update, keep, rule)
        self.corpus_total_words, self.corpus_count = totals

    def scan_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: FilePath | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Fill `raw_vocab`, and return the numbers of tokens and of sentences."""
        with self._reading(corpus_iterable, corpus_file) as corpus:
            return self._scan(corpus, trim_rule)

    def build_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: FilePath | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
    ) -> None:
        self.min_count, self.sample = min_count or self.min_count, sample or self.sample
        with self._reading(corpus_iterable, corpus_file) as corpus:
            self._build(corpus, trim_rule, update, keep_raw_vocab)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Key, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        self.raw_vocab = dict(word_freq)
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)
        self.corpus_count, self.corpus_total_words = corpus_count or 0, sum(word_freq.values())

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the vocabulary from `raw_vocab`, give it rows, and return how much was kept."""
        if update and not len(self.wv):
            raise RuntimeError("There is no vocabulary to update. Build one first.")
        found, least = self.raw_vocab, min_count or self.min_count or 0
        least = self.effective_min_count = least_count(found, least, self.max_final_vocab)
        counts = {key: self.wv.get_vecattr(key, "count") for key in self.wv.index_to_key if update}
        kept = {
            key: count
            for key, count in found.items()
            if key in counts or keep_vocab_item(key, count, least, trim_rule)
        }
        if not dry_run:
            self._restore_inputs()
            self.min_count, self.sample = min_count or self.min_count, sample or self.sample
            counts |= {key: counts.get(key, 0) + count for key, count in kept.items()}
            keys, numbers = list(counts), np.array(list(counts.values()), np.int64)
            if self.sorted_vocab and not update:
                order = np.argsort(numbers, kind="stable")[::-1]
                keys, numbers = [keys[at] for at in order], numbers[order]
            self.wv.expandos = self.wv.expandos if update else {}
            self._grow(keys, update)
            self.wv.expandos["count"], self.raw_vocab = numbers, found if keep_raw_vocab else {}
        sizes = {"num_retained_words": len(kept), "retain_total": sum(kept.values())}
        return sizes | {"drop_unique": len(found) - len(kept)}

    def prepare_weights(self, update: bool = False) -> None:
        """Make sure that every word has its rows, which `prepare_vocab` has already given it."""
        self._adopt(self._matrices())

    def reset_from(self, other_model: "Word2VecState") -> None:
        """Take the vocabulary of another model, with untrained vectors."""
        other, self._origin = other_model.wv, ModelRecord()
        self.wv.expandos = {name: values.copy() for name, values in other.expandos.items()}
        self._grow(list(other.index_to_key), False)
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return the bytes that the parts of a model need, as gensim reckons them."""
        words = vocab_size or len(self.wv)
        matrices = ["vectors", *["syn1"] * bool(self.hs), *["syn1neg"] * bool(self.negative)]
        report = (report or {}) | {"vocab": words * (700 if self.hs else 500)}
        report |= dict.fromkeys(matrices, 4 * words * self.vector_size)
        return report | {"total": sum(report.values())}

    @property
    def cum_table(self) -> Any:
        """The cumulative distribution of the noise, scaled to the largest 32-bit integer."""
        totals = np.cumsum(self.wv.expandos["count"] ** float(self.ns_exponent))
        return np.rint(totals / totals[-1] * (2**31 - 1)).astype(np.uint32)

    def _grow(self, keys: list[Key], update: bool) -> None:
        self._tree = None
        matrices = grown(self._matrices() if update else {}, len(keys), self._settings())
        self.wv._hold(keys, matrices["inputs"])
        self._adopt(matrices)
