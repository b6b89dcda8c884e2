"""Training matrices that a program holds, on a vocabulary of its choice, an epoch at a time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from fw2v.compat.keys import Key, KeyedCorpus
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.progress import log
from fw2v.runs.pipeline import Pipeline
from fw2v.settings.models import TrainSettings
from fw2v.sgd.huffman import Paths
from fw2v.tokens.tokenizer import UNKNOWN
from fw2v.types import Doubles, Floats, Longs
from fw2v.word2vec.parameters import init_uniform
from fw2v.word2vec.trainer import Word2vecTrainer


class Continuation(NamedTuple):
    """A trainer that is yet to be filled with a model's matrices, and the pipeline that fits it."""

    pipeline: Pipeline
    trainer: Word2vecTrainer


def grown(matrices: Mapping[str, Floats], words: int, settings: TrainSettings) -> dict[str, Floats]:
    """Return matrices with untrained rows added. The tree starts anew, as its nodes change.

    :param matrices: The rows so far, by the name of their matrix.
    :param words: The number of rows to return.
    :param settings: They say which matrices there are, and how the inputs start.
    """
    names = settings.matrix_names
    larger = {name: np.zeros((words, settings.size), np.float32) for name in names}
    init_uniform(larger["inputs"], settings)
    for name in names:
        if name in matrices and name != "tree":
            larger[name][: len(matrices[name])] = matrices[name]
    return larger


def fitted_to_keys(
    name: str, matrix: Floats, words: int, surviving_rows: list[int] | None
) -> Floats:
    """Return the output rows or the tree for keys that a program has removed or added by hand.

    :param name: "outputs" or "tree".
    :param matrix: That matrix, as it was last trained.
    :param words: The number of keys now. A new key gets zeros.
    :param surviving_rows: Each key's old row, if the keys were cut down.
    """
    if surviving_rows is not None and len(matrix) > len(surviving_rows):
        matrix = matrix[surviving_rows]
        if name == "tree":
            matrix *= 0  # Its rows are the nodes of a tree that other keys no longer have.
    if len(matrix) < words:
        matrix = np.pad(matrix, ((0, words - len(matrix)), (0, 0)))
    return matrix


def continuation(
    matrices: Mapping[str, Floats],
    keys: Sequence[Key],
    counts: Longs,
    multipliers: Doubles,
    corpus: KeyedCorpus,
    settings: TrainSettings,
    tree: Paths | None,
) -> Continuation | None:
    """Prepare to train a model on a corpus, or return None if the corpus has nothing to teach it.

    :param matrices: The model's matrices, by name.
    :param keys: Its keys, in the order of their rows.
    :param counts: Each row's count. A key with none is not trained.
    :param multipliers: The multiplier of each row's learning rate. With none, all are 1.
    :param corpus: The corpus, whose spool is rewritten to hold rows.
    :param settings: The settings to train by.
    :param tree: The words' paths, or None for fw2v's Huffman tree of the counts.
    """
    rows = {key: row for row, key in enumerate(keys)}
    row_of_id = np.array([rows.get(key, UNKNOWN) for key in corpus.keys], np.int32)
    row_of_id[counts[row_of_id.clip(0)] == 0] = UNKNOWN
    spool = corpus.spool
    spool.rewrite(row_of_id, spool)
    if spool.longest_line < 2 or np.count_nonzero(counts) < 2:
        log.warning("No sentence has two words of the vocabulary, so nothing was trained.")
        return None
    vocabulary = Vocabulary(
        words=list(map(str, rows)),
        counts=counts,
        lines=corpus.sentences,
        tokens=corpus.tokens,
        distinct=len(corpus.keys),
        tree=tree,
    )
    pipeline = Pipeline(settings, spool, vocabulary)
    trainer = cast(Word2vecTrainer, pipeline.build())
    trainer.set_rate_multipliers(multipliers)
    trainer.starts_trained = any(matrices[name].any() for name in matrices.keys() - {"inputs"})
    return Continuation(pipeline, trainer)
