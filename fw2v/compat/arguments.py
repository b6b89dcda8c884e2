"""Arguments of gensim's that fw2v cannot honour."""

from typing import Any

from fw2v.errors import SettingError, brief


def only(**arguments: tuple[Any, ...]) -> None:
    """Refuse unsupported values. Each argument is (the given value, *the supported ones)."""
    for name, (given, *honoured) in arguments.items():
        if given not in honoured:
            raise SettingError(
                f"fw2v.compat cannot honour {name}={brief(given)}, but only {name}={honoured[0]!r}."
            )
