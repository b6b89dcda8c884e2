"""The tables of each command's flags, from the declarations that also give `--help`."""

import re
from typing import NamedTuple

import click

from fw2v.commands.program import fw2v
from fw2v.commands.topics import TOPICS

_EVERYWHERE = "-threads", "-debug", "-strict", "-input-format"  # described once, above the tables
_FEWEST_SHARED = 3  # fewer of another command's flags are described again
_LIKE = {"axis": "drift", "stability": "drift", "align": "convert"}  # any other is like train


class _Flag(NamedTuple):
    metavar: str
    default: str
    meaning: str


def _flags_of(command: str) -> dict[str, _Flag]:
    found = {}
    for option in fw2v.commands[command].params:
        if isinstance(option, click.Option) and option.opts[0] not in _EVERYWHERE:
            meaning, _, default = str(option.help).removesuffix("]").partition("  [default: ")
            shown = "required" if option.required else default
            found[option.opts[0]] = _Flag(str(option.metavar), shown, meaning.removesuffix("."))
    return found


def _table(heading: str, flags: dict[str, _Flag]) -> str:
    def row(name: str, flag: _Flag) -> str:
        choices = f" {flag.metavar}" * bool(re.match(r"[a-z]", flag.metavar))
        texts = (re.sub(r"[<*_]", r"\\\g<0>", text) for text in (flag.default, flag.meaning))
        cells = f"`{name}{choices}`", *texts
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    rows = (row(name, flag) for name, flag in flags.items())
    return "\n".join([f"| {heading} | Default | Meaning |", "|---|---|---|", *rows])


def _listed(names: list[str]) -> str:
    return f"`{' '.join(names)}`"


def _by_topic(flags: dict[str, _Flag]) -> dict[str, dict[str, _Flag]]:
    topics = {
        title: {f"-{x}": flags[f"-{x}"] for x in names.split() if f"-{x}" in flags}
        for title, names in TOPICS.items()
    }
    placed = {name for own in topics.values() for name in own}
    other = {name: flag for name, flag in flags.items() if name not in placed}
    return {title: own for title, own in (topics | {"Other": other}).items() if own}


def _in_brief(shared: list[str], flags: dict[str, _Flag]) -> str:
    """Name those flags of `train` that are `shared`, by their topic where it is whole."""
    whole = {title: own for title, own in _by_topic(flags).items() if own.keys() <= set(shared)}
    rest = [name for name in shared if all(name not in own for own in whole.values())]
    topics = f"those under {', '.join(whole)}"
    return " and ".join([topics] * bool(whole) + [_listed(rest)] * bool(rest))


def flag_tables(command: str) -> str:
    """Return the flags of `command` as Markdown. Those that another table has are only named."""
    flags, other = _flags_of(command), _LIKE.get(command, "train")
    if command == "train":
        return "\n\n".join(_table(title, own) for title, own in _by_topic(flags).items())
    theirs = _flags_of(other)
    shared = [name for name, flag in flags.items() if theirs.get(name) == flag]
    if len(shared) < _FEWEST_SHARED:
        return _table("Flag", flags)
    lacking = [name for name in theirs if name not in flags]
    ways = [_in_brief(shared, theirs) if other == "train" else _listed(shared)]
    ways.append(f"all but {_listed(lacking)}")
    own = {name: flag for name, flag in flags.items() if name not in shared}
    others = f"Of `{other}`'s flags, it takes {min(ways, key=len)}."
    return "\n\n".join([_table("Flag", own)] * bool(own) + [others])
