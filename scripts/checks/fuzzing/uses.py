"""What a user does with a model, each of which must succeed or be refused with a message."""

import functools
import gc
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any

import click

import fw2v
from fw2v.commands.program import fw2v as program
from fw2v.errors import Fw2vError
from fw2v.vectors.word_vectors import WordVectors

Use = Callable[[], object]

_UNSEEN = "unseenwörd"
_WORDS_USED = 8
_OUTPUT_FORMATS = "text", "binary", "npy", "fasttext", "floret", "projector"
# fastText's and floret's formats have a row for every bucket, however few of them a model stores.
_MOST_BUCKETS_WRITTEN = 100_000


def _attempt(use: Use) -> Any:
    """Return the result of `use`, or None if it is refused. Running out of memory is no refusal."""
    try:
        return use()
    except (Fw2vError, click.UsageError) as error:
        if "Out of memory" in str(error):
            raise
        return None


def run_command(*arguments: str | Path) -> None:
    """Run a command line in this process, and let any error rise."""
    with program.make_context("fw2v", list(map(str, arguments))) as context:
        program.invoke(context)


def _save_and_reopen(model: WordVectors, path: Path) -> None:
    model.write(str(path), "model")
    try:
        fw2v.load(path)
    except Fw2vError as error:
        raise AssertionError("A model was saved that does not open.") from error


def _queries(model: WordVectors, path: Path) -> list[Use]:
    words = model.words[:_WORDS_USED]
    text = " ".join([*words[1:], _UNSEEN])
    return [
        lambda: run_command("info", path, "-threads", "1", "-debug", "0"),
        lambda: [model.nearest(word) for word in model.words[-1:]],
        lambda: model.nearest(_UNSEEN),
        lambda: model.embed([text, ""]),
        lambda: model.embed([text], pool="sif"),
        lambda: model.predict(text, skip_unknown=True),
        lambda: model.predict(text, skip_unknown=True, only=words, exclude=[_UNSEEN]),
        lambda: _save_and_reopen(model, path.with_name("saved.fw2v")),
        lambda: _save_and_reopen(fw2v.load(path, limit=3), path.with_name("saved.fw2v")),
    ]


def _commands(model: WordVectors, path: Path, random: Random) -> list[Sequence[str | Path]]:
    """Return the slower uses, and write the text that they read."""
    words = [*model.words[1:_WORDS_USED], *model.words[-1:], _UNSEEN]
    corpus = path.with_name("corpus.txt")
    corpus.write_bytes(f"{' '.join(words)}\n".encode(errors="replace") * 6)
    output = path.with_name("output")
    quiet = "-threads", "1", "-debug", "0"
    update = "-init", path, "-train", corpus, "-save-model", output.with_suffix(".fw2v")
    subwords = model.record.subwords
    output_format = random.choice(_OUTPUT_FORMATS)
    if subwords and subwords.scheme.bucket > _MOST_BUCKETS_WRITTEN:
        output_format = "binary"
    return [
        ("convert", path, output, "-output-format", output_format, *quiet),
        ("predict", path, "-input", corpus, "-output", output.with_suffix(".tsv"), *quiet),
        ("test", path, "-input", corpus, *quiet),
        ("train", *update, "-iter", "1", "-min-count", "1", *quiet),
    ]


def opens_and_answers(path: Path, random: Random, more_uses: Sequence[Use] = ()) -> bool:
    """Put a file through every use, and return whether it opened. Any exception is a fault.

    :param path: The file, in a folder where outputs may be written.
    :param more_uses: What else to try, whether or not `fw2v.load` opens it. One that returns True
        has opened it in another way.
    """
    uses = list(more_uses)
    model = _attempt(lambda: fw2v.load(path))
    if model is not None:
        uses += _queries(model, path)
        uses += [functools.partial(run_command, *line) for line in _commands(model, path, random)]
    has_opened = model is not None
    for use in uses:
        has_opened |= _attempt(use) is True
        gc.collect()  # The arrays of one use must not count against the memory of the next.
    return has_opened
