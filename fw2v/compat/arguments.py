"""Refusing the arguments of gensim's that fw2v cannot honour."""

from collections.abc import Sequence
from typing import Any

from fw2v.errors import SettingError, brief

UTF8 = "utf8", "utf-8", "UTF-8"


def check_supported(name: str, value: Any, supported: Sequence[Any]) -> None:
    """Refuse an argument whose value is none of the supported ones.

    :param name: The argument's name.
    :param value: What the caller gave.
    :param supported: The values that work. The error recommends the first.
    """
    if value not in supported:
        raise SettingError(
            f"fw2v.compat cannot honour {name}={brief(value)}, but only {name}={supported[0]!r}."
        )
