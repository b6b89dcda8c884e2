from collections.abc import Iterator
from typing import Any

from fw2v.commands.console import print_result
from fw2v.commands.options import path_argument, subcommand
from fw2v.formats.tables import versioned_json
from fw2v.settings.files import VectorInput
from fw2v.settings.rules import SWITCH, choice, setting, typed


class _Options(VectorInput):
    format: str = setting("table", choice("table", "json"), "How the description is printed.")
    verify: bool = setting(True, SWITCH, "Read all of a model, and hold it to its checksums.")


def _format(name: str, value: Any) -> str:
    if name in ("settings", "reading") and isinstance(value, dict):
        listed = {flag: item if isinstance(item, list) else [item] for flag, item in value.items()}
        return " ".join(f"-{flag} {typed(flag, x)}" for flag, item in listed.items() for x in item)
    if isinstance(value, dict):
        return "; ".join(f"{key} {_format(key, item)}" for key, item in value.items() if item != {})
    if isinstance(value, list):
        separator = " x " if value and isinstance(value[0], int) else ", "
        return separator.join(_format("", item) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    style = "," if isinstance(value, int) else ".4g" if isinstance(value, float) else ""
    return format(value, style)


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    width = max(map(len, facts))
    for name, value in facts.items():
        if value not in (None, {}, []):
            yield f"{name.replace('_', ' '):{width}}  {_format(name, value)}"


@subcommand("info", _Options)
@path_argument("path", metavar="FILE")
def command(options: _Options, path: str) -> None:
    """Describe a model, or any other file that fw2v reads.

    \b
    Example:
      fw2v info model.fw2v
      fw2v info vectors.bin -format json
    """
    from fw2v.commands.describe import describe

    facts = describe(path, options.input_format, options.verify)
    print_result(versioned_json(facts) if options.format == "json" else "\n".join(_lines(facts)))
