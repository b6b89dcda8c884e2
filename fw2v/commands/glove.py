from fw2v.commands.console import show_progress
from fw2v.commands.fitting import stops_at_vocabulary
from fw2v.commands.options import subcommand
from fw2v.settings.files import RunFiles
from fw2v.settings.models import GloveSettings


@subcommand("glove", RunFiles, GloveSettings)
def command(files: RunFiles, settings: GloveSettings) -> None:
    """Train GloVe vectors on tokenized text: count, shuffle and fit.

    \b
    Example:
      fw2v glove -train corpus.txt -size 100 -memory 2 -output glove.txt
    """
    from fw2v.runs.run import run_glove

    if not stops_at_vocabulary(files, settings):
        run_glove(files, settings, show_progress)
