"""The trainer that each kind of settings calls for."""

from fw2v.engine.trainer import Fit
from fw2v.models.glove.trainer import GloveTrainer
from fw2v.models.nnlm.trainer import NnlmTrainer
from fw2v.models.word2vec.trainer import Trainer
from fw2v.progress import Listener
from fw2v.settings.models import FitSettings, GloveSettings, NnlmSettings, TrainSettings
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary


def new_trainer(
    spool: Spool, vocabulary: Vocabulary, settings: FitSettings, listener: Listener
) -> Fit:
    if isinstance(settings, GloveSettings):
        return GloveTrainer(spool, vocabulary.counts, settings, listener)
    if isinstance(settings, NnlmSettings):
        return NnlmTrainer(spool, vocabulary, settings)
    assert isinstance(settings, TrainSettings)
    return Trainer(spool, vocabulary.counts, settings)


def effort(settings: FitSettings) -> float:
    """Roughly in proportion to a run's time, for saying how much of a sweep is left.

    It is known before any vocabulary, and may be retuned freely, unlike `Model.work_per_token`.
    """
    if isinstance(settings, GloveSettings):
        return settings.iter * 4 * settings.window * (settings.size + 50)
    if isinstance(settings, NnlmSettings):
        return settings.iter * (settings.max_vocab or 100_000) * settings.hidden
    assert isinstance(settings, TrainSettings)
    pairs = settings.window + 1 if settings.shrink_window else 2 * settings.window
    contexts = 2 if settings.cbow else pairs
    targets = 1 + settings.negative + 12 * settings.hs + 5000 * settings.softmax
    unshared = 1 if settings.share_negatives or settings.cbow else 4
    return settings.iter * (contexts + 2) * targets * (settings.size + 50) * unshared
