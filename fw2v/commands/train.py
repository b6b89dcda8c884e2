from fw2v.commands.console import show_progress
from fw2v.commands.options import subcommand
from fw2v.settings import TrainFiles, TrainSettings


@subcommand("train", TrainFiles, TrainSettings)
def command(files: TrainFiles, settings: TrainSettings) -> None:
    """Train word vectors on tokenized text.

    The text has a sentence or paragraph on each line, and white space between its tokens.

    \b
    Example:
      fw2v train -train corpus.txt -size 200 -window 5 -sigma2 100
    """
    from fw2v.training import count_vocabulary, run_training

    if files.save_vocab and not (files.output or files.save_context or files.checkpoint):
        count_vocabulary(files, settings, show_progress)
        return
    files.settle("output", "vectors.bin" if files.binary else "vectors.txt")
    run_training(files, settings, show_progress)
