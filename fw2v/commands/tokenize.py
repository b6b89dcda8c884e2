from fw2v.commands.console import show_progress
from fw2v.commands.options import subcommand
from fw2v.settings.files import TokenizeFiles
from fw2v.settings.text import TextSettings


@subcommand("tokenize", TokenizeFiles, TextSettings)
def command(files: TokenizeFiles, settings: TextSettings) -> None:
    """Write a corpus as training would see it.

    Training on the result, with no reading flags, gives the same vectors. Where -group-by chose
    the model, add -lines baskets or -lines sessions.

    \b
    Example:
      fw2v tokenize -train books/ -tokenize words -lowercase 1 -unit paragraph | head
      fw2v tokenize -train orders.parquet -field product -group-by basket
    """
    from fw2v.text.spelling import write_tokenized

    write_tokenized(files, settings, show_progress)
