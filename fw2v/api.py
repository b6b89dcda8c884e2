"""The functions of the Python API. Keyword arguments are the flags, with `_` for `-`."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from fw2v.analysis import analogy, similarity
from fw2v.errors import SettingError, brief
from fw2v.formats.pairs import read_pairs
from fw2v.formats.questions import read_questions
from fw2v.progress import Listener, ignore
from fw2v.settings.analysis import AnalogySettings, SimilaritySettings
from fw2v.settings.files import TrainFiles, VectorInput
from fw2v.settings.models import TrainSettings
from fw2v.settings.rules import Declared
from fw2v.system.meter import Meter, in_notebook
from fw2v.system.streams import STANDARD
from fw2v.text.iterables import NAMING_TEXTS, Rows
from fw2v.vectors import WordVectors, load_vectors

FilePath = str | os.PathLike[str]
Settings = TypeVar("Settings", bound=Declared)


def _declare(kind: type[Settings], given: dict[str, Any]) -> Settings:
    if unknown := given.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise SettingError(f"There is no setting {min(unknown)}.")
    return kind.declare(given)


def _paths_or_rows(corpus: Any) -> list[str] | Rows:
    """The first item tells paths from sentences."""
    if isinstance(corpus, str | os.PathLike):
        corpus = [corpus]
    if isinstance(corpus, bytes) or not isinstance(corpus, Iterable):
        raise SettingError(f"The corpus must be paths or lists of tokens, not {brief(corpus)}.")
    if hasattr(corpus, "columns"):
        raise SettingError("Give one column of a table, as texts=frame[name] if it holds text.")
    rest = iter(corpus)
    first = list(itertools.islice(rest, 1))
    if not (first and isinstance(first[0], str | os.PathLike)):
        return Rows(itertools.chain(first, rest), False, rest is not corpus)
    paths = []
    for item in itertools.chain(first, rest):
        path = os.fspath(item) if isinstance(item, os.PathLike) else item
        if not isinstance(path, str) or (path != STANDARD and not os.path.exists(path)):
            raise SettingError(f"The corpus {brief(path)} does not exist. {NAMING_TEXTS}")
        paths.append(path)
    return paths


def _text_rows(texts: Any) -> Rows:
    if (
        isinstance(texts, str | bytes | Mapping)
        or hasattr(texts, "columns")
        or not isinstance(texts, Iterable)
    ):
        raise SettingError(
            f"texts= takes strings, in a list or one column, and not a {type(texts).__name__}."
        )
    return Rows(texts, True, not isinstance(texts, Iterator))


def train(
    corpus: FilePath | Iterable[FilePath] | Iterable[Iterable[str | int]] | None = None,
    *,
    texts: Iterable[str] | None = None,
    progress: Listener | None = None,
    **flags: Any,
) -> WordVectors:
    """Train as `fw2v train` does, on paths, on lists of tokens, or on the strings of `texts`.

    An iterable is read once. No file is written unless a flag names one.
    """
    from fw2v.runs.launch import run_training  # Numba is slow to import

    if (corpus is None) == (texts is None):
        raise SettingError("Give either a corpus, as paths or lists of tokens, or texts=.")
    paths = {f.name: flags.pop(f.name) for f in dataclasses.fields(TrainFiles) if f.name in flags}
    files = _declare(TrainFiles, paths | {"train": "<texts>" if corpus is None else "<sentences>"})
    settings = _declare(TrainSettings, flags)
    given = _text_rows(texts) if corpus is None else _paths_or_rows(corpus)
    if isinstance(given, list):
        files = dataclasses.replace(files, train=tuple(given))
    meter = Meter()
    listener = progress or (meter.show if in_notebook() else ignore)
    try:
        return run_training(
            files, settings, listener, None if isinstance(given, list) else given
        ).vectors
    finally:
        meter.end_phase()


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
