"""Training matrices that a program holds, on a vocabulary of its choice, an epoch at a time."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from fw2v.settings.models import TrainSettings
from fw2v.text.keys import KeyedCorpus
from fw2v.text.tokenizer import UNKNOWN
from fw2v.types import Doubles, Floats, Longs
from fw2v.word2vec.parameters import fill_start
from fw2v.word2vec.trainer import Word2vecTrainer

log = logging.getLogger(__name__)


def grown(matrices: Mapping[str, Floats], words: int, settings: TrainSettings) -> dict[str, Floats]:
    """With untrained rows added, up to `words`. The tree starts afresh, as its nodes change."""
    names = ["inputs"] + ["outputs"] * settings.has_outputs + ["tree"] * settings.hs
    larger = {name: np.zeros((words, settings.size), np.float32) for name in names}
    fill_start(larger["inputs"], settings)
    for name in larger.keys() & matrices.keys() - {"tree"}:
        larger[name][: len(matrices[name])] = matrices[name]
    return larger


def trainer_from(
    matrices: Mapping[str, Floats],
    rows: Mapping[Any, int],
    counts: Longs,
    shares: Doubles,
    corpus: KeyedCorpus,
    settings: TrainSettings,
) -> Word2vecTrainer | None:
    """One that is yet to be filled with `matrices`. None if there is nothing to train on.

    `rows` must be in their order.
    """
    spool = corpus.spool
    mapping = np.array([rows.get(key, UNKNOWN) for key in corpus.keys], np.int32)
    mapping[counts[mapping.clip(0)] == 0] = UNKNOWN
    spool.rewrite(mapping, spool)
    if spool.longest_line < 2 or np.count_nonzero(counts) < 2:
        log.warning("No sentence has two words of the vocabulary, so nothing was trained.")
        return None
    trainer = Word2vecTrainer(spool, counts, settings, None, list(map(str, rows)))
    trainer.set_rate_multipliers(shares)
    trainer.starts_trained = any(matrices[name].any() for name in matrices.keys() - {"inputs"})
    return trainer
