"""The keys of gensim's saved vectors, with their counts, attributes and paths in the tree."""

import itertools
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fw2v.formats.allowance import Allowance
from fw2v.formats.detect import Unreadable
from fw2v.formats.gensim_objects import Saved
from fw2v.formats.pickles import ITEM_BYTES, Record, as_array, as_list
from fw2v.formats.values import encode_value
from fw2v.progress import log
from fw2v.settings.rules import MAX_COUNT
from fw2v.system.streams import examples
from fw2v.types import Longs

KEY_LISTS = "index_to_key", "index2word"  # The second is that of gensim 3 and earlier.

_DERIVED_ATTRIBUTES = "sample_int", "code", "point"  # gensim computes these from the keys' counts.
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_TREE_DEPTH = 100
_SCALARS = {str, int, float, bool, type(None)}


class Keys(NamedTuple):
    """The keys of some vectors, in the order of their rows."""

    stored: list[Any]  # as the file has them
    words: list[str]  # as text
    numbers: list[int]  # the rows of those that are whole numbers


def _is_from_gensim_4(wv: Saved) -> bool:
    return "index_to_key" in wv.state


def _is_whole(key: Any) -> bool:
    return isinstance(key, int) or (isinstance(key, float) and key.is_integer())


def _escaped(words: list[str]) -> list[str]:
    """Return `words` with any lone surrogates escaped, as UTF-8 has none."""
    others = itertools.filterfalse(str.isascii, words)
    if not any(map(_SURROGATE.search, others)):
        return words.copy()
    return [word.encode(errors="backslashreplace").decode() for word in words]


def _spelling(key: Any, allowance: Allowance) -> str:
    """Return the text of a key that is neither a string nor a whole number."""
    parts = key if isinstance(key, tuple) else (key,)
    for part in parts:
        if isinstance(part, str | bytes | memoryview):
            allowance.spend(ITEM_BYTES + len(part))
        elif part is None or isinstance(part, int | float):
            allowance.spend(ITEM_BYTES)
        else:
            kind = part.name if isinstance(part, Record) else type(part).__name__
            raise Unreadable(
                f"it has a key of the type {kind!r}, which only the file's code could turn into "
                "text. Load it with its own program, and make the keys strings"
            )
    if isinstance(key, bytes | memoryview):
        return str(key, "utf-8", "backslashreplace")
    return str(key)


def _spell_others(stored: list[Any], words: list[str], rows: list[int], wv: Saved) -> None:
    """Give each of these `rows` of `words` a text that no other key has."""
    spelled = set(rows)
    taken = {word for row, word in enumerate(words) if row not in spelled}
    for row in rows:
        word = _spelling(stored[row], wv.allowance)
        while word in taken:  # Each NaN is a key of its own.
            word = f"{word}_{row}"
            wv.allowance.spend(len(word))
        words[row] = word
        taken.add(word)
    log.warning(
        f"The model has {len(rows):,} key(s) that are neither strings nor whole numbers. "
        f"They are read as text, such as {examples([words[rows[0]]], 1)}."
    )


def _check_distinct(values: list[Any]) -> None:
    if len(set(values)) < len(values):
        raise Unreadable("it has repeated keys")


def read_keys(wv: Saved) -> Keys:
    """Return the keys of the vectors `wv`."""
    listing = next(wv.state[name] for name in KEY_LISTS if name in wv.state)
    stored = as_list(list(listing) if isinstance(listing, tuple) else listing, wv.allowance)
    if not stored:
        raise Unreadable("it holds no vectors")
    strings = stored
    if set(map(type, stored)) != {str}:
        strings = [key for key in stored if isinstance(key, str)]
    _check_distinct(strings)  # This comes first, as one long string may stand for every key.
    words = _escaped(strings)
    if words != strings:
        _check_distinct(words)
    if len(strings) == len(stored):
        return Keys(stored, words, numbers=[])

    remaining_words = iter(words)
    words = []
    numbers = []
    others = []
    for row, key in enumerate(stored):
        if isinstance(key, str):
            words.append(next(remaining_words))
        elif _is_whole(key):
            words.append(str(int(key)))
            numbers.append(row)
        else:
            words.append("")
            others.append(row)
    _check_distinct([words[row] for row in numbers])
    if others:
        _spell_others(stored, words, rows=others, wv=wv)
    return Keys(stored, words, numbers)


