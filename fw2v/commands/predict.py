import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from fw2v.commands.console import note_composed, print_result, read_queries, show_progress
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import SettingError, UnknownWordError
from fw2v.formats.names import format_by_name
from fw2v.formats.tables import tsv_cell
from fw2v.progress import log
from fw2v.settings.classifier import InputSettings, PredictFiles, Selection
from fw2v.settings.rules import MAX_COUNT, flag, optional, setting, whole
from fw2v.settings.text import TextSettings
from fw2v.system.outputs import check_outputs, open_output
from fw2v.system.streams import STANDARD, decode_argument
from fw2v.tokens.text_rules import Columns, TextRules

if TYPE_CHECKING:
    from fw2v.formats.model import Stored
    from fw2v.sources.source import Source

Answer = tuple[Any, ...]  # a word or label, perhaps its name, and its probability

_USUAL_TOP = 10
_FORMATS = {".tsv": "tsv", ".txt": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class _Options(Selection):
    top: int = setting(
        None,
        optional(whole(0, MAX_COUNT), "auto"),
        "The most words or labels to list; 0 sets no limit.",
        "10, or 1 for a classifier with -input",
    )

    def with_top(self, usual: int) -> Selection:
        return Selection(top=usual if self.top is None else self.top, threshold=self.threshold)


def _label_lines(
    stored: "Stored", source: "Source", options: _Options, settings: InputSettings, as_json: bool
) -> Iterator[bytes]:
    from fw2v.classifier.model import Classifier
    from fw2v.classifier.predicting import answer_lines
    from fw2v.sources.line_preserving import whole_texts

    pieces, asked = whole_texts(source.pieces(settings)), options.with_top(1)
    return answer_lines(Classifier(*stored), pieces, asked, as_json, settings.threads)


def _word_lines(
    stored: "Stored", source: "Source", options: _Options, settings: InputSettings, as_json: bool
) -> Iterator[bytes]:
    from fw2v.vectors.bulk_prediction import answer_lines
    from fw2v.vectors.word_vectors import WordVectors

    vectors, asked = WordVectors(*stored), options.with_top(_USUAL_TOP)
    vectors.predict(vectors.words[0], top=0)  # a model that cannot is refused before reading
    reading = TextSettings.declare(settings.given() | vectors.record.rules.splitting)
    source.group_keys = []
    with vectors.embedder.reading(source, reading, show_progress) as texts:
        yield from answer_lines(vectors, texts, source.group_keys, asked, as_json, settings.threads)


def _answer_input(
    files: PredictFiles, options: _Options, settings: InputSettings, path: str
) -> None:
    from fw2v import io
    from fw2v.sources.line_preserving import LinePreservingSource
    from fw2v.sources.recognising import with_columns_settled

    as_json = (files.format or format_by_name(files.output, _FORMATS, "tsv")) == "jsonl"
    source = LinePreservingSource(files.input, "-input", TextRules.of(files, settings))
    check_outputs({"-output": files.output}, [path, *source.files])
    stored = io.read_vectors(path)
    of_model, lines = stored.record.rules.columns, _word_lines
    if stored.record.classifier:
        if files.group_by:
            raise SettingError("-group-by is for a model of train, and this is a classifier.")
        of_model, lines = Columns(of_model.fields), _label_lines
    with (
        with_columns_settled(source, of_model, settings.encoding, "unit" in files.given()),
        open_output(files.output) as stream,
    ):
        stream.writelines(lines(stored, source, options, settings, as_json))


def _load_predictor(path: str, top: int) -> Callable[[list[str]], Sequence[Answer]]:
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
    if vectors.record.classifier:
        from fw2v.classifier.model import Classifier

        classifier = Classifier(*vectors.stored)
        return lambda words: classifier.classify([" ".join(words)], top)[0]
    vectors.predict(vectors.words[0], top=0)  # a model that cannot is refused before any prompt

    def context_words(context: list[str]) -> Sequence[Answer]:
        words = vectors.words_in(context)
        if known := [word for word in words if vectors.has_vector(word)]:
            for word in dict.fromkeys(word for word in words if word not in known):
                log.warning(f"{word} is not in the vocabulary, and is left out.")
        note_composed(vectors, known)
        likeliest = vectors.predict(known or words, top=top)
        if vectors.record.item_names:
            return [(word, vectors.name(word) or "", p) for word, p in likeliest]
        return likeliest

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
        return _answer_input(files, options, settings, path)
    if idle := files.given() | settings.given():
        raise SettingError(f"{flag(min(idle))} needs -input PATH, the texts or baskets to answer.")
    check_outputs({}, [path, None if words else STANDARD])
    likeliest = _load_predictor(path, options.with_top(_USUAL_TOP).top or MAX_COUNT)

    def answer(context: list[str]) -> list[str]:
        return [
            "\t".join([*map(tsv_cell, texts), f"{p:.6f}"])
            for *texts, p in likeliest(context)
            if p >= options.threshold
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
