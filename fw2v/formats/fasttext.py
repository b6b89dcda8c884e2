"""fastText's `.bin` format, in every version. The matrices are memory-mapped.

After the header come the dictionary, the input matrix (word rows, then bucket rows) and the
output matrix.
"""

import mmap
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.formats.archive import row_slices
from fw2v.formats.detect import FASTTEXT_MAGIC, Unreadable
from fw2v.formats.model import FASTTEXT, Model, Stored
from fw2v.progress import log
from fw2v.settings.models import MAX_NGRAM, TrainSettings
from fw2v.settings.text_rules import TextRules
from fw2v.subwords.hashing import Spellings
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import ComposedRows, Subwords
from fw2v.system.handles import opener
from fw2v.system.pages import mapped
from fw2v.system.streams import is_utf8
from fw2v.types import Bytes, Floats, Longs

_ARGUMENTS, _SIZES, _SHAPE = (struct.Struct(form) for form in ("<12id", "<3iq", "<2q"))
_AFTER_WORD = struct.Struct("<xqb")  # a NUL, the count, and whether it is a label
_ENTRY_BYTES = _AFTER_WORD.size
_FLORET_BYTES = 8  # by which floret's header is longer
_HIERARCHICAL, _NEGATIVES = 1, 2
_CBOW, _SKIP_GRAM, _SUPERVISED = 1, 2, 3
_MAX_WORD_BYTES = 100_000


class _Arguments(NamedTuple):
    dim: int
    ws: int
    epoch: int
    min_count: int
    neg: int
    word_ngrams: int
    loss: int
    model: int
    bucket: int
    minn: int
    maxn: int
    lr_update_rate: int
    t: float


@kernel
def _scan(content: Bytes, at: int, words: int, listing: Bytes, counts: Longs) -> tuple[int, int]:
    """Read every entry's count, and the text of the first `words` unless `listing` is empty.

    Return the dictionary's end, or 0 if it is damaged, and the length of that text.
    """
    filled = 0
    for entry in range(len(counts)):
        start = at
        while at < len(content) and content[at]:
            at += 1
        if at + _ENTRY_BYTES > len(content) or at - start > _MAX_WORD_BYTES:
            return 0, 0
        for place in range(start, at + 1 if entry < words else start):
            if len(listing):
                listing[filled] = content[place]
            filled += 1
        counts[entry] = 0
        for place in range(8):
            counts[entry] |= np.int64(content[at + 1 + place]) << 8 * place
        at += _ENTRY_BYTES
    return at, filled


class _Cursor:
    def __init__(self, content: mmap.mmap) -> None:
        self._content, self.at = content, 0

    def require(self, length: int, part: str) -> None:
        if (left := len(self._content) - self.at) < length:
            raise Unreadable(
                f"it is a fastText model that was cut short, or whose header promises too much: "
                f"its {part} should take {length:,} bytes, and {left:,} are left"
            )

    def unpack(self, form: struct.Struct, part: str = "header") -> tuple[int, ...]:
        self.require(form.size, part)
        self.at += form.size
        return form.unpack_from(self._content, self.at - form.size)

    def has_sizes(self, offset: int) -> bool:
        self.require(offset + _SIZES.size, "header")
        entries, words, labels, _ = _SIZES.unpack_from(self._content, self.at + offset)
        return bool(entries == words + labels and words > 0 and labels >= 0)

    def dictionary(self, entries: int, words: int) -> tuple[bytes, Longs]:
        self.require(entries * _ENTRY_BYTES, "dictionary")
        content, counts = np.frombuffer(self._content, np.uint8), np.empty(entries, np.int64)
        end, length = _scan(content, self.at, words, np.empty(0, np.uint8), counts)
        if not end:
            raise Unreadable("it is a fastText model whose dictionary is cut short or damaged")
        listing = np.empty(length, np.uint8)
        self.at, _ = _scan(content, self.at, words, listing, counts)
        return listing.tobytes(), counts[:words].clip(0)

    def matrix(self, flagged: bool, size: int, part: str) -> Floats:
        if flagged and self.unpack(struct.Struct("?"), part)[0] and part == "input matrix":
            raise Unreadable(
                "it is a quantized fastText model (.ftz). Use the .bin that it came from"
            )
        rows, columns = self.unpack(_SHAPE, part)
        if columns != size or rows < 0:
            raise Unreadable(f"it is a fastText model whose {part} does not fit its header")
        self.require(4 * rows * size, part)
        self.at += 4 * rows * size
        numbers = np.frombuffer(self._content, "<f4", rows * size, self.at - 4 * rows * size)
        return numbers.reshape(rows, size)


def _read_header(cursor: _Cursor, has_magic: bool) -> tuple[_Arguments, int, int]:
    """Return the arguments, and the numbers of entries and of words."""
    version = cursor.unpack(struct.Struct("<2i"))[1] if has_magic else 0
    if version > FASTTEXT.version:
        raise Unreadable(f"it is a fastText model of version {version}, and the latest known is 12")
    args = _Arguments(*cursor.unpack(_ARGUMENTS))
    if not cursor.has_sizes(0) and cursor.has_sizes(_FLORET_BYTES):
        raise Unreadable("it is floret's .bin, which only looks like fastText's. Use its .vec file")
    if not (cursor.has_sizes(0) and args.dim > 0 and args.bucket >= 0 and args.maxn <= MAX_NGRAM):
        raise Unreadable("it is a fastText model with a damaged header")
    entries, words, _, _ = cursor.unpack(_SIZES)
    # Until version 12, classifiers had no character n-grams, whatever their header said.
    if (version < 12 and args.model == _SUPERVISED) or not args.bucket:
        args = args._replace(maxn=0)
    return args, entries, words


