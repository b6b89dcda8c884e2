"""`Word2Vec`: gensim's arguments and attributes, as fw2v's settings and matrices."""

import contextlib
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from typing_extensions import Self

from fw2v import io
from fw2v.compat.arguments import only
from fw2v.compat.keyed import Key
from fw2v.compat.models.keyedvectors import FilePath, KeyedVectors
from fw2v.compat.sentences import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences, Text8Corpus
from fw2v.errors import Fw2vError
from fw2v.formats.model import Model, Stored
from fw2v.progress import log
from fw2v.runs.continuing import Continuation, continuation, grown
from fw2v.settings.models import TrainSettings
from fw2v.settings.rules import by_flag
from fw2v.text.keys import KeyedCorpus, spool_file, spool_sentences
from fw2v.text.spool import Spool
from fw2v.types import Floats
from fw2v.vectors.cosines import best_rows
from fw2v.vectors.prediction import Contexts, Predictor, softmax

__all__ = ["LineSentence", "PathLineSentences", "Text8Corpus", "Word2Vec"]

Sentences = Iterable[Iterable[Key]]
TrimRule = Callable[[Key, int, int], int | None]

_DISCARD, _KEEP = 1, 2  # what a trim rule may answer
_FLAGS = {  # by attribute
    "vector_size": "size",
    "alpha": "alpha",
    "window": "window",
    "min_count": "min_count",
    "sample": "sample",
    "negative": "negative",
    "hs": "hs",
    "ns_exponent": "ns_exponent",
    "epochs": "iter",
    "shrink_windows": "shrink_window",
    "seed": "seed",
}
_SAVED = (
    *_FLAGS,
    *("sg", "min_alpha", "workers", "max_final_vocab", "sorted_vocab", "comment", "compute_loss"),
    *("corpus_count", "corpus_total_words", "train_count", "total_train_time"),
    "running_training_loss",
)
_MATRICES = {"outputs": "syn1neg", "tree": "syn1"}


