"""Reading the `Phrases` and `FrozenPhrases` that gensim saved."""

from typing import Any

from fw2v.formats.allowance import Allowance
from fw2v.formats.detect import Unreadable
from fw2v.formats.gensim_attributes import OF_ANY_OBJECT, Additions
from fw2v.formats.gensim_objects import Saved
from fw2v.formats.phrase_model import check_phrase_model
from fw2v.formats.pickles import ITEM_BYTES, Name, Record
from fw2v.settings.rules import MAX_COUNT

_SCORERS = {
    "gensim.models.phrases.original_scorer": "default",
    "gensim.models.phrases.npmi_scorer": "npmi",
}
_USUAL_ATTRIBUTES = OF_ANY_OBJECT | {
    "common_terms",
    "connector_words",
    "corpus_word_count",
    "delimiter",
    "max_vocab_size",
    "min_count",
    "min_reduce",
    "phrasegrams",
    "progress_per",
    "scoring",
    "threshold",
    "vocab",
}


def holds_phrases(saved: Saved) -> bool:
    """Return whether `saved` is a model of phrases, of gensim's class or of a subclass."""
    return "delimiter" in saved.state and not {"vocab", "phrasegrams"}.isdisjoint(saved.state)


def _text(value: Any, is_python_2: bool) -> str:
    """Return a token as text. gensim 3 kept UTF-8, which Python 2 pickled as a string."""
    if isinstance(value, str):
        return value.encode("latin-1").decode() if is_python_2 else value
    return str(value, "utf-8")


def _phrase(key: Any, delimiter: str, is_python_2: bool, allowance: Allowance) -> str:
    """Return the text of a key, which in gensim 3's frozen phrases is a tuple of words."""
    words = key if isinstance(key, tuple) else (key,)
    allowance.spend(sum(ITEM_BYTES + len(word) + len(delimiter) for word in words))
    return delimiter.join(_text(word, is_python_2) for word in words)


def _scoring(stored: Any) -> dict[str, Any]:
    """Return the name of gensim's scorer, or else None and the name of the script's."""
    if isinstance(stored, str) and stored in _SCORERS.values():
        return {"scoring": stored}
    if not isinstance(stored, Name | Record):
        raise Unreadable("its scoring is neither a function nor the name of one of gensim's")
    name = stored.text if isinstance(stored, Name) else stored.name
    return (
        {"scoring": _SCORERS[name]} if name in _SCORERS else {"scoring": None, "scorer_name": name}
    )


def phrases_of(saved: Saved) -> dict[str, Any]:
    """Return the state of a model of phrases, with the names and types that gensim 4 has.

    With a scorer of the script's, `scoring` is None and `scorer_name` names it. `attributes`,
    `unread` and `subclass` say what else the script added, as in a model's notes.
    """
    if not holds_phrases(saved):
        raise Unreadable(f"it holds {saved.name!r}, and no phrases")
    state = saved.state
    is_from_gensim_4 = "connector_words" in state
    is_python_2 = not is_from_gensim_4 and isinstance(state["delimiter"], str)
    delimiter = _text(state["delimiter"], is_python_2)
    connectors = state.get("connector_words", state.get("common_terms", ()))
    record = {
        "min_count": state["min_count"],
        "threshold": state["threshold"],
        "delimiter": delimiter,
        "connector_words": [_phrase(word, "", is_python_2, saved.allowance) for word in connectors],
    }

    is_frozen = "phrasegrams" in state
    table = dict.copy(state["phrasegrams" if is_frozen else "vocab"])
    if is_python_2 or not {str}.issuperset(map(type, table)):
        table = {
            _phrase(key, delimiter, is_python_2, saved.allowance): value
            for key, value in table.items()
        }
    if is_frozen:
        # gensim's earliest files have a count before each score.
        scores = [score[1] if isinstance(score, tuple) else score for score in table.values()]
        record["phrasegrams"] = dict(zip(table, scores, strict=True))
    else:
        record["vocab"] = table
        record["corpus_word_count"] = state.get("corpus_word_count", 0)
        record["max_vocab_size"] = int(min(state["max_vocab_size"], MAX_COUNT))
    record |= _scoring(state.get("scoring", "default"))
    try:
        check_phrase_model(record)
    except ValueError as fault:
        raise Unreadable(str(fault)) from None

    additions = Additions(saved)
    notes = additions.notes(saved, {"attributes": additions.of(saved, _USUAL_ATTRIBUTES)})
    return record | notes
