"""The `fw2v` command group, and the exit status for each kind of failure."""

import importlib
import os
import re

import click
from click.shell_completion import shell_complete

from fw2v import __version__
from fw2v.commands.options import CONTEXT, Group, Subcommand
from fw2v.engine.process_group import launched_processes
from fw2v.errors import Fw2vError, RankError
from fw2v.system.streams import printable_text

_MODULES = """align axis convert drift embed eval_analogy eval_similarity explore info neighbors
    plot predict queries stability sweep sweep_report testing tokenize train weights word2phrase"""
_COMPLETING = "_FW2V_COMPLETE"
_CLOSED_PIPE = 141  # what a shell reports for a program that SIGPIPE killed


@click.group(cls=Group, context_settings=CONTEXT)
@click.version_option(__version__, "-version", "--version", message="fw2v %(version)s")
def fw2v() -> None:
    """Train word and item vectors, fast, and answer questions with them.

    \b
    Example:
      fw2v train -train corpus.txt -size 200 -window 5 -sigma2 100
      fw2v eval-analogy vectors.txt -questions questions-words.txt
    """


for module in _MODULES.split():
    for member in vars(importlib.import_module(f"fw2v.commands.{module}")).values():
        if isinstance(member, Subcommand):
            fw2v.add_command(member)


def _fail(message: str, status: int) -> int:
    click.echo(printable_text(message), err=True)
    return status


def _invoke(arguments: list[str]) -> None:
    try:
        with fw2v.make_context("fw2v", list(arguments)) as context:
            fw2v.invoke(context)
    except click.UsageError as error:
        if launched_processes() > 1 and re.search(r"-mpi[ =]1( |$)", " ".join(arguments)):
            from fw2v.engine.cluster import leave_to_root

            leave_to_root(error.format_message())
        raise


def run_line(arguments: list[str]) -> int:
    if instruction := os.environ.get(_COMPLETING):
        return shell_complete(fw2v, {}, "fw2v", _COMPLETING, instruction)
    try:
        _invoke(arguments)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        return _fail(error.format_message(), error.exit_code)
    except click.UsageError as error:
        hint = f"\nSee '{error.ctx.command_path} --help'." if error.ctx else ""
        return _fail(f"Error: {error.format_message()}{hint}", error.exit_code)
    except BrokenPipeError:
        return _CLOSED_PIPE
    except RankError:
        return 0  # launchers combine the statuses, and rank 0's is to be the job's
    except (Fw2vError, OSError) as error:
        return _fail(f"Error: {error}", 1)
    except MemoryError as error:
        return _fail(f"Error: Out of memory. {error}", 1)
    return 0
