"""`FastText`, and Facebook's files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fw2v import io
from fw2v.compat.absent import missing_attribute
from fw2v.compat.arguments import UTF8, check_supported
from fw2v.compat.files import FilePath, decoding, existing, local_path
from fw2v.compat.keys import Key, Sentences
from fw2v.compat.models.fasttext_inner import (
    compute_ngrams,
    compute_ngrams_bytes,
    ft_hash_bytes,
    ft_ngram_hashes,
)
from fw2v.compat.models.subword_vectors import FastTextKeyedVectors
from fw2v.compat.models.word2vec import Word2Vec
from fw2v.compat.sentences import MAX_WORDS_IN_BATCH
from fw2v.compat.vocabulary import TrimRule
from fw2v.errors import Fw2vError
from fw2v.formats.records import ClassifierRecord, Stored

if TYPE_CHECKING:
    from fw2v.compat.continuing import Continuation  # Numba is slow to import.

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

# These are gensim's estimates of the bytes that the lists of the words' buckets take.
_BUCKET_LISTS_BYTES = 64
_BYTES_PER_LIST = 100
_BYTES_PER_BUCKET = 4


class FastText(Word2Vec):
    """A word2vec model whose words are composed of character n-grams, so any word has a vector."""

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
        """Make a model, and train it if there is a corpus.

        :param sentences: A corpus to train on at once, as lists of keys. It is read once.
        :param corpus_file: The same as a path to a text file, with a sentence on each line.
        :param sg: 1 trains skip-gram, and 0 CBOW.
        :param hs: 1 trains a hierarchical softmax, beside any negative sampling.
        :param vector_size: The dimension of the vectors.
        :param alpha: The first learning rate.
        :param window: The greatest distance between a word and its context.
        :param min_count: Words that occur fewer times are left out.
        :param max_vocab_size: Prune rare words whenever counting has met more keys than this. It
            gives gensim's vocabulary, but saves no memory.
        :param word_ngrams: Only 1 is supported.
        :param sample: Words with a larger share of the tokens are subsampled; 0 keeps all. From 1
            on, it is a count and not a share.
        :param seed: With one worker, the same seed gives the same vectors. None draws one.
        :param workers: The number of threads; 0 or less uses all cores.
        :param min_alpha: The last learning rate.
        :param negative: The noise words for each prediction; 0 turns negative sampling off.
        :param ns_exponent: Noise words are drawn by their count to this power.
        :param cbow_mean: CBOW supports only 1, the mean of the context. Skip-gram ignores it.
        :param hashfxn: It has no effect.
        :param epochs: The number of passes over the corpus.
        :param null_word: Only 0 is supported.
        :param min_n: The number of characters in the shortest n-gram.
        :param max_n: That in the longest. Below `min_n`, words have no n-grams.
        :param sorted_vocab: 1 puts the most frequent words first, and 0 keeps the corpus's order.
        :param bucket: The number of rows that n-grams are hashed to; 0 turns n-grams off.
        :param trim_rule: A function of a word, its count and `min_count`, which may answer
            `utils.RULE_KEEP` or `utils.RULE_DISCARD`. It applies only to a corpus given here.
        :param batch_words: It has no effect.
        :param callbacks: `CallbackAny2Vec` objects, which see only training on a corpus given here.
        :param max_final_vocab: Raise `min_count` until no more words than this are left.
        :param shrink_windows: Draw each window's radius from 1 to `window`; False keeps it fixed.
        """
        check_supported("word_ngrams", word_ngrams, [1])
        self.word_ngrams = 1
        self.wv = FastTextKeyedVectors(int(vector_size), min_n=min_n, max_n=max_n, bucket=bucket)
        super().__init__(
            sentences=sentences,
            corpus_file=corpus_file,
            sg=sg,
            hs=hs,
            vector_size=vector_size,
            alpha=alpha,
            window=window,
            min_count=min_count,
            max_vocab_size=max_vocab_size,
            sample=sample,
            seed=seed,
            workers=workers,
            min_alpha=min_alpha,
            negative=negative,
            ns_exponent=ns_exponent,
            cbow_mean=cbow_mean,
            hashfxn=hashfxn,
            epochs=epochs,
            null_word=null_word,
            sorted_vocab=sorted_vocab,
            trim_rule=trim_rule,
            batch_words=batch_words,
            callbacks=callbacks,
            max_final_vocab=max_final_vocab,
            shrink_windows=shrink_windows,
        )

    def _new_vectors(self) -> FastTextKeyedVectors:
        return self.wv

    def _subword_settings(self) -> dict[str, Any]:
        wv = self.wv
        settings = super()._subword_settings()
        if wv.bucket:
            settings |= {"minn": wv.min_n, "maxn": wv.max_n, "bucket": wv.bucket}
            settings["hash"] = "fasttext"  # Only a table that was loaded can be floret's.
        if wv.subwords:
            settings |= wv.subwords.scheme.as_settings()
        return settings

    def _grow(self, keys: list[Key], update: bool) -> None:
        """Add the new words, each initialized from its n-grams."""
        if update:
            self.wv.adjust_vectors()
        else:
            self.wv.subwords = None
        known = len(self.wv)
        super()._grow(keys, update)
        if self.wv.subwords:
            self.wv.vectors[known:] += self.wv.subwords.compose(list(map(str, keys[known:])))

    def _run(self, run: "Continuation", last_epoch: int) -> None:
        wv = self.wv
        wv.adjust_vectors()
        word_locks = np.ravel(wv.vectors_vocab_lockf).astype(float)
        ngram_locks = np.ravel(wv.vectors_ngrams_lockf).astype(float)
        has_locks = (word_locks != 1).any() or (ngram_locks != 1).any()
        if not (wv.bucket and has_locks):
            super()._run(run, last_epoch)
            return
        run.trainer.set_row_multipliers(word_locks, ngram_locks)
        # The engine moves a word's row along with its n-grams, so a locked one is put back.
        locked = np.flatnonzero(np.resize(word_locks, len(wv)) == 0)
        locked_rows = wv.vectors_vocab[locked]
        super()._run(run, last_epoch)
        wv.vectors_vocab[locked] = locked_rows
        wv.adjust_vectors()

    def _lockf(self) -> Any:
        # Without n-grams the word rows are the vectors, so their locks are the vectors' locks.
        if not self.wv.bucket and (np.asarray(self.wv.vectors_vocab_lockf) != 1).any():
            return self.wv.vectors_vocab_lockf
        return super()._lockf()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return the bytes that gensim would need. fw2v holds only the n-grams that are in use.

        :param vocab_size: The number of words to reckon with. None takes the model's.
        :param report: Further parts to list and to add to the total.
        """
        sizes = super().estimate_memory(vocab_size, report)
        sizes["syn0_vocab"] = sizes.pop("vectors")
        if self.wv.bucket:
            sizes["syn0_ngrams"] = np.float32().itemsize * self.wv.bucket * self.vector_size
            sizes["buckets_word"] = _BUCKET_LISTS_BYTES + sum(
                _BYTES_PER_LIST + _BYTES_PER_BUCKET * len(buckets)
                for buckets in self.wv.buckets_word
            )
        sizes["total"] = sum(size for part, size in sizes.items() if part != "total")
        return sizes


