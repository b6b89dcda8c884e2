"""The counterpart of `gensim.models`."""

from fw2v.compat.absent import missing_attribute
from fw2v.compat.models import callbacks, fasttext, fasttext_inner, keyedvectors, phrases, word2vec
from fw2v.compat.models.fasttext import FastText
from fw2v.compat.models.keyedvectors import KeyedVectors
from fw2v.compat.models.phrases import Phrases
from fw2v.compat.models.word2vec import FAST_VERSION, Word2Vec

__all__ = [
    "FAST_VERSION",
    "FastText",
    "KeyedVectors",
    "Phrases",
    "Word2Vec",
    "callbacks",
    "fasttext",
    "fasttext_inner",
    "keyedvectors",
    "phrases",
    "word2vec",
]
__getattr__ = missing_attribute(__name__)
