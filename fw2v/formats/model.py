"""The model file, and reading a checkpoint or a language model as if it were one."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np

from fw2v.formats.archive import Archive, Format, write_archive
from fw2v.settings.models import MODELS, GloveSettings, NnlmSettings, TrainSettings
from fw2v.settings.rules import Effect
from fw2v.subwords.scheme import Scheme
from fw2v.types import SENTENCE_END, Floats, Longs

if TYPE_CHECKING:
    from fw2v.subwords.table import ComposedRows, Subwords  # Numba is slow to import

log = logging.getLogger(__name__)

MODEL = Format("model", 1, "Restore it, or train again with -save-model.")
CHECKPOINT = Format(
    "checkpoint", 1, "It was left as it is. Restore it, or move it away to start afresh."
)
LANGUAGE_MODEL = Format("language model", 1, "Give the file that nnlm -save-model wrote.")
KINDS = MODEL, CHECKPOINT, LANGUAGE_MODEL
FASTTEXT = Format("fastText model", 12, "")

# Of a report. Times, paths and the machine stay out, so that one seed gives the same bytes.
_LASTING = "model", "settings", "corpus", "loss_per_epoch", "validation", "health"
_BY_WORD = "inputs", "outputs"


@dataclass(frozen=True, eq=False)
class Model:
    """All that a run knows besides its vectors. A bare vector file brings none of it."""

    kind: Format | None = None
    report: dict[str, Any] = field(default_factory=dict)
    rules: dict[str, Any] = field(default_factory=dict)  # the corpus's layout, and its lists
    counts: Longs | None = None
    # word2vec's outputs or tree, and its inputs if they are not the vectors
    matrices: Mapping[str, Floats] = field(default_factory=dict)
    subwords: "Subwords | None" = None
    notes: dict[str, Any] = field(default_factory=dict)  # what fw2v.compat keeps for itself
    centre: Floats | None = None  # what -center 1 took from every vector

    @property
    def settings(self) -> dict[str, Any]:
        return self.report.get("settings", {})

    def first(self, words: int) -> "Model":
        """For fewer words, which a tree does not fit."""
        matrices = {name: m[:words] for name, m in self.matrices.items() if name in _BY_WORD}
        counts = None if self.counts is None else self.counts[:words]
        return replace(self, counts=counts, matrices=matrices)


class Stored(NamedTuple):
    words: list[str]
    vectors: "Floats | ComposedRows"
    model: Model

    @property
    def matrix(self) -> Floats:
        return self.vectors if isinstance(self.vectors, np.ndarray) else self.vectors.whole

    def first(self, limit: int | None) -> "Stored":
        if limit is None or limit >= len(self.words):
            return self
        rows = (
            self.vectors[:limit]
            if isinstance(self.vectors, np.ndarray)
            else self.vectors.first(limit)
        )
        return Stored(self.words[:limit], rows, self.model.first(limit))


def centred(words: Sequence[str], vectors: Floats, centre: Floats | None) -> Floats:
    """The sentence end is never trained, and would become the opposite of the average word."""
    if centre is None:
        return vectors
    moved = vectors - centre
    if SENTENCE_END in words:
        moved[words.index(SENTENCE_END)] += centre
    return moved


def parts_of(
    subwords: "Subwords | None", centre: Floats | None
) -> tuple[dict[str, Any], dict[str, Floats], dict[str, Longs]]:
    """What they add to an archive's record, its matrices and its numbers."""
    centre = subwords.centre if subwords else centre
    record: dict[str, Any] = {} if centre is None else {"centre": centre.tolist()}
    if subwords is None:
        return record, {}, {}
    buckets = {} if subwords.buckets is None else {"buckets": subwords.buckets}
    return record | {"subwords": subwords.scheme._asdict()}, {"ngrams": subwords.matrix}, buckets


def _subwords_in(archive: Archive, ngrams: Floats, centre: Floats | None) -> "Subwords":
    from fw2v.subwords.table import Subwords

    scheme, buckets = Scheme(**archive.record["subwords"]), archive.numbers("buckets")
    if len(ngrams) != (scheme.bucket if buckets is None else len(buckets)):
        raise ValueError("its n-grams do not fit")
    return Subwords(scheme, ngrams, buckets, archive.words, centre)


def write_model(stream: BinaryIO, stored: Stored) -> None:
    model = stored.model
    record = {key: model.report[key] for key in _LASTING if key in model.report}
    if record:
        record["settings"] = MODELS[record["model"]].affecting(model.settings, Effect.DIRECT)
    more, ngrams, numbers = parts_of(model.subwords, model.centre)
    record |= {"rules": model.rules, "notes": model.notes, **more}
    numbers |= {} if model.counts is None else {"counts": model.counts}
    matrices = {"vectors": stored.matrix, **model.matrices, **ngrams}
    write_archive(stream, MODEL, record, stored.words, matrices, numbers)


def _matrices_of_run(
    archive: Archive, report: dict[str, Any], centre: Floats | None
) -> dict[str, Floats]:
    """A checkpoint or a language model has only what training changes."""
    matrices = {name: archive.matrix(name) for name in archive.shapes}
    if "composed" in matrices:  # in place of the words' own rows
        matrices["inputs"] = matrices.pop("composed")
    summed = report["model"] == GloveSettings.model or report["settings"].get("add-context")
    vectors = matrices["inputs"] + matrices["outputs"] if summed else matrices["inputs"]
    vectors = centred(archive.words, vectors, centre)
    if vectors is matrices["inputs"]:
        del matrices["inputs"]
    return {"vectors": vectors} | (matrices if report["model"] == TrainSettings.model else {})


def read_model(archive: Archive) -> Stored:
    with archive.explaining():
        record, words, counts = archive.record, archive.words, archive.numbers("counts")
        report = {key: record[key] for key in _LASTING if key in record}
        centre = np.array(record["centre"], np.float32) if "centre" in record else None
        if archive.kind is MODEL:
            matrices = {name: archive.matrix(name) for name in archive.shapes}
        else:
            usual = TrainSettings if archive.kind is CHECKPOINT else NnlmSettings
            report = {"model": record.get("model", usual.model), "settings": record["settings"]}
            matrices = _matrices_of_run(archive, report, centre)
        vectors = matrices.pop("vectors")
        subwords = (
            _subwords_in(archive, matrices.pop("ngrams"), centre) if "ngrams" in matrices else None
        )
        lengths = {len(words), len(vectors), len(words if counts is None else counts)}
        sizes = {size for _, size in archive.shapes.values()} if subwords else ()
        if (
            len(lengths) > 1
            or len(sizes) > 1
            or (centre is not None and centre.shape != vectors.shape[1:])
            or any(matrices[name].shape != vectors.shape for name in matrices.keys() & _BY_WORD)
        ):
            raise ValueError("its parts do not fit")
        rules, notes = (dict(record.get(key, {})) for key in ("rules", "notes"))
        if not rules and record.get("reading", {}).keys() & {"-stopwords", "-phrases"}:
            log.warning(f"{archive.name} lacks its stop words and phrases, so queries do too.")
        return Stored(
            words,
            vectors,
            Model(archive.kind, report, rules, counts, matrices, subwords, notes, centre),
        )
