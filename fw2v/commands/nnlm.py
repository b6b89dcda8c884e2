import click

from fw2v.commands.console import print_result
from fw2v.commands.options import subcommand
from fw2v.commands.training import train_as_asked
from fw2v.settings.files import NnlmFiles
from fw2v.settings.models import NnlmSettings
from fw2v.settings.rules import OUTPUT
from fw2v.system.streams import is_stream


@subcommand("nnlm", NnlmFiles, NnlmSettings)
def command(files: NnlmFiles, settings: NnlmSettings) -> None:
    """Train a feed-forward neural language model, and write its word vectors.

    Words outside the vocabulary become <unk>.

    \b
    Example:
      fw2v nnlm -train corpus.txt -valid held-out.txt -save-model model.nnlm
      fw2v predict model.nnlm one of the most
    """
    if found := train_as_asked(files, settings).get("validation"):
        line = (
            "Perplexity: {perplexity:.2f} over {predictions:,} predictions, "
            "of which {unknown:,} are of unknown words."
        ).format(**found)
        if any(is_stream(path) and path != "/dev/null" for path in files.named(OUTPUT).values()):
            click.echo(line, err=True)  # stdout may be carrying a file
        else:
            print_result(line)
