"""What a file is and holds. Its first lines suggest a kind, and that reader confirms it."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

from fw2v import io
from fw2v.errors import Fw2vError, needing_extra
from fw2v.formats.archive import Archive
from fw2v.formats.detect import FASTTEXT_START, Layout, Unreadable, is_foreign, recognise
from fw2v.formats.model import CHECKPOINT, FASTTEXT, read_model
from fw2v.formats.pairs import read_pairs
from fw2v.formats.questions import read_questions
from fw2v.formats.word2vec import is_whole
from fw2v.progress import ignore
from fw2v.settings.text import TextSettings
from fw2v.settings.text_rules import TextRules, WordList
from fw2v.sweep.folder import SweepFolder
from fw2v.sweep.table import columns_of, flag_names
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import input_name, is_stream, read_pieces

Facts = dict[str, Any]

_LINES_JUDGED = 50
_COUNTED = re.compile(rb"\s*\S+\s+\d+\s*")
# Two words, perhaps a part of speech, and then only numbers.
_RATED = re.compile(rb"(?:[^\d\s,;|]+[\t,;| ]){2,3}-?\d[\d\s.,;|-]*")
_FIRST_WORDS = 5


def _of_archive(archive: Archive, verified: bool) -> Facts:
    words, vectors, model = read_model(archive)
    report, rules, record = model.report, model.rules, archive.record
    reading = {flag[1:]: names for flag, names in rules.columns.flags().items()}
    listed = {"stopwords": rules.stopwords, "phrases": rules.phrases}
    lists = {f"{name}_lines": len(own.lines) for name, own in listed.items() if own}
    return {
        "kind": archive.kind.noun,
        "version": record["format_version"],
        "written_by": f"fw2v {record.get('fw2v')}",
        "bytes": archive.length,
        "verified": verified,
        "words": len(words),
        "size": vectors.shape[1],
        "first_words": words[:_FIRST_WORDS],
        "matrices": archive.shapes,
        **({"finished": record.get("finished")} if archive.kind is CHECKPOINT else {}),
        **report,
        "reading": reading | ({"unit": rules.unit} if report else {}),
        **lists,
    }


def _of_vectors(path: str, layout: Layout, input_format: str | None) -> Facts:
    words, matrix, _ = io.read_vectors(path, input_format)
    return {
        "kind": "vectors",
        "format": "binary" if layout.binary else "glove" if layout.rows is None else "text",
        "words": len(words),
        "size": matrix.shape[1],
        "first_words": words[:_FIRST_WORDS],
    }


def _of_fasttext(path: str) -> Facts:
    words, vectors, model = io.read_vectors(path)
    facts = {"kind": FASTTEXT.noun, "words": len(words), "size": vectors.shape[1]}
    return facts | {"first_words": words[:_FIRST_WORDS], "settings": model.settings}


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
    from fw2v.text.lists import phrase_passes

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
        from fw2v.text.tables.database import connected
        from fw2v.text.tables.opening import column_names

    with connected(1) as database:
        return {"kind": "table", "columns": column_names(database, path)}


def _of_text(path: str) -> Facts:
    from fw2v.text.counting import count_corpus
    from fw2v.text.inspection import warn_if_not_split
    from fw2v.text.sources import Source
    from fw2v.text.spool import Spool

    source, settings = Source([path], "info"), TextSettings()
    with Spool() as spool:
        counted = count_corpus(source.chunks(settings), spool, source.rules, settings, ignore)
    warn_if_not_split(counted, settings)
    return {
        "kind": "text",
        "files": len(source.files),
        "lines": counted.lines,
        "tokens": counted.tokens,
        "distinct_tokens": len(counted),
    }


def _of_folder(path: str) -> Facts:
    if not (runs := SweepFolder(path).runs()):
        return _of_text(path)
    columns = columns_of(runs)
    swept = ["-" + name for name in flag_names(columns)]
    return {"kind": "sweep", "runs": len(runs), "combinations": len(columns), "swept": swept}


def _layout(head: bytes, input_format: str | None) -> Layout | None:
    """None for a file that may well be something other than vectors."""
    try:
        layout = recognise(head, input_format, is_whole(head))
    except Unreadable:
        return None
    decimals = layout.size > 1 and re.search(rb"\d\.\d", head[:10_000])
    return layout if input_format or layout.binary or layout.rows is not None or decimals else None


def _describer(name: str, head: bytes, input_format: str | None) -> Callable[[str], Facts]:
    from fw2v.text.files import REPORT_START, TABLE_NAME

    head = head.removeprefix(b"\xef\xbb\xbf")
    lines = [line for line in head[:100_000].splitlines() if line.strip()][:_LINES_JUDGED]

    def mostly(pattern: re.Pattern[bytes], longest: int) -> bool:
        fitting = [x for x in lines if pattern.fullmatch(x) and len(x.split()) <= longest]
        return len(fitting) > 0.8 * len(lines)

    if head.startswith(b"# fw2v phrases"):
        return _of_phrases
    if REPORT_START.match(head):
        return _of_report
    if FASTTEXT_START.match(head):
        return _of_fasttext
    if head.startswith(b"PAR1"):
        return _of_table
    if not input_format:
        if mostly(_COUNTED, 2) and b"\0" not in head:
            return _of_vocabulary
        if any(re.match(rb":\s", line) for line in lines[:3]):
            return _of_questions
        if mostly(_RATED, 25):
            return _of_pairs
    if layout := _layout(head, input_format):
        return lambda path: _of_vectors(path, layout, input_format)
    if input_format or is_foreign(head) or re.match(rb"\d+ \d+\s*\n", head):
        io.read_vectors(name, input_format)  # for its account of the fault
    return _of_table if TABLE_NAME.search(name) or head.lstrip()[:1] == b"{" else _of_text


def describe(path: str, input_format: str | None, verify: bool) -> Facts:
    if os.path.isdir(path):
        return _of_folder(path)
    if is_stream(path):
        with readable_copy(read_pieces(path), input_name(path)) as copy:
            return _of_file(copy, input_format, verify)
    return _of_file(path, input_format, verify)


def _of_file(path: str, input_format: str | None, verify: bool) -> Facts:
    opened = io.open_vectors(path)
    if isinstance(opened, Archive):
        if verify:
            opened.verify()
        return _of_archive(opened, verify)
    return _describer(path, opened[0], input_format)(path)
