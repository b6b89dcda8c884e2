"""The command `predict`, for every kind of model that can."""

import os
from typing import TYPE_CHECKING

import click

from fw2v.commands.console import print_result, read_queries, show_progress
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import SettingError, UnknownWordError
from fw2v.formats.names import format_by_name
from fw2v.formats.tables import tsv_cell
from fw2v.progress import log
from fw2v.settings.classifier import InputSettings, PredictFiles, Selection
from fw2v.settings.declared import flag, setting
from fw2v.settings.rules import MAX_COUNT, optional, whole
from fw2v.system.outputs import check_outputs, open_output
from fw2v.system.streams import STANDARD, decode_argument

if TYPE_CHECKING:
    from fw2v.vectors.word_vectors import WordVectors

_FORMATS = {".tsv": "tsv", ".txt": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class _Options(Selection):
    top: int = setting(
        None,
        optional(whole(0, MAX_COUNT), "auto"),
        "The most words or labels to list; 0 sets no limit.",
        shown="10, or 1 for a classifier with -input",
    )


def _load_predicting(path: str) -> "WordVectors":
    """Open a model, and refuse one that cannot predict before any text is read or asked for."""
    from fw2v.runs.kinds import load_model

    model = load_model(path)
    model.check_predicts()
    return model


def _answer_input(
    path: str, options: _Options, files: PredictFiles, settings: InputSettings
) -> None:
    """Write a line of answers for each text or group of `-input`."""
    from fw2v.commands.texts import open_texts
    from fw2v.vectors.requests import PredictionRequest

    output_format = files.format or format_by_name(files.output, _FORMATS, default="tsv")
    check_outputs({"-output": files.output}, [path, *files.input])
    model = _load_predicting(path)
    with open_texts(model, files, settings) as source, open_output(files.output) as stream:
        request = PredictionRequest(
            source=source,
            settings=settings,
            top=options.top,
            threshold=options.threshold,
            as_json=output_format == "jsonl",
            listener=show_progress,
        )
        stream.writelines(model.answer_lines(request))


def _answer_rows(model: "WordVectors", words: list[str], options: _Options) -> list[str]:
    """Return a line of TSV for each answer: its word or label, any name, and its probability."""
    # Without -top, each kind of model has its own default.
    top_keyword = {} if options.top is None else {"top": options.top}
    rows = []
    for answer, probability in model.predict(words, skip_unknown=True, **top_keyword):
        if probability >= options.threshold:
            cells = [tsv_cell(answer)]
            if model.record.item_names:
                cells.append(tsv_cell(model.name(answer) or ""))
            cells.append(f"{probability:.6f}")
            rows.append("\t".join(cells))
    return rows


def _answer_queries(model: "WordVectors", options: _Options) -> None:
    """Answer each line of standard input, with a blank line after its answers."""
    has_answered = False
    for words in read_queries("Enter some words (EXIT to break): "):
        try:
            print_result("\n".join([*_answer_rows(model, words, options), ""]))
        except (UnknownWordError, SettingError) as fault:
            log.warning(str(fault))
            print_result("")
        has_answered = True
    if not (has_answered or os.isatty(0)):
        # An empty input is an empty text, for which a language model gives a sentence's first word.
        print_result("\n".join(_answer_rows(model, [], options)))


@subcommand("predict", _Options, PredictFiles, InputSettings)
@path_argument("path", metavar="MODEL")
@click.argument("words", nargs=-1)
def command(
    options: _Options,
    files: PredictFiles,
    settings: InputSettings,
    path: str,
    words: tuple[str, ...],
) -> None:
    """List the likeliest labels of a text, or the words likeliest to occur with it or after it.

    MODEL is a file from -save-model. That of supervised, or a classifier of fastText's, gives
    labels. That of train gives the words that go with these, such as the items for a basket, or
    the next items of a session. With -input, either gives a line for each text or group. That of
    nnlm gives the next word. With no words, it answers each line of standard input, or prompts.

    \b
    Example:
      fw2v predict lid.176.ftz -input texts.txt -output languages.tsv
      fw2v predict shop.fw2v flour eggs
      fw2v predict shop.fw2v -input carts.parquet -output lists.jsonl
      fw2v predict model.nnlm one of the most
    """
    if files.input and words:
        raise SettingError("Give either words or -input. For several files, repeat -input.")
    if files.input:
        _answer_input(path, options, files, settings)
        return
    needing_input = (files.given() | settings.given()).keys() - {"threads"}
    if needing_input:
        raise SettingError(
            f"{flag(min(needing_input))} needs -input PATH, the texts or baskets to answer."
        )
    check_outputs(outputs={}, inputs=[path, None if words else STANDARD])
    model = _load_predicting(path)
    if words:
        decoded_words = [decode_argument(word) for word in words]
        print_result("\n".join(_answer_rows(model, decoded_words, options)))
    else:
        _answer_queries(model, options)
