"""Reading a query as a model's corpus was read."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from fw2v.errors import Fw2vError
from fw2v.formats.model import Model
from fw2v.settings.rules import flag
from fw2v.settings.text import TEXT_RULES, TEXT_RULES_UNRECORDED, TextSettings
from fw2v.text.case import lower_case

if TYPE_CHECKING:
    from fw2v.text.reading import Reader


def splitting_flags(model: Model) -> dict[str, Any]:
    """Return the settings by which the model's corpus was split and spelt."""
    flags = {"tokenize": "none", "lowercase": False, "text_rules": TEXT_RULES}
    stored = TEXT_RULES_UNRECORDED | model.settings if model.settings else {}
    found = {name: stored.get(flag(name)[1:], usual) for name, usual in flags.items()}
    if found["text_rules"] > TEXT_RULES:
        raise Fw2vError("The model reads text by newer rules than this fw2v has. Upgrade fw2v.")
    return found


class QueryTokenizer:
    def __init__(self, model: Model) -> None:
        self._model, self._flags = model, splitting_flags(model)
        lists = model.rules.keys() & {"stopwords", "phrases"}
        self._needs_reader = bool(lists) or self._flags["tokenize"] != "none"
        self.changes_text = self._needs_reader or bool(self._flags["lowercase"])

    @cached_property
    def _reader(self) -> "Reader":
        from fw2v.text.reading import Reader  # Numba is slow to import
        from fw2v.text.sources import Reading

        return Reader(Reading().with_lists_of(self._model.rules), TextSettings(**self._flags))

    def tokens(self, text: str) -> list[str]:
        if self._needs_reader:
            tokens = self._reader.tokens_of(text.replace("\n", " ").replace("\r", " "))
        else:
            flags = self._flags
            spelt = lower_case(text, flags["text_rules"]) if flags["lowercase"] else text
            tokens = spelt.encode(errors="surrogatepass").split()
        return [token.decode(errors="backslashreplace") for token in tokens]

    def phrases(self) -> set[str]:
        """The words that stand for several."""
        listed = self._reader.phrases if "phrases" in self._model.rules else ()
        return {b"_".join(phrase).decode() for phrase in listed}
