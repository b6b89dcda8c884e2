"""Reading corpora part by part, with the group, the block and the source of each part."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import cast

from fw2v.comparing.annotations import AnnotatedSource, Part
from fw2v.comparing.documents import Span
from fw2v.comparing.originals import Original, Originals
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.errors import SettingError
from fw2v.runs.series import Series
from fw2v.settings.files import GroupFiles
from fw2v.settings.models import TrainSettings
from fw2v.sources.iterables import IterableCorpus
from fw2v.sources.source import RowSource, Source
from fw2v.system.streams import input_name
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules

Given = Sequence[str] | IterableCorpus


def sources_of(
    given: Mapping[str, Given],
    files: GroupFiles,
    rules: TextRules,
    originals: Originals,
    keeps_text: bool,
) -> list[Source]:
    """Return a source for each corpus. The keys of `given` are the flags that name them."""
    has_rows = any(isinstance(own, IterableCorpus) for own in given.values())
    if (files.by or files.block) and has_rows:
        raise SettingError("by= and block= are for files and tables.")
    quotes_rows = keeps_text and rules.columns and not (rules.columns.keys or has_rows)
    if files.by or files.block or quotes_rows:
        return [
            AnnotatedSource(
                cast(Sequence[str], own), flag, rules, division=files, originals=originals
            )
            for flag, own in given.items()
        ]
    return [
        RowSource(given=own, rules=rules)
        if isinstance(own, IterableCorpus)
        else Source(own, flag, rules)
        for flag, own in given.items()
    ]


def _part_of(source: Source, number: int, name: str) -> Part:
    if isinstance(source, AnnotatedSource):
        return source.parts[number]
    is_file = source.files and not source.rules.columns
    return Part(name, None, [], input_name(source.files[number]) if is_file else name)


def read_parts(
    series: Series,
    names: Sequence[str],
    settings: TrainSettings,
    spool: Spool,
    originals: Originals | None,
) -> tuple[Vocabulary, list[tuple[Part, Span]]]:
    """Spool the corpora of `series`, which have these `names`. Keep their text in `originals`."""
    parts: list[Part] = []

    def chunks() -> Iterator[bytes]:
        for name, source in zip(names, series.sources, strict=True):
            texts = source.with_rules(series.rules(settings)).chunks_by_part(settings)
            for number, text in enumerate(texts):
                parts.append(part := _part_of(source, number, name))
                if originals is None or part.originals:
                    yield from text
                else:
                    start = originals.length
                    for chunk in text:
                        originals.append(chunk)
                        yield chunk
                    part.originals.append(Original(part.name, 0, start, originals.length))
                yield b""

    vocabulary = series.encode(series.count(chunks(), spool, settings), spool, spool, settings)
    return vocabulary, list(zip(parts, pairwise([0, *spool.breaks]), strict=True))
