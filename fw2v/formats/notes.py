"""The form of a model's notes, which hold what only gensim's API has."""

import math
from typing import Any

from fw2v.formats import schema
from fw2v.formats.gensim_attributes import NUMBERS, NUMBERS_OR_NONE
from fw2v.formats.schema import STRING, STRINGS, WHOLE_NUMBERS, Fields, Value

_LIST = Value("a list", lambda value: isinstance(value, list))
_NUMBER = Value("a number", lambda value: isinstance(value, bool) or schema.FIGURE.accepts(value))
_ATTRIBUTES = dict.fromkeys(NUMBERS, _NUMBER) | dict.fromkeys(NUMBERS_OR_NONE, _NUMBER.or_null())
_NOTES = Fields(
    {
        "gensim": Fields(_ATTRIBUTES | {"window": schema.number(0, math.inf)}),
        "numbers": WHOLE_NUMBERS,
        "extras": Fields({}, others=_LIST),
        "extra_types": Fields({}, others=STRING),
        "tree": Fields(
            {"lengths": WHOLE_NUMBERS, "turns": WHOLE_NUMBERS}, required=["lengths", "turns"]
        ),
        "ignored": STRINGS,
        "unread": STRINGS,
    }
)


def check_notes(notes: dict[str, Any]) -> None:
    """Raise ValueError unless every value of `notes` has its form."""
    _NOTES.check(notes, "notes")
