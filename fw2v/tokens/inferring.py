"""Inferring the text rules of vectors that come without any, from how their words are spelt."""

from collections.abc import Sequence
from dataclasses import replace

from fw2v.tokens.case import has_turkish_case
from fw2v.tokens.text_rules import TextRules
from fw2v.tokens.words import split_words
from fw2v.types import SENTENCE_END

# A vocabulary is taken for words, and not for ids, if at least this share of it holds only letters.
_SHARE_OF_LETTERS = 0.8
_WORDS_JUDGED = 20_000  # So many of the most frequent words tell the language.


def inferred_rules(words: Sequence[str], assumed: TextRules) -> TextRules:
    """Return the `assumed` rules, with each step that would leave all the `words` as they are.

    Such a step loses no word, and without it `Paris,` would miss the vector of `paris`.
    """
    listing = "".join(f"{word}\n" for word in words if word != SENTENCE_END)
    rules = assumed
    if listing == listing.lower():
        is_turkish = assumed.version > 2 and has_turkish_case(" ".join(words[:_WORDS_JUDGED]))
        rules = replace(rules, lowercase=True, is_turkish=is_turkish)
    if sum(map(str.isalpha, words)) >= _SHARE_OF_LETTERS * len(words):
        text = listing.encode(errors="replace")
        # The splitter ends its result with one more separator, which the listing lacks.
        if split_words(text, assumed.version)[:-1].tobytes() == text:
            rules = replace(rules, tokenize="words")
    return rules
