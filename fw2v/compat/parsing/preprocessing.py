"""gensim's filters for raw text."""

import re
import string
from collections.abc import Callable, Collection, Iterable

from fw2v.compat.absent import missing_attribute
from fw2v.compat.parsing.porter import PorterStemmer
from fw2v.compat.parsing.stop_list import STOPWORDS
from fw2v.compat.utils import to_unicode

Text = str | bytes
Filter = Callable[[str], str]


def _replacing(pattern: str, replacement: str, s: Text) -> str:
    return re.sub(pattern, replacement, to_unicode(s))


def strip_punctuation(s: Text) -> str:
    return _replacing(f"[{re.escape(string.punctuation)}]+", " ", s)


def strip_tags(s: Text) -> str:
    return _replacing("<[^>]+>", "", s)


def strip_numeric(s: Text) -> str:
    return _replacing("[0-9]+", "", s)


def strip_non_alphanum(s: Text) -> str:
    return _replacing(r"\W", " ", s)


def strip_multiple_whitespaces(s: Text) -> str:
    return _replacing(r"\s+", " ", s)


def split_alphanum(s: Text) -> str:
    return _replacing("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])", " ", s)


def remove_stopword_tokens(
    tokens: Iterable[str], stopwords: Collection[str] | None = None
) -> list[str]:
    stopped = STOPWORDS if stopwords is None else stopwords
    return [token for token in tokens if token not in stopped]


def remove_stopwords(s: Text, stopwords: Collection[str] | None = None) -> str:
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    return [token for token in tokens if len(token) >= minsize]


def strip_short(s: Text, minsize: int = 3) -> str:
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def stem_text(text: Text) -> str:
    return PorterStemmer().stem_sentence(to_unicode(text))


def lower_to_unicode(text: Text, encoding: str = "utf8", errors: str = "strict") -> str:
    return to_unicode(text, encoding, errors).lower()


def split_on_space(s: Text) -> list[str]:
    return list(filter(None, to_unicode(s).strip().split(" ")))


stem = stem_text
DEFAULT_FILTERS: list[Filter] = [
    *(str.lower, strip_tags, strip_punctuation, strip_multiple_whitespaces, strip_numeric),
    *(remove_stopwords, strip_short, stem_text),
]


def preprocess_string(s: Text, filters: Iterable[Filter] = DEFAULT_FILTERS) -> list[str]:
    text = to_unicode(s)
    for apply in filters:
        text = apply(text)
    return text.split()


def preprocess_documents(docs: Iterable[Text]) -> list[list[str]]:
    return list(map(preprocess_string, docs))


__getattr__ = missing_attribute(__name__)
