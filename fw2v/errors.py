"""Failures that are reported as a message, never as a traceback."""

import contextlib
from collections.abc import Iterator


class Fw2vError(Exception):
    """An expected failure. The message names the cause and the remedy."""


class SettingError(Fw2vError, ValueError):
    """A setting, or a combination of them, that makes no sense."""


@contextlib.contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the import of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise Fw2vError(
            f"{purpose} needs {error.name}, which comes with the {extra} extra. "
            f'In the folder of fw2v\'s source, run: pip install ".[{extra}]"'
        ) from error
