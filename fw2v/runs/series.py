"""Many models from one reading of a corpus, for sweeps and comparisons. Nothing is written."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fw2v import io
from fw2v.engine.init import Pretrained
from fw2v.engine.trainer import Trainer
from fw2v.progress import Listener, Progress
from fw2v.runs.pipeline import Pipeline
from fw2v.runs.registry import recipe_for
from fw2v.runs.start import Settings, rules_following, settings_following
from fw2v.settings.files import SeriesFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import FILE, OUTPUT
from fw2v.settings.text_rules import TextRules
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import input_name
from fw2v.text.counting import WordCounts
from fw2v.text.reading import Reader
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary, encode_counted
from fw2v.vectors.word_vectors import WordVectors, load_vectors


class Fitted(NamedTuple):
    """One model of a series."""

    vectors: WordVectors
    trainer: Trainer
    seconds: float  # without compiling


class Series:
    """The inputs that the models of a sweep or a comparison share. All `sources` read alike."""

    def __init__(self, files: SeriesFiles, sources: Sequence[Source], listener: Listener) -> None:
        self._files, self._source, self.listener = files, sources[0], listener
        texts = [path for source in sources for path in source.files]
        check_outputs(files.named(OUTPUT), [*texts, *files.named(FILE).values()])
        self.given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
        self._init = load_vectors(files.init, files.input_format) if files.init else None

    def resolved(self, settings: Settings) -> Settings:
        """Check `settings` as `train` does, and return them with what `-init` brings."""
        recipe_for(settings).check(has_init=self._init is not None)
        return settings_following(self._init, settings, self._source.has_text)

    def rules(self, settings: FitSettings) -> TextRules:
        """Return the rules by which a model of these resolved `settings` reads the text."""
        return rules_following(self._init, self._source.rules, settings)

    def pretrained(self, settings: FitSettings) -> Pretrained | None:
        if self._init is None:
            return None
        return Pretrained(self._init, input_name(str(self._files.init)), settings.size)

    def count(self, chunks: Iterable[bytes], tokens: Spool, settings: FitSettings) -> WordCounts:
        with Reader(self.rules(settings), settings) as reader:
            return reader.read(chunks, tokens, self.listener)

    def encode(
        self, counted: WordCounts, tokens: Spool, spool: Spool, settings: FitSettings
    ) -> Vocabulary:
        inherits = recipe_for(settings).inherits_words
        words = self._init.words if self._init is not None and inherits else ()
        return encode_counted(counted, tokens, spool, settings, self.given, words)

    def pipeline(
        self, settings: FitSettings, spool: Spool, vocabulary: Vocabulary, phase: str
    ) -> Pipeline:
        """Return the pipeline of one model, which shows its progress as `phase`."""

        def show(progress: Progress) -> None:
            self.listener(dataclasses.replace(progress, phase=phase))

        return Pipeline(settings, spool, vocabulary, self.pretrained(settings), show)

    def fit(self, pipeline: Pipeline) -> Fitted:
        """Build, fit and report, once the pipeline's settings are chosen."""
        with pipeline.build() as trainer:
            trainer.compile()
            pipeline.fit(trainer)
        vectors = pipeline.trained_vectors(
            trainer, self.rules(pipeline.settings), self._files.as_flags()
        )
        return Fitted(vectors, trainer, sum(pipeline.clock.seconds.values()))
