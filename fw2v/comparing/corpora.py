"""One or more corpora in one spool, with one vocabulary, and the models trained on it."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from fw2v.comparing.documents import Span, documents_of, joined
from fw2v.errors import SettingError
from fw2v.formats.model import MODEL, Model
from fw2v.progress import Listener
from fw2v.runs.health import check_health
from fw2v.runs.pipeline import Pipeline
from fw2v.runs.series import Series
from fw2v.settings.files import SeriesFiles
from fw2v.settings.models import TrainSettings
from fw2v.settings.text_rules import TextRules
from fw2v.text.iterables import Rows
from fw2v.text.sources import RowSource, Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary
from fw2v.types import Longs
from fw2v.vectors.chosen import chosen_words
from fw2v.vectors.word_vectors import WordVectors

Given = Sequence[str] | Rows


class Corpora(NamedTuple):
    series: Series
    settings: TrainSettings
    spool: Spool
    vocabulary: Vocabulary
    documents: list[list[Span]]  # of each corpus

    def counts(self, corpus: int) -> Longs:
        return self.spool.counts(len(self.vocabulary.words), *joined(self.documents[corpus], 1)[0])

    def rows_of(self, given: Sequence[str]) -> list[int]:
        """Return the rows of the `given` words, which are read as the corpus was."""
        words, rules = self.vocabulary.words, self.series.rules(self.settings)
        model = Model(MODEL, {"settings": self.settings.as_flags()}, rules)
        known = WordVectors(words, np.zeros((len(words), 1), np.float32), model)
        rows = list(map(known.row, chosen_words(known, given)))
        if given and not rows:
            raise SettingError("-words names no word.")
        return rows

    def train(self, spool: Spool, counts: Longs, run: int, phase: str) -> WordVectors:
        """Return a model of `spool`, the text or a sample of it. Each `run` has its own seed."""
        vocabulary = dataclasses.replace(self.vocabulary, counts=counts)
        settings = self.settings.amended({"seed": (self.settings.seed + run) % 2**63})
        pipeline = self.series.pipeline(settings, spool, vocabulary, phase)
        vectors, trainer = self.series.fit(pipeline)
        if run == 0:
            check_health(vectors, vocabulary, trainer, settings)
        return vectors


@contextlib.contextmanager
def read_corpora(
    given: Mapping[str, Given], files: SeriesFiles, settings: TrainSettings, listener: Listener
) -> Iterator[Corpora]:
    """Read each corpus once. The keys of `given` are the flags that name them."""
    rules = TextRules.of(files, settings)
    sources = [
        RowSource(own, rules) if isinstance(own, Rows) else Source(own, flag, rules)
        for flag, own in given.items()
    ]
    series = Series(files, sources, listener)
    settings, parts = series.resolved(settings), [0]
    if settings.graph:
        raise SettingError(
            "-graph 1 does not go here, as walks are no sample of independent texts."
        )

    def chunks() -> Iterator[bytes]:
        for source in sources:
            parts.append(parts[-1])
            for part in source.with_rules(series.rules(settings)).chunks_by_part(settings):
                yield from part
                yield b""
                parts[-1] += 1

    with Spool() as spool:
        vocabulary = series.encode(series.count(chunks(), spool, settings), spool, spool, settings)
        bounds = [0, *spool.breaks]
        documents = [
            documents_of(spool, bounds[parts[k] : parts[k + 1] + 1], f"The {flag} corpus")
            for k, flag in enumerate(given)
        ]
        pipeline = Pipeline(settings, spool, vocabulary)
        pipeline.choose()
        yield Corpora(series, cast(TrainSettings, pipeline.settings), spool, vocabulary, documents)
