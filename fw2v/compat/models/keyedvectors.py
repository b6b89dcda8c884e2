"""`KeyedVectors`, with its files and its scores."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import IO, Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import Self

from fw2v import api, io
from fw2v.compat.absent import missing_attribute
from fw2v.compat.arguments import only
from fw2v.compat.files import FilePath, decoding, existing, read_model, save_model
from fw2v.compat.keyed import Key
from fw2v.compat.queries import Similarities
from fw2v.errors import SettingError, brief
from fw2v.evaluation.similarity import correlations
from fw2v.formats.gensim import LOCKS
from fw2v.formats.model import ModelRecord, Stored
from fw2v.formats.pairs import read_pairs
from fw2v.settings.analysis import SimilaritySettings
from fw2v.subwords.table import Subwords
from fw2v.system.failures import Failures
from fw2v.vectors.word_vectors import WordVectors

REAL = np.float32
UTF8 = "utf8", "utf-8", "UTF-8"
_METHODS = {"most_similar": "add", "most_similar_cosmul": "mul"}


def pseudorandom_weak_vector(size: int, seed_string: str | None = None, hashfxn: Any = hash) -> Any:
    """Return a vector of small random numbers, which are the same for the same `seed_string`."""
    seed = None if seed_string is None else hashfxn(seed_string) & 0xFFFFFFFF
    return (np.random.Generator(np.random.SFC64(seed)).random(size).astype(REAL) - 0.5) / size


class KeyedVectors(Similarities):
    vectors_lockf: Any = np.ones(1, np.float32)  # each row's learning-rate multiplier
    subwords: Subwords | None = None
    kind_with_subwords: "ClassVar[type[KeyedVectors]]"  # set by the module that defines it

    def _as_vectors(self) -> WordVectors:
        return WordVectors(list(map(str, self.index_to_key)), self.vectors, ModelRecord())

    def take_trained(self, trained: Subwords) -> None:
        """Hold the n-grams that training gives."""
        self.subwords = trained

    def stored(self, model: ModelRecord) -> Stored:
        """Return the form to save. Files hold strings, so `notes` lists the integer keys."""
        keys, extras = self.index_to_key, dict(self.expandos)
        if odd := [key for key in keys if not isinstance(key, str | int | np.integer)]:
            raise SettingError(f"Only strings and whole numbers can be saved, not {brief(odd[0])}.")
        if (rows := self.surviving_rows()) is not None:
            extras = {name: values[rows] for name, values in extras.items()}
        counts = extras.pop("count", None)
        notes = model.notes | {
            "numbers": [row for row, key in enumerate(keys) if not isinstance(key, str)],
            "extras": {name: values.tolist() for name, values in extras.items()},
            **{
                note: np.asarray(getattr(self, name)).tolist()
                for name, note in LOCKS.items()
                if hasattr(self, name)
            },
        }
        model = replace(model, counts=counts, subwords=self.subwords, notes=notes)
        return self._as_vectors().stored._replace(record=model)

    @classmethod
    def of(cls, stored: Stored, mapped: bool) -> Self:
        keys: list[Key] = list(stored.words)
        matrix, model, wv = stored.matrix, stored.record, cls(stored.vectors.shape[1])
        for row in model.notes.get("numbers", ()):
            keys[row] = int(keys[row])
        wv._hold(keys, matrix if mapped else np.require(matrix, requirements="W"))
        extras = model.notes.get("extras", {}).items()
        wv.expandos = {name: np.array(values, object) for name, values in extras}
        wv.expandos |= {} if model.counts is None else {"count": model.counts.copy()}
        wv.unlisted = [keys[row] for row in stored.untrained_rows()]
        for name, note in LOCKS.items():
            if hasattr(wv, name):
                setattr(wv, name, np.array(model.notes.get(note, [1]), np.float32))
        return wv

    def save(self, fname_or_handle: FilePath | IO[bytes], *_: Any, **pickling: Any) -> None:
        """Write one fw2v model file, ignoring the arguments for pickling."""
        save_model(fname_or_handle, self.stored(ModelRecord()))

    @classmethod
    def load(cls, fname: FilePath, mmap: str | None = None) -> Self:
        """Open any model or vectors. Those of a whole model are also their own `wv`."""
        stored = read_model(fname, mmap)
        kind: Any = cls.kind_with_subwords if stored.record.subwords else cls
        loaded = kind.of(stored, bool(mmap))
        if stored.record.report:
            loaded.wv = loaded
        return loaded

    @classmethod
    def load_word2vec_format(
        cls,
        fname: FilePath,
        fvocab: FilePath | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> Self:
        """Read vectors, detecting the format whatever `binary` and `no_header` say."""
        with decoding(fname, encoding, unicode_errors) as decode:
            wv = cls.of(io.read_vectors(existing(fname), None, limit or None, decode), False)
        wv.vectors = wv.vectors.astype(datatype, copy=False)
        wv.expandos.setdefault("count", np.arange(len(wv), 0, -1))  # which keeps their order
        if fvocab is not None:
            with decoding(fvocab, encoding, unicode_errors) as decode:
                counts = io.read_vocabulary(existing(fvocab), decode)
            wv.expandos["count"] = np.array([counts.get(key, 0) for key in wv.index_to_key])
        return wv

    def save_word2vec_format(
        self,
        fname: FilePath,
        fvocab: FilePath | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        only(total_vec=(total_vec, None, len(self)), append=(append, False))
        ranks = self.expandos.get(sort_attr, np.zeros(len(self)))
        order = np.argsort(-ranks, kind="stable")
        words = [f"{prefix}{self.index_to_key[row]}" for row in order]
        matrix = self.vectors[order].astype(np.float32, copy=False)
        with Failures() as failures:
            if fvocab is not None:
                with failures.deferring():
                    io.write_numbered(os.fspath(fvocab), words, self.expandos[sort_attr][order])
            io.write_vectors(
                os.fspath(fname), words, matrix, bool(binary), header=write_header, exact=True
            )

    def intersect_word2vec_format(
        self,
        fname: FilePath,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        other = KeyedVectors.load_word2vec_format(fname, None, binary, encoding, unicode_errors)
        if other.vector_size != self.vector_size:
            raise SettingError(f"{fname} has size {other.vector_size}, not {self.vector_size}.")
        shared = [key for key in other.index_to_key if key in self.key_to_index]
        self[shared] = other.vectors[[other.key_to_index[key] for key in shared]]
        self.vectors_lockf = np.resize(self.vectors_lockf, len(self))
        self.vectors_lockf[[self.key_to_index[key] for key in shared]] = lockf

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        known = self if allow_inference else self.key_to_index
        kept, part = [k for k in dict.fromkeys(keys) if k in known], KeyedVectors(self.vector_size)
        part.add_vectors(kept, [self[key] for key in kept])
        part.expandos["count"] = np.arange(len(kept), 0, -1)  # which keeps their order
        for name in self.expandos if copy_vecattrs else ():
            for key in filter(self.has_index_for, kept):
                part.set_vecattr(key, name, self.get_vecattr(key, name))
        return part

    def evaluate_word_analogies(
        self,
        analogies: FilePath,
        restrict_vocab: int = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        only(
            case_insensitive=(case_insensitive, True),
            dummy4unknown=(dummy4unknown, False),
            similarity_function=(similarity_function, *_METHODS),
        )
        flags: dict[str, Any] = {
            "restrict": restrict_vocab or 0,
            "method": _METHODS[similarity_function],
        }
        result = api.evaluate_analogies(self._as_vectors(), existing(analogies), **flags)
        names = [*(section.name for section in result.sections), "Total accuracy"]
        everything = [outcome for part in result.outcomes for outcome in part]
        return result.accuracy, [
            {
                "section": name,
                "correct": [words for words, right in part if right],
                "incorrect": [words for words, right in part if not right],
            }
            for name, part in zip(names, [*result.outcomes, everything], strict=True)
        ]

    def evaluate_word_pairs(
        self,
        pairs: FilePath,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Score rated pairs, detecting the delimiter."""
        only(
            encoding=(encoding, *UTF8),
            case_insensitive=(case_insensitive, True),
            dummy4unknown=(dummy4unknown, False),
        )
        rated = read_pairs(existing(pairs))
        settings = SimilaritySettings(restrict=restrict_vocab or 0)
        spearman, pearson, answered = correlations(self._as_vectors(), rated, settings)
        return pearson, spearman, 100 * (1 - answered / len(rated))


Word2VecKeyedVectors = KeyedVectors
__getattr__ = missing_attribute(__name__)
