"""What a user does with a model, each of which must succeed or be refused with a message."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random

import click

import fw2v
from fw2v.commands.program import fw2v as program
from fw2v.errors import Fw2vError
from fw2v.vectors.word_vectors import WordVectors

Use = Callable[[], object]

_UNSEEN = "unseenwörd"
_WORDS_USED = 8
_OUTPUT_FORMATS = "text", "binary", "npy", "fasttext", "floret", "projector"


@contextlib.contextmanager
def _allowing_refusal() -> Iterator[list[Exception]]:
    """Let a message end the block, and put it in the list. Running out of memory is no refusal."""
    refusals: list[Exception] = []
    try:
        yield refusals
    except (Fw2vError, click.UsageError) as error:
        if "Out of memory" in str(error):
            raise
        refusals.append(error)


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
        lambda: _save_and_reopen(model, path.with_name("saved.fw2v")),
    ]


def _commands(model: WordVectors, path: Path, random: Random) -> list[Sequence[str | Path]]:
    """Return the slower uses, and write the text that they read."""
    words = [*model.words[1:_WORDS_USED], *model.words[-1:], _UNSEEN]
    corpus = path.with_name("corpus.txt")
    corpus.write_bytes(f"{' '.join(words)}\n".encode(errors="replace") * 6)
    output = path.with_name("output")
    quiet = "-threads", "1", "-debug", "0"
    update = "-init", path, "-train", corpus, "-save-model", output.with_suffix(".fw2v")
    return [
        ("convert", path, output, "-output-format", random.choice(_OUTPUT_FORMATS), *quiet),
        ("predict", path, "-input", corpus, "-output", output.with_suffix(".tsv"), *quiet),
        ("train", *update, "-iter", "1", "-min-count", "1", *quiet),
    ]


def opens_and_answers(
    path: Path, random: Random, more_commands: Sequence[Sequence[str | Path]] = ()
) -> bool:
    """Put a file through every use, and return whether it opened. Any exception is a fault.

    :param path: The file, in a folder where outputs may be written.
    :param more_commands: Command lines to run whether or not it opens.
    """
    uses: list[Use] = []
    commands = list(more_commands)
    with _allowing_refusal() as refusals:
        model = fw2v.load(path)
        uses = _queries(model, path)
        commands += _commands(model, path, random)
    uses += [functools.partial(run_command, *command) for command in commands]
    for use in uses:
        with _allowing_refusal():
            use()
    return not refusals
