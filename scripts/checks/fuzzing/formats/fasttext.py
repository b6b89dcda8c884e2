"""fastText's `.bin` and `.ftz`, of word vectors and of classifiers.

A file is laid out afresh from its `Design`. Changing the design gives an odd file whose sizes all
agree, and so one that gets past the header. Changing the fields then makes some of them disagree.
"""

import functools
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

import fw2v
from checks.fuzzing.uses import Use, run_command

_MAGIC = 793712314
_SKIP_GRAM = 2
_SUPERVISED = 3
_TREE = 1
_NEGATIVES = 2
_SOFTMAX = 3
_ONE_VS_ALL = 4
_CENTROIDS = 256
_WORDS = b"</s>", b"the", b"cat", b"sat", b"New", "собака".encode(), "猫".encode(), b"mat"
_LABELS = b"__label__a", b"__label__b", b"__label__c"
_OWN_CLASSIFIER = "own.fw2v"


@dataclass(frozen=True)
class Design:
    """What a file holds. The settings have fastText's names."""

    version: int | None = 12  # The earliest files have none, and no magic number.
    model: int = _SKIP_GRAM
    loss: int = _NEGATIVES
    dim: int = 5
    minn: int = 2
    maxn: int = 4
    word_ngrams: int = 1
    bucket: int = 23
    words: tuple[bytes, ...] = _WORDS
    labels: tuple[bytes, ...] = ()
    highest_count: int = 90
    dsub: int = 0  # the width of a quantized slice, or 0 if nothing is quantized
    qnorm: bool = False
    qout: bool = False
    kept_buckets: int = -1  # after pruning, or -1 without that
    scale: float = 1.0  # of the numbers in the matrices
    has_own_classifier: bool = False  # whether fw2v's file follows, as it does in an export


@dataclass
class Field:
    """One number in the format of `struct`, or with the form "" some bytes."""

    form: str
    value: Any

    def packed(self) -> bytes:
        return struct.pack(f"<{self.form}", self.value) if self.form else bytes(self.value)


_CLASSIFIER = Design(model=_SUPERVISED, loss=_SOFTMAX, labels=_LABELS, word_ngrams=2)
_DESIGNS = {
    "subwords.bin": Design(),
    "words.bin": Design(model=1, loss=_TREE, minn=0, maxn=0, bucket=0),
    "earliest.bin": Design(version=None),
    "subwords.ftz": Design(dsub=2),
    "softmax.bin": _CLASSIFIER,
    "tree.bin": replace(_CLASSIFIER, loss=_TREE, version=11),
    "exported.bin": replace(_CLASSIFIER, has_own_classifier=True),
    "plain.ftz": replace(_CLASSIFIER, loss=_NEGATIVES, dsub=2, minn=0, maxn=0),
    "pruned.ftz": replace(_CLASSIFIER, loss=_TREE, dsub=2, qnorm=True, kept_buckets=9),
    "all-quantized.ftz": replace(_CLASSIFIER, loss=_ONE_VS_ALL, dsub=3, qnorm=True, qout=True),
}

_ODD_ENTRIES = b"", b" ", b"a b", b"a\nb", b"\t", b"\xff\xfe", b"\xe7\x8c", b"\xed\xa0\x80", b"\x01"
_OTHER_VALUES: dict[str, Sequence[Any]] = {
    "version": (None, 0, 11, 12),
    "model": (1, _SKIP_GRAM, _SUPERVISED),
    "loss": (_TREE, _NEGATIVES, _SOFTMAX, _ONE_VS_ALL),
    "dim": (1, 2, 15, 16, 17, 65),
    "minn": (0, 1, 4, 5, 100),
    "maxn": (0, 1, 2, 30, 100),
    "word_ngrams": (0, 1, 3, 30, 100),
    "bucket": (0, 1, 2, 257),
    "words": (
        _WORDS[:1],
        _WORDS[1:],
        _WORDS[1:2],
        _WORDS[::-1],
        _WORDS + _LABELS,
        (*_WORDS, b"the"),
        (*_WORDS, b"\xff", rb"\xff"),
        (*_WORDS, b"long" * 2000),
        *((entry, *_WORDS) for entry in _ODD_ENTRIES),
        *((*_WORDS, entry) for entry in _ODD_ENTRIES),
    ),
    "labels": (
        (),
        _LABELS[:1],
        (b"a", b"b"),
        (b"#", b"##"),
        (b"\xffa", b"\xffb"),
        (*_LABELS, _LABELS[0]),
        tuple(b"__label__%d" % number for number in range(70)),
        *((*_LABELS, entry) for entry in _ODD_ENTRIES),
        *((*_LABELS, b"__label__" + entry) for entry in _ODD_ENTRIES),
    ),
    "highest_count": (0, 1, 2**31, 10**15, 10**16, 2**60, 2**63 - 1),
    "dsub": (0, 1, 4, 5, 100),
    "qnorm": (False, True),
    "qout": (False, True),
    "kept_buckets": (-1, 0, 1, 1000),
    "scale": (0.0, 1e-42, 1e3, 1e19, 3e38, math.inf, math.nan),
}
# These rows take over 32 MiB when they are decoded, so the reader leaves them quantized.
_LARGE: dict[str, Any] = {"dim": 128, "bucket": 66_000, "dsub": 128}
_LARGE_SHARE = 0.01

