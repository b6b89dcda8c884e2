"""Reading corpora part by part, with the group, the block and the source of each part."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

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

CorpusInput = Sequence[str] | IterableCorpus  # A corpus is its paths, or a Python iterable.


def sources_of(
    corpora: Mapping[str, CorpusInput],
    files: GroupFiles,
    rules: TextRules,
    originals: Originals,
    keeps_text: bool,
) -> list[Source]:
    """Return a source for each corpus.

    :param corpora: The corpora, by the flags that name them.
    :param files: The flags that divide the corpora into groups and blocks.
    :param originals: Where the rows of a table are copied to.
    :param keeps_text: Whether passages will be quoted, for which each row's place must be known.
    """
    is_divided = bool(files.by or files.block)
    has_iterable = any(isinstance(corpus, IterableCorpus) for corpus in corpora.values())
    if is_divided and has_iterable:
        raise SettingError("by= and block= are for files and tables.")
    quotes_rows = keeps_text and rules.columns and not rules.columns.keys and not has_iterable

    sources: list[Source] = []
    for flag, corpus in corpora.items():
        if isinstance(corpus, IterableCorpus):
            sources.append(RowSource(corpus=corpus, rules=rules))
        elif is_divided or quotes_rows:
            sources.append(
                AnnotatedSource(corpus, flag, rules, division=files, originals=originals)
            )
        else:
            sources.append(Source(corpus, flag, rules))
    return sources


def _part_of(source: Source, number: int, corpus_name: str) -> Part:
    """Describe the part of `source` with this `number`, which has just been reached."""
    if isinstance(source, AnnotatedSource):
        return source.parts[number]
    is_file = source.files and not source.rules.columns
    name = input_name(source.files[number]) if is_file else corpus_name
    return Part(group=corpus_name, block=None, originals=[], name=name)


def _copying(text: Iterable[bytes], part: Part, originals: Originals) -> Iterator[bytes]:
    """Yield `text`, copy it to `originals`, and note its place there in `part`."""
    start = originals.length
    for chunk in text:
        originals.append(chunk)
        yield chunk
    part.originals.append(Original(name=part.name, row=0, start=start, stop=originals.length))


def read_parts(
    series: Series,
    names: Sequence[str],
    settings: TrainSettings,
    spool: Spool,
    originals: Originals | None,
) -> tuple[Vocabulary, list[tuple[Part, Span]]]:
    """Read the corpora of `series` into `spool`.

    :param names: The name of each corpus, which is its group unless a column gives others.
    :param originals: Where the text is kept as it was written, or None not to keep it.
    :return: The vocabulary, and each part with its place in `spool`.
    """
    parts: list[Part] = []

    def chunks() -> Iterator[bytes]:
        for name, source in zip(names, series.sources, strict=True):
            texts = source.with_rules(series.rules(settings)).chunks_by_part(settings)
            for number, text in enumerate(texts):
                part = _part_of(source, number, name)
                parts.append(part)
                if originals is None or part.originals:  # A table's rows are copied already.
                    yield from text
                else:
                    yield from _copying(text, part, originals)
                yield b""  # An empty chunk puts a break in the spool.

    counted = series.count(chunks(), spool, settings)
    vocabulary = series.encode(counted, spool, spool, settings)
    spans = pairwise([0, *spool.breaks])
    return vocabulary, list(zip(parts, spans, strict=True))
