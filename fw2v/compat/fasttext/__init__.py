"""fastText's Python API on fw2v's engine. Write `from fw2v.compat import fasttext`."""

from fw2v.compat.fasttext import FastText
from fw2v.compat.fasttext.FastText import BOW, EOS, EOW, load_model, tokenize
from fw2v.compat.fasttext.training import train_supervised, train_unsupervised

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "FastText",
    "load_model",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
]