Word2Vec.kind_with_subwords = FastText


def _read_facebook(path: FilePath, encoding: str) -> Stored:
    with decoding(path, encoding, errors="backslashreplace") as decode:
        return io.read_vectors(existing(path), decode=decode)


class _ClassifierError(Fw2vError, NotImplementedError):
    """A classifier was to be loaded as a model of words. The second type is gensim's."""


def load_facebook_vectors(path: FilePath, encoding: str = "utf-8") -> FastTextKeyedVectors:
    """Read the vectors and n-grams of a .bin file of fastText's, for queries.

    :param path: The file.
    :param encoding: The encoding of its words. Invalid bytes are escaped.
    """
    return FastTextKeyedVectors.of(_read_facebook(path, encoding), mapped=False)


def load_facebook_model(path: FilePath, encoding: str = "utf-8") -> FastText:
    """Read a .bin file of fastText's as a model that can be trained on.

    :param path: The file.
    :param encoding: The encoding of its words. Invalid bytes are escaped.
    """
    stored = _read_facebook(path, encoding)
    if isinstance(stored.record, ClassifierRecord):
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
    """Write a model as a .bin file, which fastText and gensim open.

    :param model: The model.
    :param path: The file to write.
    :param encoding: Only UTF-8 is supported.
    :param lr_update_rate: Only 100 is supported.
    :param word_ngrams: Only 1 is supported.
    """
    check_supported("encoding", encoding, UTF8)
    check_supported("lr_update_rate", lr_update_rate, [100])
    check_supported("word_ngrams", word_ngrams, [1])
    io.export(local_path(path), model.wv.with_word_rows(model.stored()), "fasttext")


__getattr__ = missing_attribute(__name__)
