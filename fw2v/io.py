"""Reading and writing of vectors and vocabularies, in any supported format."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from fw2v.errors import CutShortError, Fw2vError, SettingError
from fw2v.formats import exports, gensim
from fw2v.formats.archive import SIGNATURE, Archive, row_slices
from fw2v.formats.detect import FASTTEXT_START, CutShort, Unreadable
from fw2v.formats.model import read_model, write_model
from fw2v.formats.pickles import PICKLE_START
from fw2v.formats.records import ARCHIVE_FORMATS, ModelRecord, Stored
from fw2v.formats.word2vec import RowCollector, head_and_rest, read_rows
from fw2v.progress import log
from fw2v.settings.rules import MAX_COUNT
from fw2v.system import streams
from fw2v.system.outputs import open_output
from fw2v.system.parallel import map_in_order
from fw2v.system.scratch import plain_file
from fw2v.system.streams import examples, input_name, is_stream
from fw2v.types import Decode, Floats

Opened = Archive | tuple[bytes, Iterator[bytes]]
Converted = TypeVar("Converted")

FOLDERS = {  # the formats that are folders, with their files
    "projector": ("vectors.tsv", "metadata.tsv"),
    "model2vec": ("model.safetensors", "config.json", "modules.json", "tokenizer.json"),
}
_NUMBERS_AT_ONCE = 1 << 17
_ALWAYS_VERIFIED = 1 << 28  # bytes; of a larger model, only what is read is checked
_SPACE = re.compile(r"[ \t\n\r\v\f]")
_NOT_UTF8 = "word(s) that are not valid UTF-8"
_FEW_IDS, _FIRST_IDS = 20, 5  # fewer than 20 ids are expected to start below 5


def _binary_rows(rows: Floats) -> list[bytes]:
    return [row.tobytes() + b"\n" for row in rows.astype("<f4")]


def _exact_rows(rows: Floats) -> list[bytes]:
    return [b" ".join(row) + b"\n" for row in rows.astype(bytes).tolist()]


def _without_spaces(words: Sequence[str]) -> Sequence[str]:
    """Replace white space in words with `_`, as most readers cannot load it."""
    spaced = [row for row, word in enumerate(words) if _SPACE.search(word) or not word]
    if not spaced:
        return words
    renamed, taken = list(words), set(words)
    for row in spaced:
        renamed[row] = _SPACE.sub("_", words[row])
        while renamed[row] in taken:
            renamed[row] += "_"
        taken.add(renamed[row])
    log.warning(f"Wrote {len(spaced):,} word(s) with _ for a space, such as {renamed[spaced[0]]}.")
    return renamed


def write_vectors(
    path: str,
    words: Sequence[str],
    matrix: Floats,
    binary: bool,
    threads: int = 1,
    header: bool = True,
    backup: bool = False,
    exact: bool = False,
) -> None:
    """Write a `ROWS SIZE` header and a row for each word, byte for byte as the C tool does.

    If `exact`, text has all the digits of each number, where C's has six decimals.
    """
    if binary or exact:
        encode_rows = _binary_rows if binary else _exact_rows
    else:
        from fw2v.formats.decimals import format_rows as encode_rows  # Numba is slow to import
    words = _without_spaces(words)
    step = max(1, _NUMBERS_AT_ONCE // matrix.shape[1])

    def encode(start: int) -> bytes:
        rows = encode_rows(matrix[start : start + step])
        labelled = zip(words[start : start + step], rows, strict=True)
        return b"".join(b"%b %b" % (word.encode(), row) for word, row in labelled)

    with open_output(path, backup=backup) as stream:
        if header:
            stream.write(b"%d %d\n" % matrix.shape)
        stream.writelines(map_in_order(encode, range(0, len(words), step), threads))


def paths_written(path: str, output_format: str) -> list[str]:
    if output_format in ("npy", *FOLDERS) and is_stream(path):
        raise SettingError(
            f"The format {output_format} is several files, so it cannot go to {path}."
        )
    if output_format in FOLDERS:
        return [os.path.join(path, name) for name in FOLDERS[output_format]]
    return [path, f"{path}.words.txt"] if output_format == "npy" else [path]


def export(
    path: str, stored: Stored, output_format: str, threads: int = 1, backup: bool = False
) -> None:
    """Write any format but model2vec. Neither file of a pair appears before both are written."""
    if output_format == "model":
        with open_output(path, backup=backup) as stream:
            return write_model(stream, stored)
    words, matrix, subwords = stored.words, stored.matrix, stored.record.subwords
    if output_format in ("text", "binary", "glove"):
        binary, header = output_format == "binary", output_format != "glove"
        write_vectors(path, words, matrix, binary, threads, header, backup)
        return
    is_floret = subwords is not None and subwords.scheme.floret_hashes > 0
    if output_format == ("fasttext" if is_floret else "floret"):
        raise SettingError(
            "Only a model of -hash floret can be written as floret, and never as fasttext."
        )
    paths = paths_written(path, output_format)
    if output_format == "projector":
        os.makedirs(path, exist_ok=True)
    with contextlib.ExitStack() as stack:
        first, *second = (stack.enter_context(open_output(each, backup=backup)) for each in paths)
        if output_format == "fasttext":
            from fw2v.formats.fasttext_writing import write_fasttext

            write_fasttext(first, list(_without_spaces(words)), stored)
        elif subwords and output_format == "floret":
            first.writelines(exports.floret_lines(subwords))
        elif output_format == "npy":
            exports.write_npy(first, (len(words), matrix.shape[1]), row_slices(matrix))
            second[0].writelines(exports.word_lines(words))
        else:
            first.writelines(exports.projector_rows(matrix))
            second[0].writelines(exports.projector_labels(words))
        first.flush()


def open_vectors(path: str) -> Opened:
    """Open a model archive, or return the head and the remaining pieces of any other file."""
    head, rest = head_and_rest(path)
    if not SIGNATURE.match(head):
        return head, rest
    with plain_file(path, head, rest) as plain:
        archive = Archive(plain, input_name(path), *ARCHIVE_FORMATS)
    if archive.length <= _ALWAYS_VERIFIED:
        archive.verify()
    return archive


def read_model_bytes(content: bytes) -> Stored:
    """Return the model whose file has this `content`, which its arrays then share."""
    archive = Archive(content, "The model", *ARCHIVE_FORMATS)
    archive.verify()
    return read_model(archive)


def _refusal(path: str, fault: Unreadable, remedy: str = "") -> Fw2vError:
    kind = CutShortError if isinstance(fault, CutShort) else Fw2vError
    return kind(f"Cannot read {input_name(path)}: {fault}.{remedy}")


def _read_fasttext(path: str, head: bytes, rest: Iterator[bytes], decode: Decode | None) -> Stored:
    from fw2v.formats.fasttext import read_fasttext  # Numba is slow to import

    try:
        with plain_file(path, head, rest) as plain:
            stored, invalid = read_fasttext(plain, decode)
    except Unreadable as fault:
        raise _refusal(path, fault) from None
    _warn_of_words(path, invalid, _NOT_UTF8)
    return stored


def read_gensim(
    path: str, head: bytes, rest: Iterator[bytes], convert: Callable[[gensim.Saved], Converted]
) -> Converted:
    """Return what `convert` makes of the object that gensim saved."""
    try:
        with plain_file(path, head, rest) as plain, gensim.opened(plain, path) as saved:
            return convert(saved)
    except Unreadable as fault:
        raise _refusal(path, fault) from None


def _warn_of_words(path: str, words: Sequence[str], fault: str) -> None:
    if words:
        log.warning(f"{input_name(path)} has {len(words):,} {fault}, such as {examples(words, 1)}.")


def read_vectors(
    path: str,
    input_format: str | None = None,
    limit: int | None = None,
    decode: Decode | None = None,
) -> Stored:
    """Read the first `limit` words. `input_format` is text, binary or glove; None recognises it.

    Without `decode`, words are UTF-8, and any invalid bytes in them are escaped.
    """
    return read_opened(path, open_vectors(path), input_format, limit, decode)


def read_opened(
    path: str,
    opened: Opened,
    input_format: str | None = None,
    limit: int | None = None,
    decode: Decode | None = None,
) -> Stored:
    if isinstance(opened, Archive):
        return read_model(opened).first(limit)
    if FASTTEXT_START.match(opened[0]):
        return _read_fasttext(path, *opened, decode).first(limit)
    if PICKLE_START.match(opened[0]):
        return read_gensim(path, *opened, gensim.stored_of).first(limit)
    rows, name = RowCollector(limit, decode), input_name(path)
    try:
        layout = read_rows(*opened, input_format, rows)
    except Unreadable as fault:
        remedy = " If its format was mistaken, set -input-format to text, binary or glove."
        raise _refusal(path, fault, remedy) from None
    words = list(rows.words)
    matrix = np.frombuffer(rows.numbers, "<f4").reshape(len(words), layout.size)
    with np.errstate(invalid="ignore", over="ignore"):
        suspects = np.flatnonzero(~np.isfinite(matrix @ np.ones(layout.size, np.float32)))
    not_finite = [words[row] for row in suspects if not np.isfinite(matrix[row]).all()]
    streams.warn_of_skipped(path, rows.skipped, f"a word and {layout.size:,} numbers")
    if len(words) > 1 and all(len(word) > 1 and word[0] == word[-1] == '"' for word in words):
        log.info(f"Every word of {name} is in quotation marks, as R writes them. They are dropped.")
        words = [word[1:-1] for word in words]
    for faulty, description in (
        ([word for word in words if " " in word or not word], "empty word(s) or ones with spaces"),
        (rows.repeated, "repeated word(s), of which the first row is kept"),
        (rows.not_utf8, _NOT_UTF8),
        (not_finite, "vector(s) with NaN or infinity, which count as zero"),
    ):
        _warn_of_words(path, faulty, description)
    return Stored(words, matrix, ModelRecord())


def write_numbered(
    path: str, words: Sequence[str], numbers: Iterable[int], backup: bool = False
) -> None:
    """Write a line for each word, with its count or its class."""
    lines = zip(_without_spaces(words), numbers, strict=True)
    with open_output(path, backup=backup) as stream:
        stream.writelines(f"{word} {number}\n".encode() for word, number in lines)


def _are_ids(numbers: list[int]) -> bool:
    """Return whether `numbers` look like ids: distinct, not descending, and dense or ascending."""
    if len(set(numbers)) < len(numbers) or numbers == sorted(numbers, reverse=True):
        return False
    span = 1 + max(numbers) - min(numbers)
    if len(numbers) < _FEW_IDS:
        return span == len(numbers) > 2 and min(numbers) < _FIRST_IDS
    return span <= 2 * len(numbers) or numbers == sorted(numbers)


def read_vocabulary(path: str, decode: Decode | None = None) -> dict[str, int]:
    """Read `word count` lines. The counts of a repeated word are added."""
    counts: dict[str, int] = {}
    invalid: dict[int, int] = {}  # the count of each, by line
    for number, entry in streams.read_lines(path):
        count = (fields := entry.split())[-1]
        if len(fields) != 2 or not count.isdigit() or len(count) > 19 or int(count) > MAX_COUNT:
            line = b" ".join(fields).decode(errors="replace")
            raise Fw2vError(
                f"{input_name(path)}, line {number}: expected a word, a space and a whole "
                f"count, but found {line[:60]!r}."
            )
        try:
            word = decode(fields[0]) if decode else fields[0].decode()
        except UnicodeDecodeError:
            if decode:
                raise
            invalid[number] = int(count)
            continue
        counts[word] = min(counts.get(word, 0) + int(count), MAX_COUNT)
    if invalid:
        fault = (
            f"{len(invalid):,} word(s) of {input_name(path)} that are not valid UTF-8, "
            f"the first on line {min(invalid)}. Save the file as UTF-8."
        )
        if streams.is_wrong_encoding(lost := sum(invalid.values()), lost + sum(counts.values())):
            raise Fw2vError(f"Too much text would be lost with the {fault}")
        log.warning(f"Left out {fault}")
    if not counts:
        raise Fw2vError(f"The vocabulary {input_name(path)} is empty.")
    if not any(counts.values()):
        raise Fw2vError(
            f"Every count in {input_name(path)} is 0. Give the words their real counts, as "
            "-save-vocab does: they set the subsampling and the noise."
        )
    if _are_ids(list(counts.values())):
        raise Fw2vError(
            f"The numbers in {input_name(path)} look like ids. Give the words their counts, the "
            "highest first, as -save-vocab does: they set the subsampling and the noise."
        )
    return counts
