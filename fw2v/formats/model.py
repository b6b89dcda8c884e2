"""The model file. Checkpoints and language models can be read as models too.

Each is an archive (`archive.py`), whose record has the lasting parts of the report, and as `rules`
the columns, stop words and phrases. Version 1 has these members:

| Of | Matrices | Integers | In the record |
|---|---|---|---|
| A model | `vectors` | `counts`, `rare` | |
| Word2vec | `outputs` or `tree`; `inputs` if they are not the vectors | | any `centre` |
| Subwords | `ngrams`, which are not centred | each one's bucket, as `buckets` | `subwords` |
| Items | `features` | `feature-rows`, `feature-starts` | `items` |
| A language model | `inputs`; `hidden` and `outputs`, whose rows end in a bias | | |
| A classifier | Those of `ClassifierParts.members` | The same | `classifier` |

An entry of `rare` has a token's 24-bit FNV-1a hash above its 32-bit count. Settings without
`text-rules` mean version 1, and without `score-shift` a shift of 0.

A checkpoint has `inputs` for `vectors`, any sums of AdaGrad, and with subwords or features the
words' vectors as `composed`. Its record adds the progress, digests of the `reading`, and the
corpus's SHA-256 before and after any shuffling. The earliest lack `rules` and counts.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.archive import Archive, Format, write_archive
from fw2v.formats.classifier import ClassifierParts
from fw2v.formats.items import Catalog, Items
from fw2v.progress import log
from fw2v.settings.classifier import SupervisedSettings
from fw2v.settings.models import MODELS, GloveSettings, NnlmSettings, TrainSettings
from fw2v.settings.rules import Effect, by_flag
from fw2v.subwords.scheme import Scheme
from fw2v.system.checked import LazyRows, Matrices, first, whole
from fw2v.tokens.text_rules import TextRules
from fw2v.types import SENTENCE_END, Floats, Longs

if TYPE_CHECKING:
    from fw2v.subwords.table import ComposedRows, Subwords  # Numba is slow to import


MODEL = Format("model", 1, "Restore it, or train again with -save-model.")
CHECKPOINT = Format(
    "checkpoint", 1, "It was left as it is. Restore it, or move it away to start afresh."
)
LANGUAGE_MODEL = Format("language model", 1, "Give the file that nnlm -save-model wrote.")
CLASSIFIER = Format("classifier", 1, "Restore it, or train again with supervised.")
KINDS = MODEL, CHECKPOINT, LANGUAGE_MODEL, CLASSIFIER
FASTTEXT = Format("fastText model", 12, "")
GENSIM = Format("gensim model", 4, "")

# Times, paths and the machine are not stored, so that one seed gives the same bytes.
_REPORT_KEYS = "model", "settings", "corpus", "loss_per_epoch", "validation", "health"
_BY_WORD = "inputs", "outputs"
_SETTINGS = MODELS | {SupervisedSettings.model: SupervisedSettings}


@dataclass(frozen=True, eq=False)
class ModelRecord:
    """All that training yields besides the vectors. It is empty for a plain vector file."""

    kind: Format | None = None
    report: dict[str, Any] = field(default_factory=dict)
    rules: TextRules = field(default_factory=TextRules)
    counts: Longs | None = None
    # word2vec's outputs or tree, its inputs if they are not the vectors, and items' features
    matrices: Mapping[str, Floats] = field(default_factory=dict)
    subwords: "Subwords | None" = None
    notes: dict[str, Any] = field(default_factory=dict)  # private to fw2v.compat
    centre: Floats | None = None  # what -center 1 subtracted from every vector
    classifier: ClassifierParts | None = None
    items: Items | None = None
    rare: Longs | None = None  # the counts of tokens outside the vocabulary, by their hashes

    @property
    def catalog(self) -> Catalog | None:
        return self.items.catalog if self.items else None

    @property
    def item_names(self) -> list[str] | None:
        """Each word's name from `-item-name`, which is empty if it has none."""
        return self.catalog.names if self.catalog and self.catalog.name_column else None

    @property
    def settings(self) -> dict[str, Any]:
        return self.report.get("settings", {})

    @property
    def unread_matrices(self) -> Mapping[str, LazyRows]:
        """Return `matrices` unverified, for reading only their shapes or a few rows."""
        return self.matrices.unverified if isinstance(self.matrices, Matrices) else self.matrices

    def first(self, words: int) -> "ModelRecord":
        """Return the model of the first `words` words, without a tree or labels, which need all."""
        lazy = self.unread_matrices
        kept = {name: first(m, words) for name, m in lazy.items() if name in _BY_WORD}
        matrices = Matrices(kept | {name: m for name, m in lazy.items() if name == "features"})
        counts = None if self.counts is None else self.counts[:words]
        items = self.items and self.items.first(words)
        return replace(self, counts=counts, matrices=matrices, classifier=None, items=items)