_EDGES = 0, 1, 2, -1, -2, 255, 256, 65_536, 10**6, 10**9, 2**31 - 1, -(2**31)
_WIDE_EDGES = 2**31, 2**32, 2**32 + 1, 2**61, 2**62, 2**63 - 1, -(2**63)
_ODD_FLOATS = 0.0, -1.0, 1e-320, 1e300, math.inf, -math.inf, math.nan


def _fields(forms: str, *values: Any) -> list[Field]:
    return [Field(form, value) for form, value in zip(forms, values, strict=True)]


def _floats(count: int, scale: float, random: np.random.Generator) -> Field:
    return Field("", (scale * random.uniform(-1, 1, count)).astype("<f4").tobytes())


def _quantizer(dim: int, dsub: int, scale: float, random: np.random.Generator) -> list[Field]:
    header = _fields("iiii", dim, math.ceil(dim / dsub), dsub, dim % dsub or dsub)
    return [*header, _floats(_CENTROIDS * dim, scale, random)]


def _matrix(
    design: Design, rows: int, is_quantized: bool, random: np.random.Generator
) -> list[Field]:
    fields = [] if design.version is None else [Field("B", is_quantized)]
    if not is_quantized:
        numbers = _floats(rows * design.dim, design.scale, random)
        return [*fields, *_fields("qq", rows, design.dim), numbers]
    code_count = rows * math.ceil(design.dim / design.dsub)
    fields += _fields("Bqqi", design.qnorm, rows, design.dim, code_count)
    fields.append(Field("", random.bytes(code_count)))
    fields += _quantizer(design.dim, design.dsub, design.scale, random)
    if design.qnorm:
        fields.append(Field("", random.bytes(rows)))
        fields += _quantizer(dim=1, dsub=1, scale=design.scale, random=random)
    return fields


def _header(design: Design) -> list[Field]:
    fields = [] if design.version is None else _fields("ii", _MAGIC, design.version)
    fields += _fields("iiiii", design.dim, 5, 5, 1, 5)  # and ws, epoch, minCount and neg
    fields += _fields("iiii", design.word_ngrams, design.loss, design.model, design.bucket)
    fields += _fields("iiid", design.minn, design.maxn, 100, 1e-4)  # and lrUpdateRate and t
    word_count = len(design.words)
    label_count = len(design.labels)
    return fields + _fields("iiiq", word_count + label_count, word_count, label_count, 500)


def _laid_out(design: Design, random: np.random.Generator) -> list[Field]:
    """Return the fields of a file in which every size agrees with the `design`."""
    fields = _header(design)
    kept_buckets = -1
    if design.version is not None:
        kept_buckets = min(design.kept_buckets, design.bucket)
        fields.append(Field("q", kept_buckets))
    for is_label, entries in enumerate((design.words, design.labels)):
        for rank, entry in enumerate(entries, start=1):
            count = design.highest_count // rank
            fields += [Field("", entry + b"\0"), *_fields("qB", count, is_label)]
    for row, bucket in enumerate(random.permutation(design.bucket)[: max(kept_buckets, 0)]):
        fields += _fields("ii", int(bucket), row)
    is_quantized = design.version is not None and design.dsub > 0
    input_rows = len(design.words) + (design.bucket if kept_buckets < 0 else kept_buckets)
    output_rows = len(design.labels if design.model == _SUPERVISED else design.words)
    fields += _matrix(design, input_rows, is_quantized, random)
    return fields + _matrix(design, output_rows, is_quantized and design.qout, random)


