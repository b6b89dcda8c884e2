"""What the commands that train a model share."""

import os

import click

from fw2v.commands.console import print_result, show_progress
from fw2v.errors import Fw2vError
from fw2v.settings.files import RunFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import OUTPUT
from fw2v.system.streams import is_stream


def train_as_asked(files: RunFiles, settings: FitSettings, validation: str = "") -> None:
    """Train, or only count if a vocabulary is all that was asked for.

    `validation` is the template of the line that gives the figures of `-valid`.
    """
    from fw2v.runs.launch import count_vocabulary, run_training

    if files.only_vocabulary:
        count_vocabulary(files, settings, show_progress)
        return
    trained = run_training(files.with_usual_output(), settings, show_progress)
    with trained.failures.deferring():
        if trained.is_root and (found := trained.vectors.model.report.get("validation")):
            if any(is_stream(path) and path != os.devnull for path in files.named(OUTPUT).values()):
                click.echo(validation.format(**found), err=True)  # stdout may be carrying a file
            else:
                print_result(validation.format(**found))
    with trained.failures.deferring():
        if trained.checkpoint_failure:
            raise Fw2vError(f"The last checkpoint was not written. {trained.checkpoint_failure}")
    trained.failures.raise_any()
