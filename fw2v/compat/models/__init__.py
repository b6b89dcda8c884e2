"""The counterpart of `gensim.models`."""

from fw2v.compat.models import callbacks, fasttext, keyedvectors, word2vec
from fw2v.compat.models.fasttext import FastText
from fw2v.compat.models.keyedvectors import KeyedVectors
from fw2v.compat.models.word2vec import Word2Vec

__all__ = [
    "FastText",
    "KeyedVectors",
    "Word2Vec",
    "callbacks",
    "fasttext",
    "keyedvectors",
    "word2vec",
]
