import logging
import os
from dataclasses import dataclass

import click

from fw2v.commands.console import print_result, read_queries
from fw2v.commands.options import subcommand
from fw2v.settings.rules import MAX_COUNT, Declared, setting, whole
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import STANDARD, typed_text

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class _Listing(Declared):
    top: int = setting(10, whole(1, MAX_COUNT), "Words to list.")


@subcommand("predict", _Listing)
@click.argument("path", metavar="MODEL")
@click.argument("words", nargs=-1)
def command(listing: _Listing, path: str, words: tuple[str, ...]) -> None:
    """List the likeliest next words, with their probabilities.

    MODEL is a file from nnlm -save-model. A short context is taken for the start of a sentence.
    With no words, it answers each line of standard input, or prompts.

    \b
    Example:
      fw2v predict model.nnlm one of the most
    """
    from fw2v.models.nnlm.predictor import read_language_model
    from fw2v.types import UNKNOWN_WORD

    check_outputs({}, [path, None if words else STANDARD])
    model = read_language_model(path)

    def answer(context: list[str]) -> str:
        for word in dict.fromkeys(model.context_of(context)):
            if not model.knows(word):
                log.warning(f"{word} is not in the vocabulary, and is read as {UNKNOWN_WORD}.")
        return "\n".join(f"{word}\t{p:.6f}" for word, p in model.likeliest(context, listing.top))

    answered = False
    for context in () if words else read_queries("Enter some words (EXIT to break): "):
        print_result(answer(context) + "\n")
        answered = True
    if words or not (answered or os.isatty(0)):
        parts = (part for word in words for part in os.fsencode(word).split())
        print_result(answer([typed_text(os.fsdecode(part)) for part in parts]))
