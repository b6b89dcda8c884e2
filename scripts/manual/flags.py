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
    flags = {}
    for option in fw2v.commands[command].params:
        if isinstance(option, click.Option) and option.opts[0] not in _EVERYWHERE:
            meaning, _, default = str(option.help).removesuffix("]").partition("  [default: ")
            shown = "required" if option.required else default
            flags[option.opts[0]] = _Flag(
                metavar=str(option.metavar), default=shown, meaning=meaning.removesuffix(".")
            )
    return flags


def _escaped(text: str) -> str:
    """Return `text` with a backslash before each character that Markdown takes for markup."""
    return re.sub(r"[<*_]", r"\\\g<0>", text)


def _row(name: str, flag: _Flag) -> str:
    lists_choices = re.match(r"[a-z]", flag.metavar)
    usage = f"{name} {flag.metavar}" if lists_choices else name
    cells = [f"`{usage}`", _escaped(flag.default), _escaped(flag.meaning)]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _table(heading: str, flags: dict[str, _Flag]) -> str:
    rows = (_row(name, flag) for name, flag in flags.items())
    return "\n".join([f"| {heading} | Default | Meaning |", "|---|---|---|", *rows])


def _listed(names: list[str]) -> str:
    return f"`{' '.join(names)}`"


def _by_topic(flags: dict[str, _Flag]) -> dict[str, dict[str, _Flag]]:
    """Group `flags` under the titles of `--help`, leaving out any topic that has none."""
    topics = {}
    for title, bare_names in TOPICS.items():
        names = [f"-{name}" for name in bare_names.split()]
        topics[title] = {name: flags[name] for name in names if name in flags}
    placed = {name for topic in topics.values() for name in topic}
    topics["Other"] = {name: flag for name, flag in flags.items() if name not in placed}
    return {title: topic for title, topic in topics.items() if topic}


def _in_brief(shared: list[str], flags: dict[str, _Flag]) -> str:
    """Name those flags of `train` that are `shared`, by their topic where it is whole."""
    whole = {
        title: topic for title, topic in _by_topic(flags).items() if topic.keys() <= set(shared)
    }
    rest = [name for name in shared if all(name not in topic for topic in whole.values())]
    phrases = []
    if whole:
        phrases.append(f"those under {', '.join(whole)}")
    if rest:
        phrases.append(_listed(rest))
    return " and ".join(phrases)


def flag_tables(command: str) -> str:
    """Return the flags of `command` as Markdown. Those that another table has are only named."""
    flags = _flags_of(command)
    if command == "train":
        return "\n\n".join(_table(title, topic) for title, topic in _by_topic(flags).items())
    other = _LIKE.get(command, "train")
    theirs = _flags_of(other)
    shared = [name for name, flag in flags.items() if theirs.get(name) == flag]
    if len(shared) < _FEWEST_SHARED:
        return _table("Flag", flags)
    lacking = [name for name in theirs if name not in flags]
    by_shared = _in_brief(shared, theirs) if other == "train" else _listed(shared)
    by_lacking = f"all but {_listed(lacking)}"
    sentence = f"Of `{other}`'s flags, it takes {min(by_shared, by_lacking, key=len)}."
    unshared = {name: flag for name, flag in flags.items() if name not in shared}
    if not unshared:
        return sentence
    return f"{_table('Flag', unshared)}\n\n{sentence}"
