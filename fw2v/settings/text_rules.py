"""The names under which the pickles of release 0.3.0 hold a model's text rules."""

from fw2v.tokens.text_rules import Columns, TextRules, WordList

__all__ = ["Columns", "TextRules", "WordList"]
