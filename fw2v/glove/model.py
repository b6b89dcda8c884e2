"""A trained model of GloVe."""

from fw2v.formats.records import GloveRecord
from fw2v.vectors.word_vectors import WordVectors


class GloveModel(WordVectors):
    """GloVe's vectors, with their counts and text rules. It fits no probabilities to predict by."""

    _record_type = GloveRecord
