import os
from collections.abc import Callable

import click

from fw2v.commands.console import note_composed, print_result, read_queries
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import SettingError, UnknownWordError
from fw2v.formats.tables import tsv_cell
from fw2v.progress import log
from fw2v.settings.rules import MAX_COUNT, Declared, setting, whole
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import STANDARD, decode_argument


class _Options(Declared):
    top: int = setting(10, whole(1, MAX_COUNT), "Words to list.")


def _load_predictor(path: str, top: int) -> Callable[[list[str]], list[tuple[str, float]]]:
    from fw2v.formats.archive import Archive
    from fw2v.io import open_vectors, read_opened
    from fw2v.nnlm.predictor import read_language_model
    from fw2v.types import UNKNOWN_WORD
    from fw2v.vectors.word_vectors import WordVectors

    archive = open_vectors(path)
    if isinstance(archive, Archive) and "hidden" in archive.shapes:
        model = read_language_model(archive)

        def next_words(context: list[str]) -> list[tuple[str, float]]:
            for word in dict.fromkeys(model.context_of(context)):
                if word not in model.rows:
                    log.warning(f"{word} is not in the vocabulary, and is read as {UNKNOWN_WORD}.")
            return model.likeliest(context, top)

        return next_words
    vectors = WordVectors(*read_opened(path, archive))
    vectors.predict(vectors.words[0], top=0)  # a model that cannot is refused before any prompt

    def context_words(context: list[str]) -> list[tuple[str, float]]:
        words = vectors.words_in(context)
        if known := [word for word in words if vectors.has_vector(word)]:
            for word in dict.fromkeys(word for word in words if word not in known):
                log.warning(f"{word} is not in the vocabulary, and is left out.")
        note_composed(vectors, known)
        return vectors.predict(known or words, top=top)

    return context_words


@subcommand("predict", _Options)
@path_argument("path", metavar="MODEL")
@click.argument("words", nargs=-1)
def command(options: _Options, path: str, words: tuple[str, ...]) -> None:
    """List the words likeliest to occur with these, or after them.

    MODEL is a file from -save-model. That of train gives the words that go with these, such as
    the items for a basket. That of nnlm gives the next word. With no words, it answers each line
    of standard input, or prompts.

    \b
    Example:
      fw2v predict shop.fw2v flour eggs
      fw2v predict model.nnlm one of the most
    """
    check_outputs({}, [path, None if words else STANDARD])
    likeliest = _load_predictor(path, options.top)

    def answer(context: list[str]) -> list[str]:
        return [f"{tsv_cell(word)}\t{probability:.6f}" for word, probability in likeliest(context)]

    answered = False
    for context in () if words else read_queries("Enter some words (EXIT to break): "):
        try:
            print_result("\n".join([*answer(context), ""]))
        except (UnknownWordError, SettingError) as fault:
            log.warning(str(fault))
            print_result("")
        answered = True
    if words or not (answered or os.isatty(0)):
        print_result("\n".join(answer(list(map(decode_argument, words)))))
