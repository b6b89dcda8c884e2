"""`distance` and `word-analogy`, which differ only in their question."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from fw2v.commands.console import print_result, read_queries
from fw2v.commands.options import subcommand
from fw2v.errors import SettingError, UnknownWordError
from fw2v.settings.files import VectorInput
from fw2v.settings.rules import MAX_COUNT, setting, whole
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import STANDARD, typed_text

if TYPE_CHECKING:
    from fw2v.vectors import WordVectors

log = logging.getLogger(__name__)
_THREE_WORDS = "An analogy takes three words: A is to B as C is to what?"


@dataclass(frozen=True, kw_only=True)
class _Query(VectorInput):
    top: int = setting(40, whole(1, MAX_COUNT), "Words to list.")


def _answer(
    query: _Query,
    path: str,
    given: Sequence[str],
    prompt: str,
    heading: str,
    ask: Callable[["WordVectors", list[str]], list[tuple[str, float]]],
) -> None:
    from fw2v.vectors import load_vectors

    check_outputs({}, [path, None if given else STANDARD])
    vectors = load_vectors(path, query.input_format)

    def print_as_c_does(words: list[str]) -> None:
        rows = [f"{word:>50}\t\t{cosine:f}" for word, cosine in ask(vectors, words)]
        places = [f"\nWord: {word}  Position in vocabulary: {vectors.row(word)}" for word in words]
        print_result("\n".join([*places, f"\n{'Word':>50}{heading:>22}", "-" * 72, *rows]))

    if given:
        print_as_c_does([typed_text(word) for word in given])
        return
    for words in read_queries(prompt):
        try:
            print_as_c_does(words)
        except (UnknownWordError, SettingError) as fault:
            log.warning(str(fault))


@subcommand("distance", _Query)
@click.argument("vectors")
@click.argument("words", nargs=-1)
def distance(query: _Query, vectors: str, words: tuple[str, ...]) -> None:
    """List the words nearest to a word, or to the sum of several.

    With no word, it answers each line of standard input, or prompts.

    \b
    Example:
      fw2v distance vectors.bin france
    """
    prompt = "Enter word or sentence (EXIT to break): "
    _answer(
        query, vectors, words, prompt, "Cosine distance", lambda v, w: v.nearest(*w, top=query.top)
    )


@subcommand("word-analogy", _Query)
@click.argument("vectors")
@click.argument("words", nargs=-1, metavar="[A B C]")
def word_analogy(query: _Query, vectors: str, words: tuple[str, ...]) -> None:
    """A is to B as C is to what?

    With no words, it answers each line of standard input, or prompts.

    \b
    Example:
      fw2v word-analogy vectors.bin man king woman
    """

    def ask(known: "WordVectors", three: list[str]) -> list[tuple[str, float]]:
        if len(three) != 3:
            raise SettingError(_THREE_WORDS)
        return known.analogy(three[0], three[1], three[2], query.top)

    if len(words) not in (0, 3):
        raise SettingError(_THREE_WORDS)
    _answer(query, vectors, words, "Enter three words (EXIT to break): ", "Distance", ask)
