"""The facts that `info` prints about a file, from the reader that its first lines suggest."""

import codecs
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from fw2v import io
from fw2v.errors import Fw2vError, needing_extra
from fw2v.formats.archive import Archive
from fw2v.formats.detect import looks_like_vectors, recognise
from fw2v.formats.model import read_model
from fw2v.formats.pairs import read_pairs
from fw2v.formats.questions import read_questions
from fw2v.formats.records import CHECKPOINT, ClassifierRecord, ModelRecord, Stored, Word2vecRecord
from fw2v.formats.word2vec import is_whole
from fw2v.settings.classifier import SupervisedSettings
from fw2v.settings.text import TextSettings
from fw2v.sweep.folder import SweepFolder
from fw2v.sweep.table import columns_of, flag_names
from fw2v.system.scratch import readable_copy
from fw2v.system.signatures import FASTTEXT_START, PICKLE_START
from fw2v.system.streams import input_name, is_stream, read_pieces
from fw2v.tokens.reader import TextReader
from fw2v.tokens.text_rules import AS_WRITTEN, TextRules, WordList

Facts = dict[str, Any]

# A file's kind is guessed from this many lines that are not blank, within this many bytes.
_LINES_SAMPLED = 50
_BYTES_SAMPLED = 100_000
_FITTING_SHARE = 0.8  # More than this share of those lines must have the form of that kind.
_MOST_FIELDS = 25  # A line with more is taken for neither a word's count nor a rated pair.
_VOCABULARY_LINE = re.compile(rb"\s*\S+\s+\d+\s*")
# Two words, perhaps a part of speech, and then only numbers.
_PAIR_LINE = re.compile(rb"(?:[^\d\s,;|]+[\t,;| ]){2,3}-?\d[\d\s.,;|-]*")
_SECTION_LINE = re.compile(rb":\s")  # Such a line heads each section of analogy questions.
_PHRASES_START = b"# fw2v phrases"
_PARQUET_START = b"PAR1"
_FIRST_WORDS = 5  # This many words, and labels, are shown.


def _summary(stored: Stored) -> Facts:
    """Return the numbers of words and of any labels, with the first few of each."""
    words, vectors, record = stored
    facts: Facts = {}
    if isinstance(record, ClassifierRecord):
        facts["labels"] = len(record.parts.labels)
        facts["first_labels"] = record.parts.labels[:_FIRST_WORDS]
    facts["words"] = len(words)
    facts["size"] = vectors.shape[1]
    facts["first_words"] = words[:_FIRST_WORDS]
    return facts


def _reading_flags(record: ModelRecord) -> Facts:
    """Return the flags, without their dashes, by which a model's corpus and items were read."""
    flags: Facts = {flag[1:]: names for flag, names in record.rules.columns.flags().items()}
    if record.catalog and record.catalog.feature_columns:
        flags["item-features"] = record.catalog.feature_columns
    if record.catalog and record.catalog.name_column:
        flags["item-name"] = record.catalog.name_column
    if record.report:
        flags["unit"] = record.rules.unit
    return flags


def _of_archive(archive: Archive, verify: bool) -> Facts:
    if verify:
        archive.verify()
    is_checkpoint = archive.kind is CHECKPOINT
    if is_checkpoint and archive.record.get("model") == SupervisedSettings.model:
        return {
            "kind": "checkpoint",
            "model": archive.record["model"],
            "finished": archive.record["finished"],
            "settings": archive.record["settings"],
        }

    stored = read_model(archive)
    facts = {
        "kind": archive.kind.noun,
        "holds": stored.record.kind,
        "version": archive.record["format_version"],
        "written_by": f"fw2v {archive.record.get('fw2v')}",
        "bytes": archive.length,
        "verified": verify,
        **_summary(stored),
        "matrices": archive.shapes,
    }
    if isinstance(stored.record, Word2vecRecord) and (items := stored.record.items) and items.pairs:
        facts["item_pairs"] = len(items.pairs.partners)
    if is_checkpoint:
        facts["finished"] = archive.record.get("finished")
    facts.update(stored.record.report)
    facts["reading"] = _reading_flags(stored.record)
    rules = stored.record.rules
    if rules.stopwords:
        facts["stopwords_lines"] = len(rules.stopwords.lines)
    if rules.phrases:
        facts["phrases_lines"] = len(rules.phrases.lines)
    return facts


def _of_vectors(path: str, head: bytes, rest: Iterator[bytes], input_format: str | None) -> Facts:
    """Describe vectors or another tool's model, of which `head` has been read and `rest` not."""
    stored = io.read_opened(path, (head, rest), input_format)
    record = stored.record
    if record.file_format:
        is_classifier = isinstance(record, ClassifierRecord)
        noun = "fastText classifier" if is_classifier else record.file_format.noun
        return {"kind": noun, **_summary(stored), "settings": record.settings}

    layout = recognise(head.removeprefix(codecs.BOM_UTF8), input_format, whole=is_whole(head))
    if layout.binary:
        format_name = "binary"
    elif layout.rows is None:
        format_name = "glove"
    else:
        format_name = "text"
    return {"kind": "vectors", "format": format_name, **_summary(stored)}


