import click

from fw2v.commands.eval_analogy import QuestionSource, score
from fw2v.commands.options import path_argument, subcommand
from fw2v.settings.analysis import AnalogySettings
from fw2v.settings.files import VectorInput


@subcommand("compute-accuracy", QuestionSource, VectorInput)
@path_argument("vectors")
@click.argument("restrict", metavar="[N]", type=click.IntRange(0), default=0)
def command(options: QuestionSource, source: VectorInput, vectors: str, restrict: int) -> None:
    """Score analogies as the C tool of this name does, over the first N words or all.

    \b
    Example:
      fw2v compute-accuracy vectors.bin 30000 < questions-words.txt
    """
    settings = AnalogySettings(restrict=restrict, protocol="word2vec")
    score(vectors, source, options.questions, settings, "word2vec")
