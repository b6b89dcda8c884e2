"""What the commands that train a model share."""

from fw2v.commands.console import show_progress
from fw2v.settings.files import RunFiles
from fw2v.settings.models import FitSettings


def stops_at_vocabulary(files: RunFiles, settings: FitSettings) -> bool:
    """Write the vocabulary if that is all that was asked for; else give `-output` its default."""
    from fw2v.runs.run import count_vocabulary

    if files.only_vocabulary:
        count_vocabulary(files, settings, show_progress)
        return True
    files.settle("output", files.usual_output)
    return False
