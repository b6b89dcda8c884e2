"""A corpus with the files of `-read-vocab` and `-init`, and the settings that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from fw2v import io
from fw2v.engine.init import Pretrained
from fw2v.formats.model import MODEL
from fw2v.progress import Listener, log
from fw2v.runs.registry import recipe_for
from fw2v.settings.files import InitFiles, RunFiles, SeriesFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import flag, typed
from fw2v.settings.text_rules import TextRules
from fw2v.system.streams import input_name
from fw2v.text.counting import WordCounts
from fw2v.text.reading import Reader
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary, encode_counted
from fw2v.vectors.word_vectors import WordVectors, load_vectors

Settings = TypeVar("Settings", bound=FitSettings)


@dataclass
class Inputs:
    """The inputs of one model or many. Unless `init` is given, `files` name it."""

    files: RunFiles | SeriesFiles
    source: Source
    listener: Listener
    init: WordVectors | None = None

    def __post_init__(self) -> None:
        files = self.files
        self.given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
        if self.init is None and isinstance(files, InitFiles | SeriesFiles) and files.init:
            self.init = load_vectors(files.init, files.input_format)

    def resolved(self, settings: Settings) -> Settings:
        """Check `settings`, and default them to the size, n-grams and text rules of `-init`."""
        init = self.init
        recipe_for(settings).check(has_init=init is not None)
        if init is not None and init.model.subwords:
            scheme = init.model.subwords.scheme.as_settings()
            settings = settings.defaulting_to(scheme | {"size": init.size})
        if init is None or init.model.kind is not MODEL:
            return settings
        flags = init.model.rules.splitting
        if not self.source.has_text:
            del flags["tokenize"]
        summed = bool(init.model.settings.get("add-context"))
        shape = {"size": init.size, "add_context": summed, "center": init.model.centre is not None}
        settings = settings.defaulting_to(flags | shape)
        for name, was in flags.items():
            if getattr(settings, name) != was and name != "text_rules":  # which is given on purpose
                log.warning(
                    f"The model of -init was trained with {flag(name)} {typed(name, was)}, so its "
                    "words may be spelt otherwise than this corpus's."
                )
        return settings

    def rules(self, settings: FitSettings) -> TextRules:
        """Return the text rules of resolved `settings`. Their lists default to those of `-init`."""
        rules = self.source.rules.with_splitting(settings)
        return rules if self.init is None else rules.with_lists_of(self.init.model.rules)

    def pretrained(self, settings: FitSettings) -> Pretrained | None:
        name = input_name(getattr(self.files, "init", ""))
        return None if self.init is None else Pretrained(self.init, name, settings.size)

    def count(self, chunks: Iterable[bytes], tokens: Spool, settings: FitSettings) -> WordCounts:
        with Reader(self.rules(settings), settings) as reader:
            return reader.read(chunks, tokens, self.listener)

    def encode(
        self,
        counted: WordCounts,
        tokens: Spool,
        spool: Spool,
        settings: FitSettings,
        resumed: bool = False,
    ) -> Vocabulary:
        inherits = recipe_for(settings).inherits_words
        words = self.init.words if self.init is not None and inherits else ()
        return encode_counted(counted, tokens, spool, settings, self.given, words, resumed)
