"""The functions of the Python API. Keyword arguments are the flags, with `_` for `-`."""

import contextlib
import difflib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast

from fw2v import io
from fw2v.errors import Fw2vError, SettingError, brief
from fw2v.evaluation import analogy, similarity
from fw2v.formats.pairs import read_pairs
from fw2v.formats.questions import read_questions
from fw2v.progress import Listener, ignore
from fw2v.runs.kinds import load_model, model_of
from fw2v.settings import analysis
from fw2v.settings.classifier import SupervisedFiles, SupervisedSettings
from fw2v.settings.files import (
    AxisFiles,
    DriftFiles,
    RunFiles,
    SeriesFiles,
    TrainFiles,
    VectorInput,
)
from fw2v.settings.models import ComparisonSettings, FitSettings, TrainSettings
from fw2v.settings.rules import Declared, Strictness
from fw2v.sources.iterables import NAMING_TEXTS, IterableCorpus, check_texts
from fw2v.system.failures import Failures
from fw2v.system.meter import ProgressDisplay, in_notebook
from fw2v.system.streams import matching
from fw2v.system.strict import failing_on_warnings
from fw2v.vectors import alignment
from fw2v.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from fw2v.classifier.model import Classifier
    from fw2v.comparing.axis_results import Axis
    from fw2v.comparing.drift_results import Drift
    from fw2v.comparing.stability import Stability

FilePath = str | os.PathLike[str]
Corpus = FilePath | Iterable[FilePath] | Iterable[Iterable[str | int]]
Settings = TypeVar("Settings", bound=Declared)
Result = TypeVar("Result")

_OUR_NAMES = {
    "sentences": "the first argument",
    "corpus_file": "the first argument",
    "vector_size": "size",
    "dim": "size",
    "epochs": "iter",
    "epoch": "iter",
    "workers": "threads",
    "thread": "threads",
    "sg": "cbow, which is its opposite",
    "shrink_windows": "shrink_window",
    "max_final_vocab": "max_vocab",
    "max_vocab_size": "max_distinct",
    "lr": "alpha",
    "ws": "window",
    "neg": "negative",
    "callbacks": "progress",
    "compute_loss": "the result's report",
}


def _check_names(given: Iterable[str], *kinds: type[Declared]) -> None:
    known = [field.name for kind in kinds for field in kind.offered()]
    for name in sorted(set(given) - set(known)):
        if name in _OUR_NAMES:
            raise SettingError(
                f"There is no setting {name}. Use {_OUR_NAMES[name]}, or keep gensim's names "
                "with fw2v.compat."
            )
        hints = [f" Did you mean {near}?" for near in difflib.get_close_matches(name, known, 1)]
        raise SettingError(f"There is no setting {name}.{''.join(hints)}")


def _paths_or_rows(corpus: Any) -> list[str] | IterableCorpus:
    """Return paths or rows of tokens, as the first item shows them to be."""
    if isinstance(corpus, str | os.PathLike):
        corpus = [corpus]
    if isinstance(corpus, bytes) or not isinstance(corpus, Iterable):
        raise SettingError(f"The corpus must be paths or lists of tokens, not {brief(corpus)}.")
    if hasattr(corpus, "columns"):
        raise SettingError("Give one column of a table, as texts=frame[name] if it holds text.")
    rest = iter(corpus)
    first = list(itertools.islice(rest, 1))
    if not (first and isinstance(first[0], str | os.PathLike)):
        return IterableCorpus(itertools.chain(first, rest), False, rest is not corpus)
    paths = []
    for item in itertools.chain(first, rest):
        path = os.fspath(item) if isinstance(item, os.PathLike) else item
        if not isinstance(path, str) or not matching(path):
            raise SettingError(f"The corpus {brief(path)} does not exist. {NAMING_TEXTS}")
        paths.append(path)
    return paths


def _corpus(corpus: Any, texts: Any) -> list[str] | IterableCorpus:
    if (corpus is None) == (texts is None):
        raise SettingError("Give either a corpus, as paths or lists of tokens, or texts=.")
    if corpus is not None:
        return _paths_or_rows(corpus)
    check_texts(texts, "texts=")
    return IterableCorpus(texts, True, not isinstance(texts, Iterator))


def _taken(kind: type[Settings], flags: dict[str, Any], **more: Any) -> Settings:
    """Return settings of `kind`, made of the `flags` that are its own, and remove those."""
    own = [field.name for field in kind.offered() if field.name in flags]
    return kind.declare({name: flags.pop(name) for name in own} | more)


