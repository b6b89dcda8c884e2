"""The functions of the Python API. Keyword arguments are the flags, with `_` for `-`."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any, TypeVar

from fw2v.analysis import analogy, similarity
from fw2v.errors import SettingError
from fw2v.formats.pairs import read_pairs
from fw2v.formats.questions import read_questions
from fw2v.progress import Listener, ignore
from fw2v.settings.analysis import AnalogySettings, SimilaritySettings
from fw2v.settings.files import TrainFiles, VectorInput
from fw2v.settings.models import TrainSettings
from fw2v.settings.rules import Declared
from fw2v.vectors import WordVectors, load_vectors

FilePath = str | os.PathLike[str]
Settings = TypeVar("Settings", bound=Declared)


def _declare(kind: type[Settings], given: dict[str, Any]) -> Settings:
    if unknown := given.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise SettingError(f"There is no setting {min(unknown)}.")
    return kind.declare(given)


def train(
    corpus: FilePath | Sequence[FilePath], *, progress: Listener = ignore, **flags: Any
) -> WordVectors:
    """Train as `fw2v train` does. No file is written unless a flag names one."""
    from fw2v.runs.launch import run_training  # Numba is slow to import

    paths = {f.name: flags.pop(f.name) for f in dataclasses.fields(TrainFiles) if f.name in flags}
    files = _declare(TrainFiles, paths | {"train": corpus})
    return run_training(files, _declare(TrainSettings, flags), progress).vectors


def load(
    path: FilePath, *, input_format: str | None = None, limit: int | None = None
) -> WordVectors:
    """Read a word2vec or GloVe file, or only its first `limit` words."""
    if limit is not None and limit < 1:
        raise SettingError(f"limit must be 1 or more, not {limit}.")
    return load_vectors(os.fspath(path), VectorInput(input_format=input_format).input_format, limit)


def evaluate_analogies(
    vectors: WordVectors, questions: FilePath, **flags: Any
) -> analogy.AnalogyResult:
    """Score as `fw2v eval-analogy` does."""
    settings = _declare(AnalogySettings, flags)
    return analogy.evaluate_analogies(vectors, read_questions(os.fspath(questions)), settings)


def evaluate_similarity(
    vectors: WordVectors, pairs: FilePath, **flags: Any
) -> similarity.SimilarityResult:
    """Score as `fw2v eval-similarity` does."""
    settings = _declare(SimilaritySettings, flags)
    rated = read_pairs(os.fspath(pairs), settings.column)
    return similarity.evaluate_similarity(vectors, rated, settings)
