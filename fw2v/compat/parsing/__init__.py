"""The counterpart of `gensim.parsing`."""

from fw2v.compat.parsing import porter, preprocessing
from fw2v.compat.parsing.porter import PorterStemmer
from fw2v.compat.parsing.preprocessing import *  # noqa: F403

__all__ = ["PorterStemmer", "porter", "preprocessing"]
