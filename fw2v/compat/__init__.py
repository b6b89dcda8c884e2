"""gensim 4's API on fw2v's engine. In a script's imports, write `fw2v.compat` for `gensim`."""

from fw2v.compat import matutils, models, parsing, utils
from fw2v.compat.absent import missing_attribute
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
    "matutils",
    "models",
    "parsing",
    "utils",
]
__version__ = "4.4.0"  # of gensim, whose API this is
__getattr__ = missing_attribute(__name__)
