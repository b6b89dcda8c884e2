"""The one way from what is stored to a model of the right kind."""

from fw2v import io
from fw2v.formats.records import (
    ClassifierRecord,
    GloveRecord,
    LanguageRecord,
    ModelRecord,
    Stored,
    Word2vecRecord,
)
from fw2v.glove.model import GloveModel
from fw2v.nnlm.model import LanguageModel
from fw2v.vectors.word_vectors import WordVectors
from fw2v.word2vec.model import Word2vecModel

_CLASSES: dict[type[ModelRecord], type[WordVectors]] = {
    ModelRecord: WordVectors,
    Word2vecRecord: Word2vecModel,
    GloveRecord: GloveModel,
    LanguageRecord: LanguageModel,
}


def class_of(record: ModelRecord) -> type[WordVectors]:
    """Return the class of the kind of model that has this `record`."""
    if isinstance(record, ClassifierRecord):
        from fw2v.classifier.model import Classifier  # Numba is slow to import.

        return Classifier
    return _CLASSES[type(record)]


def model_of(stored: Stored) -> WordVectors:
    """Return the model that holds `stored`, as an instance of the class of its kind."""
    return class_of(stored.record)(*stored)


def ready_model_of(stored: Stored) -> WordVectors:
    """Return the model that holds `stored`, so that a service's first answer is as quick as any."""
    model = model_of(stored)
    model.get_ready()
    return model


def load_model(path: str, input_format: str | None = None, limit: int | None = None) -> WordVectors:
    """Open any model, checkpoint or file of vectors.

    :param input_format: text, binary or glove, for vectors whose format is not recognised.
    :param limit: Keep only so many first words, and so nothing that needs them all.
    """
    return model_of(io.read_vectors(path, input_format, limit))
