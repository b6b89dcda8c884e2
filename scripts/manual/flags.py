"""The tables of each command's flags, from the declarations that also give `--help`."""

import re
from typing import NamedTuple

import click

from fw2v.commands.program import fw2v
from fw2v.commands.topics import TOPICS

_EVERYWHERE = "-debug", "-strict", "-input-format"  # described once, above the tables
_FEWEST_SHARED = 5  # fewer of train's flags are described again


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


def flag_tables(command: str) -> str:
    """Return the flags of `command` as Markdown. Those that are as in `train` are only named."""
    flags, of_train = _flags_of(command), _flags_of("train")
    if command == "train":
        topics = {
            title: {f"-{x}": flags.pop(f"-{x}") for x in names.split() if f"-{x}" in flags}
            for title, names in TOPICS.items()
        }
        tables = (topics | {"Other": flags}).items()
        return "\n\n".join(_table(title, own) for title, own in tables if own)
    shared = [name for name, flag in flags.items() if of_train.get(name) == flag]
    if len(shared) < _FEWEST_SHARED:
        return _table("Flag", flags)
    lacking = [name for name in of_train if name not in flags]
    which = f"all but {_listed(lacking)}" if len(lacking) < len(shared) else _listed(shared)
    own = {name: flag for name, flag in flags.items() if name not in shared}
    return "\n\n".join(
        [_table("Flag", own)] * bool(own) + [f"Of `train`'s flags, it takes {which}."]
    )
