from fw2v.commands.console import print_result, show_progress
from fw2v.commands.options import MORE_WORDS, subcommand, with_words
from fw2v.errors import SettingError
from fw2v.settings.analysis import DriftSettings, Printing
from fw2v.settings.files import DriftFiles
from fw2v.settings.models import TrainSettings
from fw2v.system.streams import STANDARD


@subcommand("drift", DriftFiles, DriftSettings, Printing, TrainSettings)
@MORE_WORDS
def command(
    files: DriftFiles,
    options: DriftSettings,
    printing: Printing,
    settings: TrainSettings,
    more_words: tuple[str, ...],
) -> None:
    """List the words that two corpora use differently, the surely large changes first.

    Each comes with the size of its change, its neighbours on either side, and q, the false
    discovery rate. If you can, give each document a file of its own.

    \b
    Example:
      fw2v drift -before 1800s/ -after 1900s/ -tokenize words -lowercase 1 -plot drift.pdf
      fw2v drift -train speeches.csv -field text -by party -groups Whig,Tory -block speaker
    """
    from fw2v.comparing.changes import find_drift
    from fw2v.comparing.results import formatted

    if files.plot == STANDARD:
        raise SettingError("The results go to standard output. Name a file for -plot.")
    options = with_words(options, more_words)
    sides = (
        {"-train": files.train} if files.by else {"-before": files.before, "-after": files.after}
    )
    found, failures = find_drift(sides, files, options, settings, show_progress)
    with failures, failures.deferring():
        print_result(formatted(found, printing.format))
