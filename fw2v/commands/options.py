"""The base of all commands: flags in the C tool's spelling, made from declared settings."""

import contextlib
import dataclasses
import difflib
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from fw2v.commands import console
from fw2v.commands.topics import FEWEST_GROUPED, TOPICS
from fw2v.errors import SettingError, brief
from fw2v.settings.files import RunFiles
from fw2v.settings.rules import Declared, Strictness, flag, setting, shown_default, whole
from fw2v.system.strict import failing_on_warnings

CONTEXT = {"help_option_names": ["-h", "-help", "--help"], "max_content_width": 100}
Command = TypeVar("Command", bound=Callable[..., None])
Settings = TypeVar("Settings", bound=Declared)


class _Messages(Strictness):
    debug: int = setting(
        2, whole(0, 1000), "0 prints only warnings and errors, 1 adds notes, 2 adds progress."
    )


def _unknown(kind: str, name: str, known: Iterable[str], context: click.Context) -> Exception:
    nearest = difflib.get_close_matches(name.lower(), list(known), 1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    return click.UsageError(f"There is no {kind} {name}.{hint}", context)


class _WholeFlags(click.Command):
    """A command that never reads an unknown `-windw` as a cluster of one-letter options."""

    def _check_flags(self, ctx: click.Context, args: list[str]) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        by_flag = {name: option for option in options for name in option.opts}
        remaining = iter([] if ctx.resilient_parsing else args)  # a line that is being completed
        for argument in remaining:
            is_flag = argument.startswith("-") and argument != "-"
            if argument == "--" or (not is_flag and isinstance(self, click.Group)):
                break
            if is_flag:
                name, equals, _ = argument.partition("=")
                if name not in by_flag:
                    raise _unknown("flag", name, by_flag, ctx)
                if not (equals or by_flag[name].is_flag) and next(remaining, name) in by_flag:
                    raise click.UsageError(f"{name} needs a value.", ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self._check_flags(ctx, args)
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Offer each flag once, in the spelling that was begun."""
        found = super().shell_complete(ctx, incomplete)
        return [item for item in found if incomplete[:2] == "--" or item.value[:2] != "--"]


class Subcommand(_WholeFlags):
    def _with_flags_repeated(self, ctx: click.Context, args: list[str]) -> Iterator[str]:
        """Turn `-words a b` into `-words a -words=b`, as Click gives a flag only one value."""
        options = {name: p for p in self.params if isinstance(p, _Option) for name in p.opts}
        lists = [name for name, own in options.items() if own.takes_several]
        wanted = sum(isinstance(param, click.Argument) for param in self.params)
        remaining, latest, flags_ended, arguments = iter(args), None, False, list[str]()
        for argument in remaining if lists else ():
            if argument == "--" and not flags_ended:
                flags_ended = True
            elif argument.startswith("-") and argument != "-" and not flags_ended:
                name, equals, _ = argument.partition("=")
                latest = name if name in lists else latest
                yield argument
                yield from itertools.islice(remaining, name in options and not equals)
            elif len(arguments) < wanted:
                arguments.append(argument)
            elif latest:
                yield f"{latest}={argument}"
            else:
                flags = " or ".join(name for name in lists if name[:2] != "--")
                raise click.UsageError(f"Put {flags} before {argument}.", ctx)
        yield from ["--", *arguments] if arguments else remaining

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self._check_flags(ctx, args)
        spread = args if ctx.resilient_parsing else list(self._with_flags_repeated(ctx, args))
        return click.Command.parse_args(self, ctx, spread)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {p.opts[0]: r for p in self.get_params(ctx) if (r := p.get_help_record(ctx))}
        topics = {
            title: [records.pop(f"-{name}") for name in names.split() if f"-{name}" in records]
            for title, names in (TOPICS if len(records) >= FEWEST_GROUPED else {}).items()
        }
        for title, own in {"Options": list(records.values()), **topics}.items():
            if own:
                with formatter.section(title):
                    formatter.write_dl(own)


class Group(_WholeFlags, click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands and not ctx.resilient_parsing:
            raise _unknown("command", cmd_name, self.commands, ctx)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands with whole summaries, which Click would cut off."""
        summaries = {name: own.get_short_help_str(200) for name, own in self.commands.items()}
        with formatter.section("Commands"):
            formatter.write_dl(sorted(summaries.items()))


class _Option(click.Option):
    @property
    def takes_several(self) -> bool:
        """Whether its values are separated by spaces, as those of `-words` are."""
        return str(self.metavar).endswith("...") and not str(self.metavar).endswith(",...")

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        """List only the one-dash spelling."""
        _, description = super().get_help_record(ctx) or ("", "")
        return f"{self.opts[0]} {self.metavar}", description

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Offer files, or the choices that the metavar lists in lower case."""
        if self.metavar in ("FILE", "PATH"):
            return [CompletionItem(incomplete, "file")]
        choices = [word for word in str(self.metavar).split("|") if not word.isupper()]
        return [CompletionItem(word) for word in choices if word.startswith(incomplete)]


def _option(field: dataclasses.Field[Any]) -> click.Option:
    rule, description, shown = field.metadata["rule"], field.metadata["help"], shown_default(field)
    return _Option(
        [flag(field.name), "-" + flag(field.name), field.name],
        metavar=rule.metavar,
        help=description if shown is None else f"{description}  [default: {shown}]",
        required=field.default is MISSING,
        multiple=True,
    )


def _value(field: dataclasses.Field[Any], typed: tuple[str, ...]) -> Any:
    """Return what a flag was given, once or more. To let the last win would drop the others."""
    rule = field.metadata["rule"]
    if rule.repeatable:
        return typed
    for other in typed[1:]:
        with contextlib.suppress(TypeError, ValueError):
            if rule.parse(other) == rule.parse(typed[0]):
                continue
        if other != typed[0]:
            values = f"{brief(typed[0])} and {brief(other)}"
            raise SettingError(f"{flag(field.name)} is given twice, as {values}. Drop one.")
    return typed[0]


def _collect(kind: type[Settings], given: dict[str, Any]) -> Settings:
    typed = [(field, given.pop(field.name)) for field in kind.offered()]
    return kind.declare({field.name: _value(field, own) for field, own in typed if own})


def path_argument(name: str, **more: Any) -> Callable[[Command], Command]:
    """Return an argument that the shell completes as a file's name."""
    return click.argument(name, type=click.Path(readable=False), **more)


def _outputs_claimed(settings: Iterable[Declared]) -> contextlib.AbstractContextManager[None]:
    """Keep ranks off each other's `-output`. A training run claims its own, unless under MPI."""
    from fw2v.runs.claims import claimed_by_rank

    paths = (getattr(own, "output", None) for own in settings if not isinstance(own, RunFiles))
    path = next(filter(None, paths), None)
    return claimed_by_rank({"-output": path} if path else {})


def subcommand(name: str, *kinds: type[Declared]) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command with a flag for each setting of `kinds`, `-debug` and `-strict`.

    The function gets one filled-in object of each kind, then its Click arguments by name.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        def invoke(**given: Any) -> None:
            try:
                messages = _collect(_Messages, given)
                with console.showing(messages.debug), failing_on_warnings(messages.strict):
                    settings = [_collect(kind, given) for kind in kinds]
                    with _outputs_claimed(settings):
                        function(*settings, **given)
            except SettingError as error:
                raise click.UsageError(str(error)) from error

        fields = [field for kind in kinds for field in kind.offered()] + _Messages.offered()
        command = click.command(name, Subcommand, params=list(map(_option, fields)))(function)
        command.callback = invoke
        return command

    return decorate
