"""Deferred errors, so that one failed output does not prevent the others."""

import contextlib
from collections.abc import Iterator

from fw2v.errors import Fw2vError
from fw2v.system import limits


class Failures:
    """A collector of errors, which raises them at the end of its `with` block."""

    def __init__(self) -> None:
        self._errors: list[Exception] = []

    def __enter__(self) -> "Failures":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self.raise_any()

    @contextlib.contextmanager
    def deferring(self) -> Iterator[None]:
        """Record an expected failure in the block, and continue after it."""
        try:
            yield
        except (Fw2vError, OSError) as error:
            self._errors.append(error)
        except MemoryError as error:
            self._errors.append(Fw2vError(limits.out_of_memory(str(error))))

    @property
    def messages(self) -> list[str]:
        """The message of each error so far."""
        return list(map(str, self._errors))

    def raise_any(self) -> None:
        """Raise the one error as it is, or several as one error with all their messages."""
        if len(self._errors) > 1:
            raise Fw2vError(" ".join(self.messages))
        if self._errors:
            raise self._errors[0]
