"""The command `stability`, which says which neighbours recur from run to run."""

from fw2v.commands.console import print_result, show_progress
from fw2v.commands.options import subcommand
from fw2v.settings.analysis import Printing, StabilitySettings
from fw2v.settings.files import StabilityFiles
from fw2v.settings.models import ComparisonSettings


@subcommand("stability", StabilityFiles, StabilitySettings, Printing, ComparisonSettings)
def command(
    files: StabilityFiles,
    options: StabilitySettings,
    printing: Printing,
    settings: ComparisonSettings,
) -> None:
    """Train on several samples of a corpus, and say which neighbours recur.

    \b
    Example:
      fw2v stability -train speeches/ -tokenize words -lowercase 1 -words liberty energy
    """
    from fw2v.comparing.stability import find_stability

    stability = find_stability(files.train, files, options, settings, show_progress)
    print_result(stability.formatted(printing.format))