def read_fasttext(path: str) -> tuple[Stored, list[str]]:
    """Return the model, and those of its words that are not valid UTF-8."""
    with open(path, "rb", opener=opener) as stream:
        content = mapped(stream)
    cursor, has_magic = _Cursor(content), content[:4] == FASTTEXT_MAGIC
    args, entries, count = _read_header(cursor, has_magic)
    pruned = cursor.unpack(struct.Struct("<q"))[0] if has_magic else -1
    listing, counts = cursor.dictionary(entries, count)
    cursor.at += 8 * max(pruned, 0)
    inputs = cursor.matrix(has_magic, args.dim, "input matrix")
    outputs = cursor.matrix(has_magic, args.dim, "output matrix")
    scheme = Scheme(max(args.minn, 1), args.maxn, args.bucket, 0)
    has_ngrams = scheme.maxn >= scheme.minn
    if len(inputs) < count + args.bucket * has_ngrams or pruned >= 0:
        raise Unreadable("it is a fastText model whose input matrix does not fit its header")
    words, invalid = listing.decode(errors="backslashreplace").split("\0")[:-1], []
    if not is_utf8(listing):
        invalid = [words[at] for at, raw in enumerate(listing.split(b"\0")) if not is_utf8(raw)]
    settings = {
        "size": args.dim,
        "window": args.ws,
        "iter": args.epoch,
        "sample": args.t,
        "min-count": args.min_count,
        "cbow": int(args.model != _SKIP_GRAM),
        "negative": args.neg * (args.loss == _NEGATIVES),
        "hs": int(args.loss == _HIERARCHICAL),
        **(scheme.as_settings() if has_ngrams else {}),
    }
    # The commonest words come first, so if their rows are zero, all are.
    has_outputs = args.model != _SUPERVISED and len(outputs) == count and outputs[:1000].any()
    matrices = {"tree" if args.loss == _HIERARCHICAL else "outputs": outputs} if has_outputs else {}
    subwords = None
    vectors: Floats | ComposedRows = inputs[:count]
    if has_ngrams:
        spellings = Spellings.parse(listing, not has_magic)
        subwords = Subwords(scheme, inputs[count : count + args.bucket], None, spellings)
        vectors = ComposedRows(subwords, spellings, inputs[:count])
    report = {"model": TrainSettings.model, "settings": settings}
    model = Model(FASTTEXT, report, TextRules(), counts, matrices, subwords)
    return Stored(words, vectors, model), invalid


def _word_rows(words: list[str], vectors: Floats, subwords: Subwords | None) -> Iterator[Floats]:
    """Yield word rows whose mean with their n-grams, as fastText takes it, is `vectors`."""
    if subwords is None:
        yield from row_slices(vectors)
        return
    spellings = Spellings.of(words)
    for part in spellings.slices():
        sums, counts = subwords.sums(spellings.part(part))
        yield vectors[part] * (counts + 1) - sums


def _output_matrix(model: Model, is_tree: bool, shape: tuple[int, ...]) -> Floats:
    """Return the model's output vectors or tree, or zeros if a reader would misuse them."""
    name = "tree" if is_tree else "outputs"
    if "inputs" in model.matrices:
        log.info(
            "The file has no output vectors, as they do not fit the vectors of -center 1 or "
            "-add-context 1. To predict, keep the model."
        )
    # A reader builds the tree from the counts, and would give a leaf to a word that had none.
    elif name in model.matrices and not (is_tree and not np.all(model.counts)):
        return model.matrices[name]
    return np.broadcast_to(np.float32(0), shape)


def write_fasttext(stream: BinaryIO, words: list[str], vectors: Floats, model: Model) -> None:
    flags, subwords = TrainSettings().as_flags() | model.settings, model.subwords
    (count, size), scheme = vectors.shape, subwords.scheme if subwords else Scheme(0, 0, 0, 0)
    is_tree = bool(flags["hs"] and not flags["negative"])  # the file stores only one loss
    negatives, loss = (0, _HIERARCHICAL) if is_tree else (flags["negative"] or 5, _NEGATIVES)
    arguments = _Arguments(
        *(size, flags["window"], flags["iter"], min(flags["min-count"], 2**31 - 1)),
        *(negatives, 1, loss, _CBOW if flags["cbow"] else _SKIP_GRAM),
        *(scheme.bucket, scheme.minn, scheme.maxn, 100, flags["sample"]),
    )
    counts = np.arange(count, 0, -1) if model.counts is None else model.counts.clip(1)
    stream.write(FASTTEXT_MAGIC + struct.pack("<i", FASTTEXT.version) + _ARGUMENTS.pack(*arguments))
    stream.write(_SIZES.pack(count, count, 0, counts.sum()) + struct.pack("<q", -1))
    entries = zip(words, counts.tolist(), strict=True)
    stream.writelines(word.encode() + _AFTER_WORD.pack(n, 0) for word, n in entries)
    outputs = _output_matrix(model, is_tree, vectors.shape)
    inputs = _word_rows(words, vectors, subwords), subwords.every_bucket() if subwords else ()
    for rows, parts in (count + scheme.bucket, inputs), (count, [row_slices(outputs)]):
        stream.write(b"\0" + _SHAPE.pack(rows, size))
        stream.writelines(piece.astype("<f4").tobytes() for part in parts for piece in part)
