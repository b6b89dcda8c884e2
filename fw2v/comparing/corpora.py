"""One or more corpora in one spool, with one vocabulary, and the models trained on it."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from fw2v.comparing.annotations import AnnotatedSource
from fw2v.comparing.documents import Span, documents_of, joined
from fw2v.comparing.duplicates import Unique, without_duplicates
from fw2v.comparing.results import Group
from fw2v.errors import SettingError
from fw2v.formats.model import MODEL, Model
from fw2v.progress import Listener, log
from fw2v.runs.health import check_health
from fw2v.runs.pipeline import Pipeline
from fw2v.runs.series import Series
from fw2v.settings.files import DriftFiles, SeriesFiles
from fw2v.settings.models import TrainSettings
from fw2v.settings.text_rules import TextRules
from fw2v.system.streams import decode_argument, examples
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
    groups: list[Group]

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


class _Part(NamedTuple):
    """A file, or some rows of a table, as it was read."""

    span: Span
    group: str
    block: str | None


def _sources(given: Mapping[str, Given], files: SeriesFiles, rules: TextRules) -> list[Source]:
    if not (isinstance(files, DriftFiles) and (files.by or files.block)):
        return [
            RowSource(x, rules) if isinstance(x, Rows) else Source(x, flag, rules)
            for flag, x in given.items()
        ]
    if any(isinstance(own, Rows) for own in given.values()):
        raise SettingError("by= and block= are for files and tables.")
    columns = [decode_argument(name) for name in (files.by, files.block) if name]
    return [
        AnnotatedSource(cast(Sequence[str], x), flag, rules, columns, files.metadata)
        for flag, x in given.items()
    ]


def _read_parts(
    series: Series, names: Sequence[str], settings: TrainSettings, spool: Spool
) -> tuple[Vocabulary, list[_Part]]:
    owners: list[tuple[int, int]] = []  # each part's source, and its number there

    def chunks() -> Iterator[bytes]:
        for at, source in enumerate(series.sources):
            parts = source.with_rules(series.rules(settings)).chunks_by_part(settings)
            for number, part in enumerate(parts):
                yield from part
                yield b""
                owners.append((at, number))

    vocabulary = series.encode(series.count(chunks(), spool, settings), spool, spool, settings)
    by, block = (getattr(series.files, name, None) for name in ("by", "block"))
    found = []
    for span, (at, number) in zip(pairwise([0, *spool.breaks]), owners, strict=True):
        source = series.sources[at]
        cells = source.cells[number] if isinstance(source, AnnotatedSource) else ()
        found.append(_Part(span, cells[0] if by else names[at], cells[-1] if block else None))
    return vocabulary, found


def _chosen_groups(files: DriftFiles, parts: Sequence[_Part]) -> list[str]:
    present = sorted({part.group for part in parts} - {""})
    names = list(map(decode_argument, files.groups)) or present
    if len(names) != 2 or not set(names) <= set(present):
        raise SettingError(
            f"The column {files.by} has {len(present):,} value(s): {examples(present, 20)}. "
            "Name two of them with -groups A,B."
        )
    return names


def _copy_group(read: Spool, parts: list[_Part], spool: Spool) -> tuple[list[int], Unique]:
    """Append one group without its duplicates, and return the bounds of its parts or blocks."""
    unique, bounds = without_duplicates(read, [part.span for part in parts]), [spool.length]
    blocks = defaultdict[object, list[Span]](list)
    for at, (part, spans) in enumerate(zip(parts, unique.spans, strict=True)):
        blocks[at if part.block is None else part.block] += spans
    for spans in blocks.values():
        for span in spans:
            for ids in read.pieces(*span):
                spool.append(ids)
        bounds.append(spool.length)
    return bounds, unique


@contextlib.contextmanager
def read_corpora(
    given: Mapping[str, Given], files: SeriesFiles, settings: TrainSettings, listener: Listener
) -> Iterator[Corpora]:
    """Read each corpus once. The keys of `given` are the flags that name them."""
    series = Series(files, _sources(given, files, TextRules.of(files, settings)), listener)
    settings, names = series.resolved(settings), [flag[1:] for flag in given]
    if settings.graph:
        raise SettingError(
            "-graph 1 does not go here, as walks are no sample of independent texts."
        )
    with Spool() as spool:
        with Spool() as read:
            vocabulary, parts = _read_parts(series, names, settings, read)
            if lacking := sum(not part.group or part.block == "" for part in parts):
                log.warning(
                    f"Left out {lacking:,} document(s) with nothing in the column of -by or -block."
                )
            if isinstance(files, DriftFiles) and files.by:
                names = _chosen_groups(files, parts)
            members = ([p for p in parts if p.group == name and p.block != ""] for name in names)
            copied = [_copy_group(read, own, spool) for own in members]
        documents, groups = [], []
        for name, (bounds, unique) in zip(names, copied, strict=True):
            title = f"The -{name} corpus" if f"-{name}" in given else f"The group {name}"
            spans, unit = documents_of(spool, bounds, title, getattr(files, "block", None))
            log.info(f"{title} counts as {len(spans):,} {unit}.")
            if unique.documents or unique.lines:
                log.info(
                    f"It had {unique.documents:,} duplicate document(s) and {unique.lines:,} "
                    f"repeated passage(s), which count once."
                )
            documents.append(spans)
            groups.append(Group(name, unit, len(spans), unique.documents, unique.lines))
        if spool.tokens < read.tokens and series.given is None:
            tokens = vocabulary.tokens * spool.tokens // read.tokens
            counts = spool.counts(len(vocabulary.words))
            vocabulary = dataclasses.replace(
                vocabulary, counts=counts, tokens=tokens, lines=spool.lines
            )
        pipeline = Pipeline(settings, spool, vocabulary)
        pipeline.choose()
        yield Corpora(
            series, cast(TrainSettings, pipeline.settings), spool, vocabulary, documents, groups
        )
