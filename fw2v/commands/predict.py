import os
from collections.abc import Callable

import click

from fw2v.commands.console import note_composed, print_result, read_queries
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import SettingError, UnknownWordError
from fw2v.formats.names import format_by_name
from fw2v.formats.tables import tsv_cell
from fw2v.progress import log
from fw2v.settings.classifier import InputSettings, PredictFiles, Selection
from fw2v.settings.rules import MAX_COUNT, flag, optional, setting, whole
from fw2v.settings.text_rules import Columns, TextRules
from fw2v.system.outputs import check_outputs, open_output
from fw2v.system.streams import STANDARD, decode_argument

_FORMATS = {".tsv": "tsv", ".txt": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class _Options(Selection):
    top: int = setting(
        None,
        optional(whole(0, MAX_COUNT), "auto"),
        "The most words or labels to list; 0 sets no limit.",
        "10, or 1 with -input",
    )

    def of_input(self) -> Selection:
        return Selection(top=1 if self.top is None else self.top, threshold=self.threshold)


def _answer_input(
    files: PredictFiles, asked: Selection, settings: InputSettings, path: str
) -> None:
    from fw2v import io
    from fw2v.classifier.model import Classifier
    from fw2v.classifier.predicting import answer_lines
    from fw2v.text.line_preserving import LinePreservingSource, whole_texts
    from fw2v.text.recognising import with_columns_settled

    form = files.format or format_by_name(files.output, _FORMATS, "tsv")
    source = LinePreservingSource(files.input, "-input", TextRules.of(files, settings))
    check_outputs({"-output": files.output}, [path, *source.files])
    classifier = Classifier.of(io.read_vectors(path), path)
    of_model = Columns(classifier.model.rules.columns.fields)
    with (
        with_columns_settled(source, of_model, settings.encoding, "unit" in files.given()),
        open_output(files.output) as stream,
    ):
        pieces = whole_texts(source.pieces(settings))
        stream.writelines(
            answer_lines(classifier, pieces, asked, form == "jsonl", settings.threads)
        )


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
    if vectors.model.classifier:
        from fw2v.classifier.model import Classifier

        classifier = Classifier(*vectors.stored)
        return lambda words: classifier.classify([" ".join(words)], top)[0]
    vectors.predict(vectors.words[0], top=0)  # a model that cannot is refused before any prompt

    def context_words(context: list[str]) -> list[tuple[str, float]]:
        words = vectors.words_in(context)
        if known := [word for word in words if vectors.has_vector(word)]:
            for word in dict.fromkeys(word for word in words if word not in known):
                log.warning(f"{word} is not in the vocabulary, and is left out.")
        note_composed(vectors, known)
        return vectors.predict(known or words, top=top)

    return context_words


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
    labels, and with -input a line of them for each text. That of train gives the words that go
    with these, such as the items for a basket. That of nnlm gives the next word. With no words, it
    answers each line of standard input, or prompts.

    \b
    Example:
      fw2v predict lid.176.ftz -input texts.txt -output languages.tsv
      fw2v predict shop.fw2v flour eggs
      fw2v predict model.nnlm one of the most
    """
    if files.input and words:
        raise SettingError("Give either words or -input. For several files, repeat -input.")
    if files.input:
        return _answer_input(files, options.of_input(), settings, path)
    if idle := files.given() | settings.given():
        raise SettingError(f"{flag(min(idle))} needs -input PATH, the texts to classify.")
    check_outputs({}, [path, None if words else STANDARD])
    likeliest = _load_predictor(path, 10 if options.top is None else options.top or MAX_COUNT)

    def answer(context: list[str]) -> list[str]:
        return [
            f"{tsv_cell(word)}\t{p:.6f}" for word, p in likeliest(context) if p >= options.threshold
        ]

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
