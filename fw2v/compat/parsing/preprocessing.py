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

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]+")
_TAG = re.compile("<[^>]+>")
_DIGITS = re.compile("[0-9]+")
_NOT_ALPHANUMERIC = re.compile(r"\W")
_WHITE_SPACE = re.compile(r"\s+")
_BETWEEN_LETTER_AND_DIGIT = re.compile("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])")


def strip_punctuation(s: Text) -> str:
    """Return a text with a space for each run of ASCII punctuation.

    :param s: The text, as a string or in UTF-8.
    """
    return _PUNCTUATION.sub(" ", to_unicode(s))


def strip_tags(s: Text) -> str:
    """Return a text without its tags, such as <b>.

    :param s: The text, as a string or in UTF-8.
    """
    return _TAG.sub("", to_unicode(s))


def strip_numeric(s: Text) -> str:
    """Return a text without the digits 0 to 9.

    :param s: The text, as a string or in UTF-8.
    """
    return _DIGITS.sub("", to_unicode(s))


def strip_non_alphanum(s: Text) -> str:
    """Return a text with a space for each character but letters, digits and underscores.

    :param s: The text, as a string or in UTF-8.
    """
    return _NOT_ALPHANUMERIC.sub(" ", to_unicode(s))


def strip_multiple_whitespaces(s: Text) -> str:
    """Return a text with one space for each run of white space.

    :param s: The text, as a string or in UTF-8.
    """
    return _WHITE_SPACE.sub(" ", to_unicode(s))


def split_alphanum(s: Text) -> str:
    """Return a text with a space wherever a digit meets a letter from a to z.

    :param s: The text, as a string or in UTF-8.
    """
    return _BETWEEN_LETTER_AND_DIGIT.sub(" ", to_unicode(s))


def remove_stopword_tokens(
    tokens: Iterable[str], stopwords: Collection[str] | None = None
) -> list[str]:
    """Return the tokens that are not stop words. Case matters.

    :param tokens: The tokens.
    :param stopwords: The words to remove. None means `STOPWORDS`.
    """
    stopped = STOPWORDS if stopwords is None else stopwords
    return [token for token in tokens if token not in stopped]


def remove_stopwords(s: Text, stopwords: Collection[str] | None = None) -> str:
    """Return a text without its stop words. Case matters.

    :param s: The text, as a string or in UTF-8.
    :param stopwords: The words to remove. None means `STOPWORDS`.
    """
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    """Return the tokens that are long enough.

    :param tokens: The tokens.
    :param minsize: The fewest characters that a token may have.
    """
    return [token for token in tokens if len(token) >= minsize]


def strip_short(s: Text, minsize: int = 3) -> str:
    """Return a text without its short tokens.

    :param s: The text, as a string or in UTF-8.
    :param minsize: The fewest characters that a token may have.
    """
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def stem_text(text: Text) -> str:
    """Return a text with each word's stem, in lower case, in place of the word.

    :param text: The text, as a string or in UTF-8.
    """
    return PorterStemmer().stem_sentence(to_unicode(text))


def lower_to_unicode(text: Text, encoding: str = "utf8", errors: str = "strict") -> str:
    """Return a text as a string in lower case.

    :param text: A string, or bytes.
    :param encoding: The encoding of bytes.
    :param errors: What to do with invalid bytes, as in `bytes.decode`.
    """
    return to_unicode(text, encoding, errors).lower()


def split_on_space(s: Text) -> list[str]:
    """Return the tokens between a text's spaces. Other white space does not split it.

    :param s: The text, as a string or in UTF-8.
    """
    return [token for token in to_unicode(s).strip().split(" ") if token]


stem = stem_text
DEFAULT_FILTERS: list[Filter] = [
    str.lower,
    strip_tags,
    strip_punctuation,
    strip_multiple_whitespaces,
    strip_numeric,
    remove_stopwords,
    strip_short,
    stem_text,
]


def preprocess_string(s: Text, filters: Iterable[Filter] = DEFAULT_FILTERS) -> list[str]:
    """Filter a text, and return its tokens.

    :param s: The text, as a string or in UTF-8.
    :param filters: Functions from a string to a string, which are applied in turn.
    """
    text = to_unicode(s)
    for apply in filters:
        text = apply(text)
    return text.split()


def preprocess_documents(docs: Iterable[Text]) -> list[list[str]]:
    """Return the tokens of each of several texts, after the default filters.

    :param docs: The texts, as strings or in UTF-8.
    """
    return list(map(preprocess_string, docs))


__getattr__ = missing_attribute(__name__)