def _strictly(strict: Any) -> contextlib.AbstractContextManager[None]:
    return failing_on_warnings(Strictness(strict=strict).strict)


def _completed(
    work: Callable[[Listener], tuple[Result, Failures]], progress: Listener | None, strict: Any
) -> Result:
    """Do long `work`. An error that comes after it, as of an output, carries its result."""
    result, display = None, ProgressDisplay()
    try:
        with _strictly(strict):
            result, failures = work(progress or (display.show if in_notebook() else ignore))
            failures.raise_any()
            return result
    except Fw2vError as error:
        error.result = result
        raise
    finally:
        display.end_phase()


def _trained(
    files_kind: type[RunFiles],
    settings_kind: type[FitSettings],
    given: list[str] | IterableCorpus,
    name_of_rows: str,
    flags: dict[str, Any],
    progress: Listener | None,
    strict: bool,
) -> WordVectors:
    from fw2v.runs.launch import launched  # Numba is slow to import

    init = flags["init"] if isinstance(flags.get("init"), WordVectors) else None
    flags |= {} if init is None else {"init": "<vectors>"}
    paths, rows = (given, None) if isinstance(given, list) else (name_of_rows, given)
    files = _taken(files_kind, flags, train=paths)
    settings = settings_kind.declare(flags)

    def work(listener: Listener) -> tuple[WordVectors, Failures]:
        with launched(files, settings, listener, rows, init) as run:
            trained = run.train()
        return trained.vectors, trained.failures

    return _completed(work, progress, strict)


def train(
    corpus: Corpus | None = None,
    *,
    texts: Iterable[str] | None = None,
    progress: Listener | None = None,
    strict: bool = False,
    **flags: Any,
) -> WordVectors:
    """Train as `fw2v train` does, on paths, lists of tokens, edges, or the strings of `texts`.

    An iterable is read once. No file is written unless a flag names one.
    """
    _check_names(flags, TrainFiles, TrainSettings)
    if hasattr(corpus, "edges"):
        raise SettingError(
            "Give graph.edges, or graph.edges(data=True) for weights, and graph=True."
        )
    if callable(corpus) and flags.get("graph"):  # NetworkX's view, whose triples may end in a key
        corpus = corpus()
    name, given = "<texts>" if corpus is None else "<sentences>", _corpus(corpus, texts)
    return _trained(TrainFiles, TrainSettings, given, name, flags, progress, strict)


def supervised(
    examples: FilePath | Iterable[FilePath] | None = None,
    *,
    texts: Iterable[str | Iterable[str]] | None = None,
    labels: Iterable[Any] | None = None,
    progress: Listener | None = None,
    strict: bool = False,
    **flags: Any,
) -> "Classifier":
    """Train a classifier as `fw2v supervised` does, on files or on `texts` with their `labels`.

    A text is a string or a list of tokens, and has one label or a list. Iterables are read once.
    """
    from fw2v.sources.examples import given_examples

    _check_names(flags, SupervisedFiles, SupervisedSettings)
    given: list[str] | IterableCorpus
    if examples is None and texts is not None and labels is not None and "field" not in flags:
        check_texts(texts, "texts=")
        check_texts(labels, "labels=")
        given = IterableCorpus(given_examples(texts, labels), True, False)
    elif examples is not None and texts is None and labels is None:
        given = _paths_or_rows(examples)
        if isinstance(given, IterableCorpus):
            raise SettingError("Give lists of tokens as texts=, with their labels=.")
    else:
        raise SettingError("Give either the paths of examples, or both texts= and labels=.")
    kinds = SupervisedFiles, SupervisedSettings
    return cast("Classifier", _trained(*kinds, given, "<texts>", flags, progress, strict))


