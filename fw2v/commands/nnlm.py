import click

from fw2v.commands.console import print_result, show_progress
from fw2v.commands.fitting import stops_at_vocabulary
from fw2v.commands.options import subcommand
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
    from fw2v.runs.run import run_nnlm

    if stops_at_vocabulary(files, settings):
        return
    _, found = run_nnlm(files, settings, show_progress)
    if found:
        line = (
            f"Perplexity: {found.perplexity:.2f} over {found.predictions:,} predictions, "
            f"of which {found.unknown:,} are of unknown words."
        )
        if any(is_stream(path) and path != "/dev/null" for path in files.named(OUTPUT).values()):
            click.echo(line, err=True)  # stdout may be carrying a file
        else:
            print_result(line)
