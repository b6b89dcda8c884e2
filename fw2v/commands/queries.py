"""The commands `distance` and `word-analogy`, which differ only in their query."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from fw2v.commands.console import note_composed, print_result, read_queries
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import SettingError, UnknownWordError
from fw2v.formats.tables import on_one_line
from fw2v.progress import log
from fw2v.settings.analysis import discount_flag
from fw2v.settings.files import VectorInput
from fw2v.settings.rules import MAX_COUNT, choice, setting, whole
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import STANDARD, decode_argument

if TYPE_CHECKING:
    from fw2v.vectors.word_vectors import Ranking, WordVectors

_THREE_WORDS = "An analogy takes three words: A is to B as C is to what?"


class _Query(VectorInput):
    top: int = setting(40, whole(1, MAX_COUNT), "Words to list.")
    restrict: int = setting(0, whole(0, MAX_COUNT), "List only among the first N words; 0 is all.")
    discount: float = discount_flag()
    format: str = setting(
        "word2vec",
        choice("word2vec", "tsv", "json"),
        "The C tool's layout; lines of query, word and cosine; or a line of JSON for each query.",
    )


def _as_c_output(vectors: "WordVectors", words: list[str], near: "Ranking", heading: str) -> str:
    rows = [f"{word:>50}\t\t{cosine:f}" for word, cosine in near]
    if vectors.record.item_names:
        names = (on_one_line(vectors.name(word) or "") for word, _ in near)
        rows = [f"{row}\t{name}" for row, name in zip(rows, names, strict=True)]
    places = [
        f"\nWord: {word}  Not in the vocabulary: composed from its n-grams"
        if vectors.is_composed(word)
        else f"\nWord: {word}  Position in vocabulary: {vectors.row(word)}"
        for word in words
    ]
    return "\n".join([*places, f"\n{'Word':>50}{heading:>22}", "-" * 72, *rows])


def _answer(
    query: _Query,
    path: str,
    given: Sequence[str],
    prompt: str,
    heading: str,
    ask: Callable[["WordVectors", list[str]], tuple[list[str], "Ranking"]],
) -> None:
    """Answer the query `given`, or those on stdin. `ask` returns its words and their ranking."""
    from fw2v.formats.neighbors import as_json, as_tsv
    from fw2v.vectors.word_vectors import load_vectors

    check_outputs({}, [path, None if given else STANDARD])
    vectors = load_vectors(path, query.input_format)

    def print_answer(parts: list[str]) -> None:
        words, near = ask(vectors, parts)
        if query.format == "word2vec":
            print_result(_as_c_output(vectors, words, near, heading))
            return
        note_composed(vectors, words)
        names = vectors.name if vectors.record.item_names else None
        if lines := (as_tsv if query.format == "tsv" else as_json)(" ".join(parts), near, names):
            print_result(lines.removesuffix("\n"))

    if given:
        print_answer([decode_argument(word) for word in given])
        return
    for words in read_queries(prompt):
        try:
            print_answer(words)
        except (UnknownWordError, SettingError) as fault:
            log.warning(str(fault))


@subcommand("distance", _Query)
@path_argument("vectors")
@click.argument("words", nargs=-1)
def distance(query: _Query, vectors: str, words: tuple[str, ...]) -> None:
    """List the words nearest to a word, or to the sum or difference of several.

    With no word, it answers each line of standard input, or prompts.

    \b
    Example:
      fw2v distance vectors.bin france
      fw2v distance vectors.bin "king - man + woman"
    """

    def ask(known: "WordVectors", parts: list[str]) -> tuple[list[str], "Ranking"]:
        added, minus = known.terms_in(parts)
        if minus:
            log.info(f"Subtracting {' and '.join(minus)}.")
        limits = {"top": query.top, "restrict": query.restrict}
        return added + minus, known.nearest(*added, minus=minus, discount=query.discount, **limits)

    prompt = "Enter word or sentence (EXIT to break): "
    _answer(query, vectors, words, prompt, "Cosine distance", ask)


@subcommand("word-analogy", _Query)
@path_argument("vectors")
@click.argument("words", nargs=-1, metavar="[A B C]")
def word_analogy(query: _Query, vectors: str, words: tuple[str, ...]) -> None:
    """A is to B as C is to what?

    With no words, it answers each line of standard input, or prompts.

    \b
    Example:
      fw2v word-analogy vectors.bin man king woman
    """

    def ask(known: "WordVectors", parts: list[str]) -> tuple[list[str], "Ranking"]:
        if len(three := parts if len(parts) == 3 else known.words_in(parts)) != 3:
            raise SettingError(_THREE_WORDS)
        a, b, c = three
        return three, known.analogy(a, b, c, query.top, query.restrict, query.discount)

    if len(words) not in (0, 3):
        raise SettingError(_THREE_WORDS)
    _answer(query, vectors, words, "Enter three words (EXIT to break): ", "Distance", ask)