def drift(
    before: Corpus | None = None,
    after: Corpus | None = None,
    *,
    texts: tuple[Iterable[str], Iterable[str]] | None = None,
    progress: Listener | None = None,
    strict: bool = False,
    **flags: Any,
) -> "Drift":
    """Find the words that corpora, groups or periods use differently, as `fw2v drift` does."""
    from fw2v.comparing.changes import find_drift

    _check_names(flags, DriftFiles, analysis.DriftSettings, ComparisonSettings)
    if texts is not None and not (isinstance(texts, tuple | list) and len(texts) == 2):
        raise SettingError("Give both sides, as texts=(before, after).")
    is_divided = "by" in flags and after is None and texts is None
    names = ["train"] if is_divided else ["before", "after"]
    files = _taken(DriftFiles, flags, **{name: f"<{name}>" for name in names})
    asked, settings = _taken(analysis.DriftSettings, flags), ComparisonSettings.declare(flags)
    corpora = zip(names, (before, after), texts or (None, None), strict=False)
    sides = {f"-{name}": _corpus(corpus, own) for name, corpus, own in corpora}
    work = functools.partial(find_drift, sides, files, asked, settings)
    return _completed(work, progress, strict)


def axis(
    corpus: Corpus | None = None,
    *,
    poles: str | Iterable[str | tuple[str, str]],
    words: str | Iterable[str],
    texts: Iterable[str] | None = None,
    progress: Listener | None = None,
    strict: bool = False,
    **flags: Any,
) -> "Axis":
    """Place `words` between the pairs of opposites in `poles`, as `fw2v axis` does."""
    from fw2v.comparing.axis import find_axis

    _check_names(flags, AxisFiles, analysis.AxisSettings, ComparisonSettings)
    if not isinstance(poles, str):
        poles = [":".join(map(str, x)) if isinstance(x, tuple | list) else x for x in poles]
    files = _taken(AxisFiles, flags, train="<train>")
    asked = _taken(analysis.AxisSettings, flags, poles=poles, words=words)
    settings = ComparisonSettings.declare(flags)
    work = functools.partial(find_axis, _corpus(corpus, texts), files, asked, settings)
    return _completed(work, progress, strict)


def stability(
    corpus: Corpus | None = None,
    *,
    words: str | Iterable[str],
    texts: Iterable[str] | None = None,
    progress: Listener | None = None,
    strict: bool = False,
    **flags: Any,
) -> "Stability":
    """Find which neighbours of `words` survive resampling, as `fw2v stability` does."""
    from fw2v.comparing.stability import find_stability

    _check_names(flags, SeriesFiles, analysis.StabilitySettings, ComparisonSettings)
    files, asked = (
        _taken(SeriesFiles, flags),
        _taken(analysis.StabilitySettings, flags, words=words),
    )
    settings = ComparisonSettings.declare(flags)
    work = functools.partial(find_stability, _corpus(corpus, texts), files, asked, settings)
    return _completed(lambda listener: (work(listener), Failures()), progress, strict)


def load(
    path: FilePath,
    *,
    input_format: str | None = None,
    limit: int | None = None,
    strict: bool = False,
) -> WordVectors:
    """Open a model, a classifier, a checkpoint or vectors, or only the first `limit` words."""
    if limit is not None and limit < 1:
        raise SettingError(f"limit must be 1 or more, not {limit}.")
    source = VectorInput(input_format=input_format)
    with _strictly(strict):
        return load_model(os.fspath(path), source.input_format, limit)


def from_bytes(content: bytes) -> WordVectors:
    """Open the model whose file has this `content`. `fw2v.from_bytes` has the public docstring."""
    return model_of(io.read_model_bytes(content))


def align(
    base: WordVectors, other: WordVectors, *, strict: bool = False, **flags: Any
) -> alignment.Alignment:
    """Rotate `other` into the space of `base`, as `fw2v align` does."""
    if not (isinstance(base, WordVectors) and isinstance(other, WordVectors)):
        raise SettingError("Give two WordVectors, as fw2v.load and fw2v.train return them.")
    with _strictly(strict):
        return alignment.align(base, other, analysis.AlignSettings.declare(flags))


def evaluate_analogies(
    vectors: WordVectors, questions: FilePath, *, strict: bool = False, **flags: Any
) -> analogy.AnalogyResult:
    """Score as `fw2v eval-analogy` does."""
    settings = analysis.AnalogySettings.declare(flags)
    with _strictly(strict):
        return analogy.evaluate_analogies(vectors, read_questions(os.fspath(questions)), settings)


def evaluate_similarity(
    vectors: WordVectors, pairs: FilePath, *, strict: bool = False, **flags: Any
) -> similarity.SimilarityResult:
    """Score as `fw2v eval-similarity` does."""
    settings = analysis.SimilaritySettings.declare(flags)
    with _strictly(strict):
        rated = read_pairs(os.fspath(pairs), settings.column)
        return similarity.evaluate_similarity(vectors, rated, settings)
