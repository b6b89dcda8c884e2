"""gensim 4's API on fw2v's engine. In a script's imports, write `fw2v.compat` for `gensim`."""

from fw2v.compat import models
from fw2v.compat.models import FastText, KeyedVectors, Word2Vec
from fw2v.compat.models.callbacks import CallbackAny2Vec
from fw2v.compat.models.fasttext import load_facebook_model, load_facebook_vectors
from fw2v.compat.models.word2vec import LineSentence

__all__ = [
    "CallbackAny2Vec",
    "FastText",
    "KeyedVectors",
    "LineSentence",
    "Word2Vec",
    "load_facebook_model",
    "load_facebook_vectors",
    "models",
]