Model = ModelRecord


class Stored(NamedTuple):
    """The content of a vector or model file."""

    words: list[str]
    vectors: "LazyRows | ComposedRows"
    record: ModelRecord

    @property
    def matrix(self) -> Floats:
        return self.vectors if isinstance(self.vectors, np.ndarray) else self.vectors.whole

    def untrained_rows(self) -> list[int]:
        """Return the row of the sentence end, unless the model has trained it as a word."""
        if SENTENCE_END not in self.words or self.record.report.get("model") == NnlmSettings.model:
            return []
        row, counts = self.words.index(SENTENCE_END), self.record.counts
        return [row] if counts is None or counts[row] <= 1 else []  # fastText's file has 1 for 0

    def first(self, limit: int | None) -> "Stored":
        if limit is None or limit >= len(self.words):
            return self
        rows = self.vectors
        rows = rows[:limit] if isinstance(rows, np.ndarray) else rows.first(limit)
        return Stored(self.words[:limit], rows, self.record.first(limit))


def centred(words: Sequence[str], vectors: Floats, centre: Floats | None) -> Floats:
    """Subtract `centre` from every vector but the sentence end's, which is never trained."""
    if centre is None:
        return vectors
    moved = vectors - centre
    if SENTENCE_END in words:
        moved[words.index(SENTENCE_END)] += centre
    return moved


def subword_members(
    subwords: "Subwords | None", centre: Floats | None
) -> tuple[dict[str, Any], dict[str, Floats], dict[str, Longs]]:
    """Return what subwords and a centre add to an archive's record, matrices and integers."""
    centre = subwords.centre if subwords else centre
    record: dict[str, Any] = {} if centre is None else {"centre": centre.tolist()}
    if subwords is None:
        return record, {}, {}
    buckets = {} if subwords.buckets is None else {"buckets": subwords.buckets}
    return record | {"subwords": subwords.scheme._asdict()}, {"ngrams": subwords.matrix}, buckets


def counted_members(
    counts: Longs | None, rare: Longs | None, items: Items | None
) -> tuple[dict[str, Any], dict[str, Longs]]:
    """Return what a model's counts and items add to an archive's record and integers."""
    record, numbers = items.members() if items else ({}, {})
    given = {"counts": counts, "rare": rare}
    return record, numbers | {name: own for name, own in given.items() if own is not None}


def _subwords_in(archive: Archive, ngrams: LazyRows, centre: Floats | None) -> "Subwords":
    from fw2v.subwords.table import Subwords

    scheme, buckets = Scheme(**archive.record["subwords"]), archive.numbers("buckets")
    if len(ngrams) != (scheme.bucket if buckets is None else len(buckets)):
        raise ValueError("its n-grams do not fit")
    return Subwords(scheme, ngrams, buckets, archive.words, centre)


def stored_classifier(words: list[str], model: ModelRecord) -> Stored:
    """Return a classifier with its words' vectors, which are composed as in any subword model."""
    parts = model.classifier
    assert parts
    if not parts.scheme.maxn:
        return Stored(words, parts.word_rows, model)
    from fw2v.subwords.hashing import Spellings
    from fw2v.subwords.table import ComposedRows, Subwords

    spellings = Spellings.parse(parts.spellings) if parts.spellings else Spellings.of(words)
    subwords = Subwords(parts.scheme, parts.ngram_rows, parts.buckets, spellings)
    vectors = ComposedRows(subwords, spellings, parts.word_rows)
    return Stored(words, vectors, replace(model, subwords=subwords))


def _parts_fit(stored: Stored) -> bool:
    words, vectors, model = stored
    by_word = [m for name, m in model.unread_matrices.items() if name in _BY_WORD]
    return (
        len(words) == len(vectors) == len(words if model.counts is None else model.counts)
        and (model.subwords is None or model.subwords.size == vectors.shape[1])
        and (model.centre is None or model.centre.shape == vectors.shape[1:])
        and all(matrix.shape == vectors.shape for matrix in by_word)
    )