def _values_of_keys(wv: Saved, keys: Keys, name: str) -> list[Any] | None:
    """Return each key's value of one of gensim's attributes, or None if it was not saved."""
    if _is_from_gensim_4(wv):
        return as_list(wv.state.get("expandos", {}).get(name), wv.allowance)
    # A tuple could be nested too deeply to be looked up.
    if not {str, bytes, int, float}.issuperset(map(type, keys.stored)):
        return None
    entries = wv.state["vocab"]
    return [dict.get(entries[key].state, name) for key in keys.stored]


def _saved_counts(wv: Saved, keys: Keys) -> NDArray[Any] | list[Any] | None:
    """Return the counts as the file has them, or None if they are not all numbers."""
    if _is_from_gensim_4(wv):
        array = as_array(wv.state.get("expandos", {}).get("count"))
        if isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind == "i":
            return array
    values = _values_of_keys(wv, keys, "count")
    return values if values and {int, float, bool}.issuperset(map(type, values)) else None


def read_counts(wv: Saved, keys: Keys) -> Longs | None:
    """Return the count of each key, or None if not all have one."""
    values = _saved_counts(wv, keys)
    if values is None or len(values) != len(keys.words):
        return None
    amounts = np.array(values, np.float64).clip(0)
    if not np.isfinite(amounts).all():
        return None
    if amounts.max() >= MAX_COUNT or amounts.sum() >= MAX_COUNT:
        raise Unreadable(f"its counts add up to more than {MAX_COUNT:,}")
    return np.array(values, np.int64).clip(0)


def read_extras(wv: Saved, keys: Keys) -> tuple[dict[str, list[Any]], list[str]]:
    """Return the plain attributes that a script gave to all keys, and the names of any others."""
    extras = {}
    unread = []
    for name, stored in wv.state.get("expandos", {}).items():
        if not isinstance(name, str) or name in (*_DERIVED_ATTRIBUTES, "count"):
            continue
        values = as_list(stored, wv.allowance)
        if values and len(values) == len(keys.words) and _SCALARS.issuperset(map(type, values)):
            # Keys can share one string, but a model's file repeats it for each.
            wv.allowance.spend(sum(len(value) for value in values if isinstance(value, str)))
            extras[name] = list(map(encode_value, values))
        else:
            unread.append(name)
    return extras, unread


def _path_array(stored: Any) -> NDArray[Any] | None:
    """Return a key's `point` or `code`, or None if the key has no place in the tree."""
    array = as_array(stored)
    if isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind in "iu":
        return array
    return None


def read_tree(wv: Saved, keys: Keys) -> dict[str, list[int]]:
    """Return the words' paths, which follow from no counts, as gensim breaks ties by chance.

    `lengths` has the length of each path. `turns` has all their steps, each as twice the inner
    node plus the side that is taken there.
    """
    key_count = len(keys.words)
    points = _values_of_keys(wv, keys, "point") or []
    codes = _values_of_keys(wv, keys, "code") or []
    lengths = []
    nodes: list[int] = []
    sides: list[int] = []
    for point, code in zip(points[:key_count], codes, strict=False):
        path_nodes = _path_array(point)
        path_sides = _path_array(code)
        if path_nodes is None or path_sides is None:
            lengths.append(0)
            continue
        if not len(path_nodes) == len(path_sides) <= _MOST_TREE_DEPTH:
            raise Unreadable("a path in its tree is too long, or does not match its code")
        wv.allowance.spend(len(path_nodes) * ITEM_BYTES)
        lengths.append(len(path_nodes))
        nodes += path_nodes.tolist()
        sides += path_sides.tolist()
    if nodes and not (0 <= min(nodes) <= max(nodes) < key_count and set(sides) <= {0, 1}):
        raise Unreadable("a path in its tree leads outside the tree")
    turns = [2 * node + side for node, side in zip(nodes, sides, strict=True)]
    return {"lengths": lengths, "turns": turns}
