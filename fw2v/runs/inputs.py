"""A corpus with the files of `-read-vocab` and `-init`, and the settings that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from fw2v import io
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.errors import SettingError
from fw2v.items.item_table import ItemTable
from fw2v.progress import Listener, log
from fw2v.runs.items import check_features
from fw2v.runs.recipe import SideInputs
from fw2v.runs.registry import recipe_for
from fw2v.settings.files import InitFiles, ItemFiles, RunFiles, SeriesFiles
from fw2v.settings.models import FitSettings, TrainSettings
from fw2v.settings.rules import flag, typed
from fw2v.settings.text import AUTO
from fw2v.sources.graph.source import GraphSource, as_corpus
from fw2v.sources.recognising import with_tokenize_settled
from fw2v.sources.source import Source
from fw2v.system.streams import input_name
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.labels import without_labels
from fw2v.tokens.reader import Reader
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.vectors.pretrained import Pretrained
from fw2v.vectors.word_vectors import WordVectors, load_vectors

Settings = TypeVar("Settings", bound=FitSettings)


@dataclass
class Inputs:
    """The inputs of one model or many. Unless `init` is given, `files` name it."""

    files: RunFiles | SeriesFiles
    sources: Sequence[Source]  # which all read alike
    listener: Listener
    init: WordVectors | None = None

    def __post_init__(self) -> None:
        files, self._settled = self.files, dict[str, str]()  # -tokenize, by what was given
        self.given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
        if self.init is None and isinstance(files, InitFiles | SeriesFiles) and files.init:
            self.init = load_vectors(files.init, files.input_format)
        self.table: ItemTable | None = None

    def _read_items(self, settings: TrainSettings) -> None:
        files, earlier = self.files, None if self.init is None else self.init.record.catalog
        if isinstance(files, ItemFiles) and files.items and not self.table:
            self.table = ItemTable.read(files, self.sources[0].rules, settings, earlier)
        if latest := self.table or earlier:
            check_features(settings, latest.feature_columns)

    def resolved(self, settings: Settings, resumed: bool = False) -> Settings:
        """Check `settings`, default them to those of `-init`, and settle `-tokenize auto`.

        A `resumed` run reads its text as it did before, whatever that looks like.
        """
        recipe = recipe_for(settings)
        recipe.check(has_init=self.init is not None)
        of_init = {} if self.init is None else recipe.settings_of(self.init)
        if settings.graph or not self.sources[0].has_text:
            of_init.pop("tokenize", None)
        has_items = bool(getattr(self.files, "items", None))
        of_corpus = recipe.defaults_for(self.sources[0].rules.columns, has_items)
        settings = settings.defaulting_to(of_corpus | of_init)
        self.sources = [as_corpus(source, settings) for source in self.sources]
        if isinstance(settings, TrainSettings):
            self._read_items(settings)
        elif has_items:
            raise SettingError(f"-items does not go with -model {settings.model}.")
        if recipe.has_labels:  # a classifier needs no choice, as it learns tokens and words alike
            return settings
        asked = settings.tokenize
        if asked not in self._settled and (asked == AUTO or not resumed):
            sources = [source.with_rules(self.rules(settings)) for source in self.sources]
            self._settled[asked] = with_tokenize_settled(sources, self.files, settings).tokenize
        if asked == AUTO:
            settings = settings.amended({"tokenize": self._settled[asked]})
        for name, was in of_init.items():
            if name in ("tokenize", "lowercase") and getattr(settings, name) != was:
                log.warning(
                    f"The model of -init was trained with {flag(name)} {typed(name, was)}, so its "
                    "words may be spelt otherwise than this corpus's."
                )
        return settings

    def rules(self, settings: FitSettings) -> TextRules:
        """Return the text rules of resolved `settings`. Their lists default to those of `-init`."""
        rules = self.sources[0].rules.with_splitting(settings)
        return rules if self.init is None else rules.with_lists_of(self.init.record.rules)

    def pretrained(self, settings: FitSettings) -> Pretrained | None:
        name = input_name(getattr(self.files, "init", ""))
        return None if self.init is None else Pretrained(self.init, name, settings.size)

    def read(self, tokens: Spool, settings: FitSettings) -> WordCounts:
        """Spool and count the one corpus."""
        source = self.sources[0].with_rules(self.rules(settings))
        if isinstance(source, GraphSource):
            return source.count(tokens, settings, self.listener)
        return self.count(source.chunks(settings), tokens, settings)

    def count(self, chunks: Iterable[bytes], tokens: Spool, settings: FitSettings) -> WordCounts:
        if not recipe_for(settings).has_labels:
            chunks = without_labels(chunks, settings.text_rules)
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
        side = SideInputs(self.given, self.init, self.table, self.sources[0].rules.columns)
        return recipe_for(settings).encode(counted, tokens, spool, side, resumed)