def _content(design: Design, fields: list[Field], samples_folder: Path) -> bytes:
    tail = (samples_folder / _OWN_CLASSIFIER).read_bytes() if design.has_own_classifier else b""
    return b"".join(field.packed() for field in fields) + tail


def _other_number(field: Field, random: Random) -> float:
    if field.form == "d":
        return random.choice(_ODD_FLOATS)
    if field.form == "B":
        return random.choice((0, 1, 2, 255))
    edges = _EDGES + _WIDE_EDGES if field.form == "q" else _EDGES
    nearby = field.value - 1, field.value + 1, field.value * 2, -field.value
    number = random.choice(random.choice((edges, nearby)))
    half_range = 1 << (8 * struct.calcsize(field.form) - 1)
    return int((number + half_range) % (2 * half_range) - half_range)


def _change_field(fields: list[Field], random: Random) -> None:
    """Change one number, and at times every other that repeats it, so that they still agree."""
    chosen = random.choice([field for field in fields if field.form])
    before = chosen.value
    after = _other_number(chosen, random)
    twins = [field for field in fields if field.form == chosen.form and field.value == before]
    for field in twins if random.random() < 0.2 else [chosen]:
        field.value = after


def _with_changed_bytes(content: bytes, random: Random) -> bytes:
    """Return the `content` cut short, or with a few bytes overwritten, removed or inserted."""
    at = random.randrange(len(content))
    if random.random() < 0.25:
        return content[:at]
    length = random.choice((1, 4, 8))
    new_bytes = random.choice((random.randbytes(length), b"\xff" * length, bytes(length), b""))
    return content[:at] + new_bytes + content[at + random.choice((0, length, length)) :]


def samples(folder: Path) -> list[Path]:
    """Write a sound file of each design into `folder`, and return their paths."""
    own = fw2v.supervised(texts=["the cat", "the mat"], labels=["a", "b"], bucket=23, threads=1)
    own.save(folder / _OWN_CLASSIFIER)
    for name, design in _DESIGNS.items():
        fields = _laid_out(design, np.random.default_rng(0))
        (folder / name).write_bytes(_content(design, fields, folder))
    return [folder / name for name in _DESIGNS]


def changed(sample: Path, random: Random, folder: Path) -> Path:
    """Write a changed copy of `sample` into `folder`, and return its path."""
    design = _DESIGNS[sample.name]
    if design.dsub and random.random() < _LARGE_SHARE:
        design = replace(design, **_LARGE)
        choices = {name: values for name, values in _OTHER_VALUES.items() if name not in _LARGE}
    else:
        choices = _OTHER_VALUES
    names = random.sample(list(choices), k=random.randrange(4))
    design = replace(design, **{name: random.choice(choices[name]) for name in names})
    fields = _laid_out(design, np.random.default_rng(random.getrandbits(32)))
    field_changes = random.choice((0, 1, 1, 2, 3))
    for _ in range(field_changes):
        _change_field(fields, random)
    content = _content(design, fields, sample.parent)
    if not (names or field_changes) or random.random() < 0.2:
        content = _with_changed_bytes(content, random)
    path = folder / sample.name
    path.write_bytes(content)
    return path


def _use_as_fasttext(path: Path) -> None:
    from fw2v.compat import fasttext

    model = fasttext.load_model(str(path))
    model.get_sentence_vector("the cat unseen")
    model.get_word_vector("cats")
    model.get_nearest_neighbors("cat")
    model.predict("the cat unseen", k=-1)


def more_uses(sample: Path, path: Path) -> list[Use]:
    """Return the uses that need labelled examples, and those of fastText's own API."""
    examples = path.with_name("examples.txt")
    examples.write_text("__label__a the cat\n__label__b sat mat unseen\n" * 3, encoding="utf-8")
    quiet = "-threads", "1", "-debug", "0"
    if _DESIGNS[sample.name].labels:
        command = ["test", str(path), "-input", str(examples)]
    else:
        command = ["supervised", "-init", str(path), "-train", str(examples), "-iter", "1"]
        command += ["-save-model", str(path.with_name("classifier.fw2v"))]
    return [functools.partial(run_command, *command, *quiet), lambda: _use_as_fasttext(path)]
