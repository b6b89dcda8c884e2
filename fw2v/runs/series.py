"""Many models from one reading of a corpus, for sweeps and comparisons. Nothing is written."""

import dataclasses
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fw2v import io
from fw2v.engine.init import Pretrained
from fw2v.engine.trainer import Trainer
from fw2v.errors import SettingError
from fw2v.progress import Listener, Progress
from fw2v.runs.registry import recipe_for
from fw2v.runs.run import trained_vectors
from fw2v.runs.start import Settings, following
from fw2v.settings.files import SeriesFiles
from fw2v.settings.models import FitSettings, GloveSettings
from fw2v.settings.rules import FILE, OUTPUT
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import input_name
from fw2v.text.counting import WordCounts
from fw2v.text.reading import Reader
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary, encode_counted
from fw2v.vectors.word_vectors import WordVectors, load_vectors


class Fitted(NamedTuple):
    vectors: WordVectors
    trainer: Trainer
    seconds: float  # without compiling


class Series:
    """All the `sources` are read by the same rules."""

    def __init__(self, files: SeriesFiles, sources: Sequence[Source], listener: Listener) -> None:
        self._files, self.sources, self.listener = files, sources, listener
        texts = [path for source in sources for path in source.files]
        check_outputs(files.named(OUTPUT), [*texts, *files.named(FILE).values()])
        self.given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
        self._init = load_vectors(files.init, files.input_format) if files.init else None

    def settled(self, settings: Settings) -> Settings:
        """With what `-init` brings."""
        if self._init is None and settings.given().keys() & {"freeze", "init_rate"}:
            raise SettingError("-freeze and -init-rate need -init FILE, the vectors to start from.")
        if self._init is not None and isinstance(settings, GloveSettings):
            raise SettingError("-init does not go with -model glove.")
        return following(self._init, settings, self.sources[0])

    def inheritance(self, settings: FitSettings) -> Pretrained | None:
        if self._init is None:
            return None
        return Pretrained(self._init, input_name(str(self._files.init)), settings.size)

    def count(self, chunks: Iterable[bytes], tokens: Spool, settings: FitSettings) -> WordCounts:
        with Reader(self.sources[0].reading, settings) as reader:
            return reader.read(chunks, tokens, self.listener)

    def encode(
        self, counted: WordCounts, tokens: Spool, spool: Spool, settings: FitSettings
    ) -> Vocabulary:
        inherits = recipe_for(settings).inherits_words
        words = self._init.words if self._init is not None and inherits else ()
        return encode_counted(counted, tokens, spool, settings, self.given, words)

    def fit(
        self, settings: FitSettings, spool: Spool, vocabulary: Vocabulary, phase: str
    ) -> Fitted:
        def show(progress: Progress) -> None:
            self.listener(dataclasses.replace(progress, phase=phase))

        init, began = self.inheritance(settings), time.perf_counter()
        with recipe_for(settings).build(spool, vocabulary, init, show) as trainer:
            seconds = time.perf_counter() - began
            trainer.compile()
            began = time.perf_counter() - seconds
            trainer.run(show)
        seconds = time.perf_counter() - began
        vectors = trained_vectors(trainer, vocabulary, init, {}, self.sources[0], settings)
        return Fitted(vectors, trainer, seconds)
