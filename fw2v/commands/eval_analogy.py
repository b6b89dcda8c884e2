import os

import click

from fw2v.commands.console import print_result
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import SettingError
from fw2v.settings.analysis import AnalogySettings
from fw2v.settings.files import VectorInput
from fw2v.settings.rules import FILE, Declared, choice, setting
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import STANDARD


class QuestionSource(Declared):
    questions: str = setting(STANDARD, FILE, "Lines of four words: a b c d.", "standard input")


class _Options(QuestionSource):
    format: str = setting(
        "table",
        choice("table", "json", "word2vec"),
        "Print the paper's table, JSON, or the lines of C's compute-accuracy.",
    )


def _score(
    vectors: str, source: VectorInput, questions: str, settings: AnalogySettings, layout: str
) -> None:
    from fw2v.evaluation.analogy import evaluate_analogies
    from fw2v.evaluation.analogy_formats import FORMATS
    from fw2v.formats.questions import read_questions
    from fw2v.vectors.word_vectors import load_vectors

    check_outputs({}, [vectors, questions])
    if questions == STANDARD and os.isatty(0):
        raise SettingError("There are no questions. Give -questions FILE, or pipe them in.")
    sections = read_questions(questions)
    candidates = load_vectors(vectors, source.input_format, settings.restrict or None)
    print_result(FORMATS[layout](evaluate_analogies(candidates, sections, settings)))


@subcommand("eval-analogy", _Options, AnalogySettings, VectorInput)
@path_argument("vectors")
def eval_analogy(
    options: _Options, settings: AnalogySettings, files: VectorInput, vectors: str
) -> None:
    """Score vectors on analogy questions: a is to b as c is to d.

    \b
    Example:
      fw2v eval-analogy vectors.txt -questions questions-words.txt
    """
    _score(vectors, files, options.questions, settings, options.format)


@subcommand("compute-accuracy", QuestionSource, VectorInput)
@path_argument("vectors")
@click.argument("restrict", metavar="[N]", type=click.IntRange(0), default=0)
def compute_accuracy(
    options: QuestionSource, source: VectorInput, vectors: str, restrict: int
) -> None:
    """Score analogies as the C tool of this name does, over the first N words or all.

    \b
    Example:
      fw2v compute-accuracy vectors.bin 30000 < questions-words.txt
    """
    settings = AnalogySettings(restrict=restrict, protocol="word2vec")
    _score(vectors, source, options.questions, settings, "word2vec")