def _of_vocabulary(path: str) -> Facts:
    counts = io.read_vocabulary(path)
    return {"kind": "vocabulary", "words": len(counts), "first_words": list(counts)[:_FIRST_WORDS]}


def _of_questions(path: str) -> Facts:
    sections = {section.name: len(section.questions) for section in read_questions(path)}
    return {"kind": "questions", "questions": sum(sections.values()), "sections": sections}


def _of_pairs(path: str) -> Facts:
    scores = [pair.score for pair in read_pairs(path)]
    return {"kind": "pairs", "pairs": len(scores), "lowest": min(scores), "highest": max(scores)}


def _of_phrases(path: str) -> Facts:
    from fw2v.tokens.lists import phrase_passes

    passes = phrase_passes(TextRules(phrases=WordList.read(path)))
    return {"kind": "phrases", "phrases": sum(map(len, passes)), "passes": len(passes)}


def _of_report(path: str) -> Facts:
    try:
        report = json.loads(b"".join(read_pieces(path)))
    except ValueError as error:
        raise Fw2vError(f"The report {path} is damaged ({error}).") from None
    return {"kind": "report", "version": report.pop("format_version"), **report}


def _of_table(path: str) -> Facts:
    with needing_extra("tables", "Reading a table"):
        from fw2v.sources.tables.content import open_content
        from fw2v.sources.tables.reading import open_table

    with open_content(path, "utf-8") as content, open_table(content, TextRules(), 1) as table:
        return {"kind": "table", "columns": list(dict.fromkeys(table.names)) if table else []}


def _of_text(path: str) -> Facts:
    from fw2v.sources.source import Source
    from fw2v.tokens.inspection import warn_if_not_split
    from fw2v.tokens.spool import Spool

    source = Source([path], flag="info")
    settings = TextSettings()
    with Spool() as spool:
        counted = TextReader(AS_WRITTEN).read(
            source.chunks(settings), spool, settings, may_prune=True
        )
    warn_if_not_split(counted, settings)
    return {
        "kind": "text",
        "files": len(source.files),
        "lines": counted.lines,
        "tokens": counted.tokens,
        "distinct_tokens": len(counted),
    }


def _of_folder(path: str) -> Facts:
    runs = SweepFolder(path).runs()
    if not runs:
        return _of_text(path)
    columns = columns_of(runs)
    swept = ["-" + name for name in flag_names(columns)]
    return {"kind": "sweep", "runs": len(runs), "combinations": len(columns), "swept": swept}


def _mostly_match(lines: list[bytes], pattern: re.Pattern[bytes]) -> bool:
    fitting = [
        line for line in lines if pattern.fullmatch(line) and len(line.split()) <= _MOST_FIELDS
    ]
    return len(fitting) > _FITTING_SHARE * len(lines)


def _of_file(path: str, input_format: str | None, verify: bool) -> Facts:
    from fw2v.sources.files import REPORT_START

    opened = io.open_vectors(path)
    if isinstance(opened, Archive):
        return _of_archive(opened, verify)
    raw_head, rest = opened
    head = raw_head.removeprefix(codecs.BOM_UTF8)
    if head.startswith(_PHRASES_START):
        return _of_phrases(path)
    if REPORT_START.match(head):
        return _of_report(path)
    if head.startswith(_PARQUET_START):
        return _of_table(path)
    if input_format or FASTTEXT_START.match(head) or PICKLE_START.match(head):
        return _of_vectors(path, raw_head, rest, input_format)

    lines = [line for line in head[:_BYTES_SAMPLED].splitlines() if line.strip()][:_LINES_SAMPLED]
    # Vocabularies and pairs come first, as they are also valid files of very short vectors.
    if _mostly_match(lines, _VOCABULARY_LINE) and b"\0" not in head:
        return _of_vocabulary(path)
    if any(_SECTION_LINE.match(line) for line in lines[:3]):
        return _of_questions(path)
    if _mostly_match(lines, _PAIR_LINE):
        return _of_pairs(path)
    if looks_like_vectors(head, is_whole(raw_head)):
        return _of_vectors(path, raw_head, rest, input_format=None)
    from fw2v.sources.opening import may_be_table  # Numba is slow to import.

    return _of_table(path) if may_be_table(path, head) else _of_text(path)


def describe(path: str, input_format: str | None, verify: bool) -> Facts:
    """Return the facts about a file, a folder or a stream, by name and ready for JSON.

    :param input_format: The format of a file of vectors, or None to tell it from the content.
    :param verify: Whether to check all of a model or a checkpoint against its checksums.
    """
    if os.path.isdir(path):
        return _of_folder(path)
    if is_stream(path):
        with readable_copy(read_pieces(path), input_name(path)) as copy:
            return _of_file(copy, input_format, verify)
    return _of_file(path, input_format, verify)