def _without_quotations(health: dict[str, Any]) -> dict[str, Any]:
    """Remove the tokens that a warning quotes, as they may be outside the vocabulary."""
    warnings = dict(health.get("warnings", {}))
    if "not_tokenized" in warnings:
        warnings["not_tokenized"] = re.sub(r"(?s):.*", ".", warnings["not_tokenized"])
    return health | {"warnings": warnings}


def write_model(stream: BinaryIO, stored: Stored) -> None:
    if not _parts_fit(stored):
        raise Fw2vError(
            "The model's words, counts and matrices differ in size, so it is not saved."
        )
    model = stored.record
    record = {key: model.report[key] for key in _REPORT_KEYS if key in model.report}
    if "health" in record:
        record["health"] = _without_quotations(record["health"])
    if record:
        flags = model.settings | by_flag(model.rules.splitting)
        record["settings"] = _SETTINGS[record["model"]].affecting(flags, Effect.DIRECT)
    record |= {"rules": model.rules.record(), "notes": model.notes}
    if model.classifier:
        record["classifier"], matrices, numbers = model.classifier.members()
    else:
        more, ngrams, numbers = subword_members(model.subwords, model.centre)
        record, matrices = record | more, {"vectors": stored.matrix, **model.matrices, **ngrams}
    of_items, counted = counted_members(model.counts, model.rare, model.items)
    kind = CLASSIFIER if model.classifier else MODEL
    write_archive(stream, kind, record | of_items, stored.words, matrices, numbers | counted)


def _checkpoint_matrices(
    archive: Archive, report: dict[str, Any], centre: Floats | None
) -> dict[str, LazyRows]:
    """Derive a model's matrices from the parameters in a checkpoint or a language model."""
    matrices = {name: archive.rows(name) for name in archive.shapes}
    if "composed" in matrices:  # in place of the word rows
        matrices["inputs"] = matrices.pop("composed")
    summed = report["model"] == GloveSettings.model or report["settings"].get("add-context")
    if summed or centre is not None:
        inputs = whole(matrices["inputs"])
        total = inputs + whole(matrices["outputs"]) if summed else inputs
        vectors: LazyRows = centred(archive.words, total, centre)
    else:
        vectors = matrices.pop("inputs")
    return {"vectors": vectors} | (matrices if report["model"] == TrainSettings.model else {})


def read_model(archive: Archive) -> Stored:
    with archive.reporting_damage():
        record, words, counts = archive.record, archive.words, archive.numbers("counts")
        report = {key: record[key] for key in _REPORT_KEYS if key in record}
        if archive.kind is CLASSIFIER:
            rules, classifier = TextRules.from_record(record), ClassifierParts.read(archive)
            return stored_classifier(
                words, ModelRecord(CLASSIFIER, report, rules, counts, classifier=classifier)
            )
        if archive.kind is CHECKPOINT and report.get("model") == SupervisedSettings.model:
            raise Fw2vError(
                f"{archive.name} is a classifier's checkpoint. For its model, repeat the command "
                "with -resume 1."
            )
        centre = np.array(record["centre"], np.float32) if "centre" in record else None
        if archive.kind is MODEL:
            matrices = {name: archive.rows(name) for name in archive.shapes}
        else:
            default = TrainSettings if archive.kind is CHECKPOINT else NnlmSettings
            report = {"model": record.get("model", default.model), "settings": record["settings"]}
            matrices = _checkpoint_matrices(archive, report, centre)
        vectors = matrices.pop("vectors")
        ngrams = matrices.pop("ngrams", None)
        subwords = None if ngrams is None else _subwords_in(archive, ngrams, centre)
        rules, notes = TextRules.from_record(record), dict(record.get("notes", {}))
        if "rules" not in record and record.get("reading", {}).keys() & {"-stopwords", "-phrases"}:
            log.warning(f"{archive.name} lacks its stop words and phrases, so queries do too.")
        parts = counts, Matrices(matrices), subwords, notes, centre
        is_word2vec = report.get("model") == TrainSettings.model
        items = Items.read(archive, rules.columns) if is_word2vec else None
        model = ModelRecord(
            archive.kind, report, rules, *parts, items=items, rare=archive.numbers("rare")
        )
        if not _parts_fit(stored := Stored(words, vectors, model)):
            raise ValueError("its parts do not fit")
        return stored
