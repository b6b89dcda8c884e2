"""Splitting a query into tokens by the rules of a model's corpus."""

from functools import cached_property
from typing import TYPE_CHECKING

from fw2v.settings.text import TextSettings
from fw2v.tokens.case import lower_case
from fw2v.tokens.text_rules import TextRules

if TYPE_CHECKING:
    from fw2v.tokens.reader import Reader


class QueryTokenizer:
    def __init__(self, rules: TextRules) -> None:
        self._rules = rules
        self._needs_reader = bool(rules.stopwords or rules.phrases) or rules.tokenize != "none"
        self.changes_text = self._needs_reader or rules.lowercase

    @cached_property
    def _reader(self) -> "Reader":
        from fw2v.tokens.reader import Reader  # Numba is slow to import

        return Reader(self._rules, TextSettings())

    def tokens(self, text: str) -> list[str]:
        if self._needs_reader:
            tokens = self._reader.tokens_of(text.replace("\n", " ").replace("\r", " "))
        else:
            cased = lower_case(text, self._rules.version) if self._rules.lowercase else text
            tokens = cased.encode(errors="surrogatepass").split()
        return [token.decode(errors="backslashreplace") for token in tokens]

    def phrases(self) -> set[str]:
        """Return the tokens that joining the model's phrases gives."""
        listed = self._reader.phrases if self._rules.phrases else ()
        return {b"_".join(phrase).decode() for phrase in listed}
