"""`Word2Vec`: gensim's arguments and attributes, as fw2v's settings and matrices."""

import itertools
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import IO, Any, ClassVar

import numpy as np
from typing_extensions import Self

from fw2v.compat.absent import missing_attribute
from fw2v.compat.arguments import only
from fw2v.compat.continuing import Continuation, continuation
from fw2v.compat.files import FilePath, WrongKindError, read_model, save_model
from fw2v.compat.keyed import Key
from fw2v.compat.keys import KeyedCorpus
from fw2v.compat.likelihood import log_likelihood
from fw2v.compat.models.keyedvectors import KeyedVectors
from fw2v.compat.models.word2vec_state import FLAGS, Sentences, Word2VecState
from fw2v.compat.sentences import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences, Text8Corpus
from fw2v.compat.vocabulary import TrimRule
from fw2v.errors import Fw2vError
from fw2v.formats.model import FASTTEXT, ModelRecord, Stored
from fw2v.items.prediction import Contexts, Predictor, softmax
from fw2v.progress import log
from fw2v.settings.models import TrainSettings
from fw2v.settings.rules import by_flag
from fw2v.sgd.huffman import huffman_paths
from fw2v.types import Floats
from fw2v.vectors.cosines import best_rows

__all__ = [
    "FAST_VERSION",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]


FAST_VERSION = 1  # which scripts check, to know that training is compiled
_PRIVATE_STEPS = """_do_train_job _do_train_epoch _train_epoch _train_epoch_corpusfile _worker_loop
    _worker_loop_corpusfile _job_producer _get_next_alpha _scan_vocab create_binary_tree
    make_cum_table init_weights"""
_SAVED = (
    *FLAGS,
    *("sg", "min_alpha", "workers", "max_final_vocab", "sorted_vocab", "comment", "compute_loss"),
    *("corpus_count", "corpus_total_words", "train_count", "total_train_time"),
    *("running_training_loss", "cbow_mean", "max_vocab_size", "effective_min_count"),
)


def _check_cbow_mean(cbow_mean: int, sg: int) -> None:
    """Refuse the sum of the contexts in CBOW. Skip-gram takes neither it nor their mean."""
    if not sg:
        only(cbow_mean=(cbow_mean, 1))


class Word2Vec(Word2VecState):
    kind_with_subwords: "ClassVar[type[Word2Vec]]"  # set by the module that defines it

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
        _check_cbow_mean(cbow_mean, sg)
        only(null_word=(null_word, 0))
        vars(self)["load"] = _load_on_instance
        self.null_word, self.effective_min_count, self.raw_vocab = 0, min_count, dict[Key, int]()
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
        self.wv, self._origin = self._new_vectors(), ModelRecord()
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

    def _lockf(self) -> Any:
        return self.wv.vectors_lockf

    def _continuation(self, corpus: KeyedCorpus) -> Continuation | None:
        lockf = np.asarray(self._lockf(), float)
        multipliers = np.resize(lockf, len(self.wv) * bool((lockf != 1).any()))
        rows, settings = {key: at for at, key in enumerate(self.wv.index_to_key)}, self._settings()
        counts = self.wv.expandos["count"]
        return continuation(
            self._matrices(), rows, counts, multipliers, corpus, settings, self._paths()
        )

    def _train(self, corpus: KeyedCorpus, callbacks: Sequence[Any]) -> tuple[int, int]:
        def tell(event: str) -> None:
            for callback in callbacks or ():
                getattr(callback, event)(self)

        if not len(self.wv):
            raise RuntimeError("There is no vocabulary. Call build_vocab, or lower min_count.")
        _check_cbow_mean(self.cbow_mean, self.sg)  # as a file may say
        if overridden := [name for name in _PRIVATE_STEPS.split() if hasattr(self, name)]:
            raise Fw2vError(
                f"{type(self).__name__} replaces {overridden[0]}, a private step of gensim's that "
                "fw2v never calls. Give train the finished sentences, or keep gensim for it."
            )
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
            self.wv.take_trained(subwords)
        self.running_training_loss = trainer.total_loss if self.compute_loss else 0.0
        self.min_alpha_yet_reached = trainer.schedule.rate(epochs * trainer.schedule.blocks)

    def score(
        self,
        sentences: Sentences,
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Floats:
        """Return each sentence's log-likelihood. Words outside the vocabulary are left out."""
        if not (self.hs and len(self.wv)):
            raise RuntimeError("Scoring needs a model that was trained with hs=1.")
        _check_cbow_mean(self.cbow_mean, self.sg)
        if self._origin.kind is FASTTEXT:
            raise Fw2vError(
                "A file of fastText's does not say which path each word has in its tree."
            )
        paths = self._paths() or huffman_paths(self.wv.expandos["count"])
        rows = self.wv.key_to_index
        inputs, tree = (np.require(m, np.float32, ["C", "W"]) for m in (self._inputs(), self.syn1))
        rest = paths, int(self.window), not self.sg, np.empty(self.vector_size, np.float32)
        known = (
            np.array([rows[key] for key in sentence if key in rows], np.int32)
            for sentence in itertools.islice(sentences, int(total_sentences))
        )
        return np.array([log_likelihood(ids, inputs, tree, *rest) for ids in known], np.float32)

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
        notes = {"gensim": attributes} | ({"tree": self._tree} if self._tree else {})
        return self.wv.stored(replace(model, notes=notes))

    def save(self, fname_or_handle: FilePath | IO[bytes], *_: Any, **pickling: Any) -> None:
        """Write one model file of fw2v's, whatever the arguments for pickling say."""
        save_model(fname_or_handle, self.stored())

    @classmethod
    def load(cls, fname: FilePath, mmap: str | None = None) -> Self:
        """Open any model or checkpoint of word2vec: ours, gensim's or fastText's."""
        return cls.of(read_model(fname, mmap), fname, bool(mmap))

    @classmethod
    def of(cls, stored: Stored, name: FilePath, mapped: bool) -> Self:
        model = stored.record
        if model.report.get("model") != TrainSettings.model or model.counts is None:
            raise WrongKindError(f"{name} is not a whole word2vec model. Use KeyedVectors.load.")
        is_plain = not issubclass(cls, cls.kind_with_subwords)
        made: Any = cls.kind_with_subwords() if model.subwords and is_plain else cls()
        flags = TrainSettings().as_flags() | model.settings
        vars(made).update({name: flags[flag.replace("_", "-")] for name, flag in FLAGS.items()})
        vars(made).update({"sg": 1 - flags["cbow"]})
        saved = model.notes.get("gensim", {})
        vars(made).update({name: saved[name] for name in _SAVED if name in saved})
        made.wv, made._tree = type(made.wv).of(stored, mapped), model.notes.get("tree")
        made.vector_size = made.layer1_size = made.wv.vector_size
        trained = {name: m for name, m in model.matrices.items() if name == "inputs"}
        made._origin = replace(model, matrices=trained, subwords=None, items=None)
        held = {name: m if mapped else m.copy() for name, m in model.matrices.items()}
        blank = [name for name, on in (("outputs", made.negative), ("tree", made.hs)) if on]
        zeros = {name: np.zeros(made.wv.vectors.shape, np.float32) for name in blank}
        made._adopt(zeros | held | {"inputs": made.wv.vectors})
        return made


def _load_on_instance(*_: Any, **__: Any) -> None:
    raise AttributeError("load returns a new model. Call it on the class: Word2Vec.load(path).")


__getattr__ = missing_attribute(__name__)
