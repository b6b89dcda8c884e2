"""One or more corpora in one spool, with one vocabulary, and the models trained on it."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
from threadpoolctl import threadpool_limits

from fw2v.comparing.annotations import AnnotatedSource, Part
from fw2v.comparing.documents import (
    ENOUGH_DOCUMENTS,
    MIN_TOKENS,
    Layout,
    Span,
    documents_of,
    joined,
    subsample,
)
from fw2v.comparing.duplicates import Unique, without_duplicates
from fw2v.comparing.originals import Original, Originals
from fw2v.comparing.parts import Given, read_parts, sources_of
from fw2v.comparing.results import Group
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.errors import SettingError
from fw2v.formats.records import ModelRecord
from fw2v.progress import Listener, log
from fw2v.runs.health import check_health
from fw2v.runs.pipeline import Pipeline
from fw2v.runs.series import Series
from fw2v.settings.files import MAX_GROUPS, GroupFiles, SeriesFiles
from fw2v.settings.models import TrainSettings
from fw2v.system.streams import examples
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.tokens.tokenizer import UNKNOWN
from fw2v.types import LINE_END, Longs
from fw2v.vectors.chosen import chosen_words
from fw2v.vectors.word_vectors import WordVectors


class Corpora(NamedTuple):
    series: Series
    settings: TrainSettings
    spool: Spool
    vocabulary: Vocabulary
    documents: Sequence[list[Span]]  # of each group
    groups: Sequence[Group]
    originals: Originals
    written: list[list[Original]]  # each group's places in `originals`, if its text was kept

    @property
    def spans(self) -> list[Span]:
        """The documents of all the groups in turn."""
        return [span for own in self.documents for span in own]

    @property
    def sizes(self) -> Longs:
        """The number of documents in each group."""
        return np.array([len(own) for own in self.documents])

    def counts(self) -> Longs:
        """Count the words, by group and then by word."""
        spans = (joined(own, 1)[0] for own in self.documents)
        return np.array([self.spool.counts(len(self.vocabulary.words), *span) for span in spans])

    def lexicon(self) -> WordVectors:
        """Return the vocabulary without vectors, to find words as the corpus would spell them."""
        words, rules = self.vocabulary.words, self.series.rules(self.settings)
        model = ModelRecord(rules=rules, knows_rules=True)
        return WordVectors(words, np.zeros((len(words), 1), np.float32), model)

    def rows_of(self, given: Sequence[str]) -> list[int]:
        """Return the rows of the words that `-words` has `given`."""
        known = self.lexicon()
        rows = list(map(known.row, chosen_words(known, given)))
        if given and not rows:
            raise SettingError("-words names no word.")
        return rows

    def train(self) -> WordVectors:
        return self._train_on(self.spool, self.vocabulary.counts, 0, "Training")

    def _train_on(self, spool: Spool, counts: Longs, run: int, phase: str) -> WordVectors:
        """Return a model of `spool`, the text or a sample of it. Each `run` has its own seed."""
        vocabulary = dataclasses.replace(self.vocabulary, counts=counts)
        settings = dataclasses.replace(self.settings, seed=(self.settings.seed + run) % 2**63)
        pipeline = self.series.pipeline(settings, spool, vocabulary, phase)
        vectors, trainer = self.series.fit(pipeline)
        if run == 0:
            check_health(vectors, vocabulary, trainer, settings)
        return vectors

    def train_on_sample(self, fraction: float, run: int, phase: str) -> tuple[WordVectors, Longs]:
        """Return a model of some of the documents, and the counts there of its words."""
        with Spool() as sample:
            for start, stop in subsample(self.spans, fraction, self.settings.seed, run):
                for ids in self.spool.pieces(start, stop):
                    sample.append(ids)
                sample.append(np.array([LINE_END], np.int32))
            counts = sample.counts(len(self.vocabulary.words))
            if self.series.given_counts is None:
                counts[counts < self.settings.min_count] = 0
            kept = np.where(counts, np.arange(len(counts)), UNKNOWN).astype(np.int32)
            sample.rewrite(kept, sample)
            return self._train_on(sample, counts, run, phase), counts


class _Copied(NamedTuple):
    """A group as it stands in the spool, without its duplicates."""

    bounds: list[int]  # of its parts, or of its blocks
    unique: Unique
    originals: list[Original]


def _copy_group(read: Spool, parts: list[tuple[Part, Span]], spool: Spool) -> _Copied:
    unique, bounds = without_duplicates(read, [span for _, span in parts]), [spool.length]
    blocks, originals = defaultdict[object, list[Span]](list), list[Original]()
    for at, ((part, _), spans) in enumerate(zip(parts, unique.spans, strict=True)):
        blocks[at if part.block is None else part.block] += spans
        originals += part.originals if spans else []
    for spans in blocks.values():
        for span in spans:
            for ids in read.pieces(*span):
                spool.append(ids)
        bounds.append(spool.length)
    return _Copied(bounds, unique, originals)


def _without_small(copied: dict[str, _Copied]) -> dict[str, _Copied]:
    """Leave out the groups that are too small to judge, if two or more are then left."""
    large = {k: own for k, own in copied.items() if own.bounds[-1] - own.bounds[0] >= MIN_TOKENS}
    if len(large) < 2 or len(large) == len(copied):
        return copied
    log.warning(
        f"Left out for having fewer than {MIN_TOKENS:,} tokens of the vocabulary: "
        f"{examples((name for name in copied if name not in large), MAX_GROUPS)}."
    )
    return large


def _divided(
    spool: Spool, copied: dict[str, _Copied], files: GroupFiles, annotated: list[AnnotatedSource]
) -> Iterator[tuple[list[Span], Group]]:
    """Yield the documents and the description of each group."""
    parts = sum(len(set(own.bounds)) - 1 for own in copied.values())
    layout = Layout(len(copied), files.block, bool(files.by) and parts >= ENOUGH_DOCUMENTS)
    for name, (bounds, unique, _) in copied.items():
        title = f"The group {name}" if files.by else f"The -{name} corpus"
        spans, unit = documents_of(spool, bounds, title, layout)
        log.info(f"{title} counts as {len(spans):,} {unit}.")
        duplicates = unique.documents + sum(source.duplicates[name] for source in annotated)
        if duplicates or unique.lines:
            log.info(
                f"It had {duplicates:,} duplicate document(s) and {unique.lines:,} "
                f"repeated passage(s), which count once."
            )
        start = annotated[0].starts[name] if files.cuts else None
        yield spans, Group(name, unit, len(spans), duplicates, unique.lines, start)


@contextlib.contextmanager
def read_corpora(
    given: Mapping[str, Given],
    files: SeriesFiles,
    settings: TrainSettings,
    listener: Listener,
    keeps_text: bool = False,
) -> Iterator[Corpora]:
    """Read each corpus once. The keys of `given` are the flags that name them."""
    division = files if isinstance(files, GroupFiles) else GroupFiles()
    with Originals() as originals, Spool() as spool:
        sources = sources_of(given, division, TextRules.of(files, settings), originals, keeps_text)
        series, names = Series(files, sources, listener), [flag[1:] for flag in given]
        settings = series.resolved(settings)
        if settings.graph:
            raise SettingError(
                "The model of -init is of a graph, whose walks are no sample of independent texts."
            )
        annotated = [source for source in sources if isinstance(source, AnnotatedSource)]
        with Spool() as read:
            kept = originals if keeps_text else None
            vocabulary, parts = read_parts(series, names, settings, read, kept)
            copied = {
                name: _copy_group(read, [own for own in parts if own[0].group == name], spool)
                for name in (annotated[0].starts if division.by else names)
            }
        copied = copied if division.groups else _without_small(copied)
        documents, groups = zip(*_divided(spool, copied, division, annotated), strict=True)
        if spool.tokens < read.tokens and series.given_counts is None:
            tokens = vocabulary.tokens * spool.tokens // read.tokens
            counts = spool.counts(len(vocabulary.words))
            vocabulary = dataclasses.replace(
                vocabulary, counts=counts, tokens=tokens, lines=spool.lines
            )
        pipeline = Pipeline(settings, spool, vocabulary)
        pipeline.choose()
        chosen = cast(TrainSettings, pipeline.settings)
        written = [own.originals for own in copied.values()]
        # BLAS adds in an order that follows its threads, and so the machine's cores.
        with threadpool_limits(1, "blas"):
            yield Corpora(series, chosen, spool, vocabulary, documents, groups, originals, written)
