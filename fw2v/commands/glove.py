from fw2v.commands.options import subcommand
from fw2v.commands.training import train_as_asked
from fw2v.settings.files import RunFiles
from fw2v.settings.models import GloveSettings


@subcommand("glove", RunFiles, GloveSettings)
def command(files: RunFiles, settings: GloveSettings) -> None:
    """Train GloVe vectors on a corpus: count, shuffle and fit.

    \b
    Example:
      fw2v glove -train corpus.txt -size 100 -memory 2 -output glove.txt
    """
    train_as_asked(files, settings)
