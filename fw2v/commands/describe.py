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
from fw2v.formats.detect import FASTTEXT_START, looks_like_vectors, recognise
from fw2v.formats.model import read_model
from fw2v.formats.pairs import read_pairs
from fw2v.formats.pickles import PICKLE_START
from fw2v.formats.questions import read_questions
from fw2v.formats.records import CHECKPOINT, ClassifierRecord, Stored
from fw2v.formats.word2vec import is_whole
from fw2v.settings.classifier import SupervisedSettings
from fw2v.settings.text import TextSettings
from fw2v.sweep.folder import SweepFolder
from fw2v.sweep.table import columns_of, flag_names
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import input_name, is_stream, read_pieces
from fw2v.tokens.reader import TextReader
from fw2v.tokens.text_rules import AS_WRITTEN, TextRules, WordList

Facts = dict[str, Any]

_LINES_SAMPLED = 50
_VOCABULARY_LINE = re.compile(rb"\s*\S+\s+\d+\s*")
# Two words, perhaps a part of speech, and then only numbers.
_PAIR_LINE = re.compile(rb"(?:[^\d\s,;|]+[\t,;| ]){2,3}-?\d[\d\s.,;|-]*")
_FIRST_WORDS = 5


def _summary(stored: Stored) -> Facts:
    words, vectors, model = stored
    facts = {"words": len(words), "size": vectors.shape[1], "first_words": words[:_FIRST_WORDS]}
    if isinstance(model, ClassifierRecord):
        labels = model.parts.labels
        return {"labels": len(labels), "first_labels": labels[:_FIRST_WORDS]} | facts
    return facts


def _of_archive(archive: Archive, verify: bool) -> Facts:
    if verify:
        archive.verify()
    if archive.kind is CHECKPOINT and archive.record.get("model") == SupervisedSettings.model:
        return {"kind": "checkpoint"} | {
            x: archive.record[x] for x in ("model", "finished", "settings")
        }
    stored = read_model(archive)
    report, rules, record = stored.record.report, stored.record.rules, archive.record
    reading = {flag[1:]: names for flag, names in rules.columns.flags().items()}
    listed = {"stopwords": rules.stopwords, "phrases": rules.phrases}
    lists = {f"{name}_lines": len(own.lines) for name, own in listed.items() if own}
    if catalog := stored.record.catalog:
        columns = {"item-features": catalog.feature_columns, "item-name": catalog.name_column}
        reading |= {name: own for name, own in columns.items() if own}
    return {
        "kind": archive.kind.noun,
        "holds": stored.record.kind,
        "version": record["format_version"],
        "written_by": f"fw2v {record.get('fw2v')}",
        "bytes": archive.length,
        "verified": verify,
        **_summary(stored),
        "matrices": archive.shapes,
        **({"finished": record.get("finished")} if archive.kind is CHECKPOINT else {}),
        **report,
        "reading": reading | ({"unit": rules.unit} if report else {}),
        **lists,
    }


def _of_vectors(path: str, head: bytes, rest: Iterator[bytes], input_format: str | None) -> Facts:
    stored = io.read_opened(path, (head, rest), input_format)
    if kind := stored.record.file_format:
        noun = "fastText classifier" if isinstance(stored.record, ClassifierRecord) else kind.noun
        return {"kind": noun, **_summary(stored), "settings": stored.record.settings}
    layout = recognise(head.removeprefix(codecs.BOM_UTF8), input_format, is_whole(head))
    name = "binary" if layout.binary else "glove" if layout.rows is None else "text"
    return {"kind": "vectors", "format": name, **_summary(stored)}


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
        from fw2v.sources.tables.database import connected
        from fw2v.sources.tables.opening import column_names

    with connected(1) as database:
        return {"kind": "table", "columns": column_names(database, path)}


def _of_text(path: str) -> Facts:
    from fw2v.sources.source import Source
    from fw2v.tokens.inspection import warn_if_not_split
    from fw2v.tokens.spool import Spool

    source, settings = Source([path], "info"), TextSettings()
    with Spool() as spool:
        counted = TextReader(AS_WRITTEN).read(
            source.chunks(settings), spool, settings, may_prune=True
        )
    warn_if_not_split(counted, settings)
    sizes = {"files": len(source.files), "lines": counted.lines, "tokens": counted.tokens}
    return {"kind": "text", **sizes, "distinct_tokens": len(counted)}


def _of_folder(path: str) -> Facts:
    if not (runs := SweepFolder(path).runs()):
        return _of_text(path)
    columns = columns_of(runs)
    swept = ["-" + name for name in flag_names(columns)]
    return {"kind": "sweep", "runs": len(runs), "combinations": len(columns), "swept": swept}


def _of_file(path: str, input_format: str | None, verify: bool) -> Facts:
    from fw2v.sources.files import REPORT_START

    if isinstance(opened := io.open_vectors(path), Archive):
        return _of_archive(opened, verify)
    head = opened[0].removeprefix(codecs.BOM_UTF8)
    lines = [line for line in head[:100_000].splitlines() if line.strip()][:_LINES_SAMPLED]

    def mostly(pattern: re.Pattern[bytes]) -> bool:
        fitting = [line for line in lines if pattern.fullmatch(line) and len(line.split()) <= 25]
        return len(fitting) > 0.8 * len(lines)

    if head.startswith(b"# fw2v phrases"):
        return _of_phrases(path)
    if REPORT_START.match(head):
        return _of_report(path)
    if head.startswith(b"PAR1"):
        return _of_table(path)
    if input_format or FASTTEXT_START.match(head) or PICKLE_START.match(head):
        return _of_vectors(path, *opened, input_format)
    # Vocabularies and pairs come first, as they are also valid files of very short vectors.
    if mostly(_VOCABULARY_LINE) and b"\0" not in head:
        return _of_vocabulary(path)
    if any(re.match(rb":\s", line) for line in lines[:3]):
        return _of_questions(path)
    if mostly(_PAIR_LINE):
        return _of_pairs(path)
    if looks_like_vectors(head, is_whole(opened[0])):
        return _of_vectors(path, *opened, None)
    from fw2v.sources.opening import may_be_table  # Numba is slow to import.

    return _of_table(path) if may_be_table(path, head) else _of_text(path)


def describe(path: str, input_format: str | None, verify: bool) -> Facts:
    if os.path.isdir(path):
        return _of_folder(path)
    if is_stream(path):
        with readable_copy(read_pieces(path), input_name(path)) as copy:
            return _of_file(copy, input_format, verify)
    return _of_file(path, input_format, verify)