class Word2Vec:
    syn1neg: Floats
    syn1: Floats

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: FilePath | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
        comment: Any = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        only(cbow_mean=(cbow_mean, 1, cbow_mean if sg else 1), null_word=(null_word, 0))
        self.vector_size = self.layer1_size = int(vector_size)
        self.alpha, self.min_alpha, self.epochs = float(alpha), float(min_alpha), epochs
        self.window, self.shrink_windows = int(window), bool(shrink_windows)
        self.sg, self.hs, self.negative, self.cbow_mean = int(sg), int(hs), int(negative), cbow_mean
        self.min_count, self.max_final_vocab = min_count, max_final_vocab
        self.sample, self.ns_exponent, self.sorted_vocab = sample, ns_exponent, sorted_vocab
        self.seed, self.workers, self.comment = seed, int(workers), comment
        self.max_vocab_size, self.batch_words, self.hashfxn = max_vocab_size, batch_words, hashfxn
        self.compute_loss, self.running_training_loss = bool(compute_loss), 0.0
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.total_train_time, self.min_alpha_yet_reached = 0.0, self.alpha
        self.wv, self._origin = self._new_vectors(), Model()
        if sentences is not None or corpus_file is not None:
            self._settings()
            with self._reading(sentences, corpus_file) as corpus:
                self._build(corpus, trim_rule, False, False)
                self._train(corpus, callbacks)
        elif callbacks or trim_rule:
            log.warning("Without a corpus, give callbacks to train and trim_rule to build_vocab.")

    def _new_vectors(self) -> KeyedVectors:
        return KeyedVectors(self.vector_size)

    def __repr__(self) -> str:
        facts = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{facts}>"

    def _flags(self) -> dict[str, Any]:
        sample = self.sample or 0
        if sample >= 1:  # a count, above which words are subsampled
            tokens = int(np.sum(self.wv.expandos.get("count", 0)))
            sample = min(1, int(sample * (3 + 5**0.5) / 2) / max(tokens, 1))
        return {flag: getattr(self, name) for name, flag in _FLAGS.items()} | {
            "cbow": not self.sg,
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
        """Return the matrices by name. A key that was added to `wv` alone gets rows of zeros."""
        held = {name: getattr(self, own) for name, own in _MATRICES.items() if hasattr(self, own)}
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
                yield spool_file(os.fspath(path), spool, self._settings())

    def _build(self, corpus: KeyedCorpus, rule: TrimRule | None, update: bool, keep: bool) -> None:
        found = dict(zip(corpus.keys, corpus.counts.tolist(), strict=True))
        self.build_vocab_from_freq(found, keep, corpus.sentences, rule, update)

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
        self._restore_inputs()
        if update and not len(self.wv):
            raise RuntimeError("There is no vocabulary to update. Build one first.")
        least = self.min_count or 0
        if self.max_final_vocab is not None and self.max_final_vocab < len(word_freq):
            least = max(least, 1 + sorted(word_freq.values(), reverse=True)[self.max_final_vocab])
        counts = {key: self.wv.get_vecattr(key, "count") for key in self.wv.index_to_key if update}
        for key, count in word_freq.items():
            verdict = trim_rule and trim_rule(key, count, least)
            if key in counts or verdict == _KEEP or (verdict != _DISCARD and count >= least):
                counts[key] = counts.get(key, 0) + count
        keys, numbers = list(counts), np.array(list(counts.values()), np.int64)
        if self.sorted_vocab and not update:
            order = np.argsort(numbers, kind="stable")[::-1]
            keys, numbers = [keys[at] for at in order], numbers[order]
        self.wv.expandos = self.wv.expandos if update else {}
        self._grow(keys, update)
        self.wv.expandos["count"], self.effective_min_count = numbers, least
        self.corpus_count, self.corpus_total_words = corpus_count or 0, sum(word_freq.values())
        self.raw_vocab = dict(word_freq) if keep_raw_vocab else {}

    def _grow(self, keys: list[Key], update: bool) -> None:
        matrices = grown(self._matrices() if update else {}, len(keys), self._settings())
        self.wv._hold(keys, matrices["inputs"])
        self._adopt(matrices)

    def train(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: FilePath | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
    ) -> tuple[int, int]:
        """Train on a corpus. The schedule follows it as it is read, so it needs neither total."""
        only(word_count=(word_count, 0))
        if epochs is None:
            raise ValueError("Give epochs, such as epochs=model.epochs.")
        self.alpha, self.min_alpha = start_alpha or self.alpha, end_alpha or self.min_alpha
        self.epochs, self.compute_loss = epochs, compute_loss
        with self._reading(corpus_iterable, corpus_file) as corpus:
            return self._train(corpus, callbacks)

    def _continuation(self, corpus: KeyedCorpus) -> Continuation | None:
        lockf = np.asarray(self.wv.vectors_lockf, float)
        multipliers = np.resize(lockf, len(self.wv) * bool((lockf != 1).any()))
        rows, settings = {key: at for at, key in enumerate(self.wv.index_to_key)}, self._settings()
        counts = self.wv.expandos["count"]
        return continuation(self._matrices(), rows, counts, multipliers, corpus, settings)

    def _train(self, corpus: KeyedCorpus, callbacks: Sequence[Any]) -> tuple[int, int]:
        def tell(event: str) -> None:
            for callback in callbacks or ():
                getattr(callback, event)(self)

        if not len(self.wv):
            raise RuntimeError("There is no vocabulary. Call build_vocab, or lower min_count.")
        self._restore_inputs()
        began, self.running_training_loss, epochs = time.perf_counter(), 0.0, self.epochs
        tell("on_train_begin")
        run = self._continuation(corpus)
        try:
            for done in range(1, epochs + 1) if callbacks else [epochs]:
                tell("on_epoch_begin")
                if run:
                    self._run(run, done)
                tell("on_epoch_end")
        finally:
            self._adopt({name: np.ascontiguousarray(m) for name, m in self._matrices().items()})
        self.train_count += 1
        self.total_train_time += time.perf_counter() - began
        tell("on_train_end")
        return epochs * (run[1].tokens_kept() if run else 0), epochs * int(corpus.counts.sum())

    def _run(self, run: Continuation, epochs: int) -> None:
        pipeline, trainer = run
        trainer.fill(self._matrices(), self.wv.subwords)  # a callback may have replaced them
        pipeline.fit(trainer, epochs)
        self._adopt(trainer.extra_matrices() | {"inputs": trainer.input_vectors()})
        if subwords := trainer.subwords():
            self.wv.subwords = subwords
        self.running_training_loss = trainer.total_loss if self.compute_loss else 0.0
        self.min_alpha_yet_reached = trainer.schedule.rate(epochs * trainer.schedule.blocks)

    def get_latest_training_loss(self) -> float:
        return self.running_training_loss

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    def predict_output_word(self, context_words_list: Iterable[Key], topn: int = 10) -> Any:
        if not self.negative or not hasattr(self, "syn1neg"):
            raise RuntimeError("Predicting needs a model that was trained with negative above 0.")
        rows = [self.wv.get_index(key) for key in context_words_list if self.wv.has_index_for(key)]
        if not rows:
            log.warning("No word of the context is in the vocabulary.")
            return None
        chances = softmax(
            Predictor(self.syn1neg).logits(Contexts.single(rows, self._inputs()[rows]))[0]
        )
        return [(self.wv.index_to_key[row], chances[row]) for row in best_rows(chances, topn)]

    def stored(self) -> Stored:
        kept = by_flag(self._origin.rules.splitting)
        if self._origin.matrices:
            kept |= {name: self._origin.settings.get(name, 0) for name in ("center", "add-context")}
        report = {"model": TrainSettings.model, "settings": self._settings().as_flags() | kept}
        attributes = {name: np.asarray(getattr(self, name)).tolist() for name in _SAVED}
        matrices = {name: m for name, m in self._matrices().items() if name != "inputs"}
        matrices |= {"inputs": self._inputs()} if self._origin.matrices else {}
        model = replace(self._origin, report=report, matrices=matrices)
        return self.wv.stored(replace(model, notes={"gensim": attributes}))

    def save(self, fname_or_handle: FilePath, *_: Any, **pickling: Any) -> None:
        """Write one model file of fw2v's, whatever the arguments for pickling say."""
        io.export(os.fspath(fname_or_handle), self.stored(), "model")

    @classmethod
    def load(cls, fname: FilePath, mmap: str | None = None) -> Self:
        """Open any model or checkpoint of word2vec, from `fw2v train` too."""
        only(mmap=(mmap, "r", None))
        stored = io.read_vectors(os.fspath(fname))
        model, made = stored.model, cls()
        if model.subwords and "maxn" not in made._flags():
            raise Fw2vError(f"{fname} has subwords. Use FastText.load.")
        if model.report.get("model") != TrainSettings.model or model.counts is None:
            raise Fw2vError(f"{fname} is not a whole word2vec model. Use KeyedVectors.load.")

        flags = TrainSettings().as_flags() | model.settings
        vars(made).update({name: flags[flag.replace("_", "-")] for name, flag in _FLAGS.items()})
        vars(made).update({"sg": 1 - flags["cbow"], "layer1_size": flags["size"]})
        saved = model.notes.get("gensim", {})
        vars(made).update({name: saved[name] for name in _SAVED if name in saved})
        made.wv = type(made.wv).of(stored, bool(mmap))
        trained = {name: m for name, m in model.matrices.items() if name == "inputs"}
        made._origin = replace(model, matrices=trained, subwords=None, items=None)
        held = {name: m if mmap else m.copy() for name, m in model.matrices.items()}
        blank = [name for name, on in (("outputs", made.negative), ("tree", made.hs)) if on]
        zeros = {name: np.zeros(made.wv.vectors.shape, np.float32) for name in blank}
        made._adopt(zeros | held | {"inputs": made.wv.vectors})
        return made
