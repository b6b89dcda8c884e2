"""What the commands that train a model share."""

from typing import Any

from fw2v.commands.console import show_progress
from fw2v.errors import Fw2vError
from fw2v.settings.files import RunFiles
from fw2v.settings.models import FitSettings


def train_as_asked(files: RunFiles, settings: FitSettings) -> dict[str, Any]:
    """Train, or only count if a vocabulary is all that was asked for. Returns the findings."""
    from fw2v.runs.launch import count_vocabulary, run_training

    if files.only_vocabulary:
        count_vocabulary(files, settings, show_progress)
        return {}
    trained = run_training(files.with_usual_output(), settings, show_progress)
    if trained.checkpoint_failure:
        raise Fw2vError(f"All but the last checkpoint was written. {trained.checkpoint_failure}")
    return trained.findings
