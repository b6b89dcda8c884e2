"""The attributes of a saved model: gensim's own, which are checked, and those of a script."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from fw2v.errors import brief
from fw2v.formats.allowance import Allowance
from fw2v.formats.detect import Unreadable
from fw2v.formats.gensim_objects import Saved, is_plain
from fw2v.formats.pickles import DAMAGE, ITEM_BYTES, Name, as_array
from fw2v.formats.values import encode_value


def _names(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


# These size the buffers and loops of training. gensim holds them in C's integers.
_SIZES = _names("window negative epochs")
_MOST_SIZE = 2**31 - 1
NUMBERS = _SIZES | _names("alpha min_alpha ns_exponent workers train_count total_train_time")
NUMBERS_OR_NONE = _names("""
    sg hs cbow_mean sample seed min_count effective_min_count max_vocab_size max_final_vocab
    sorted_vocab shrink_windows null_word batch_words corpus_count corpus_total_words compute_loss
    running_training_loss min_alpha_yet_reached vector_size layer1_size word_ngrams
""")

# Some release of gensim sets each of the following, so none of them is a script's.
OF_ANY_OBJECT = _names("__numpys __scipys __ignoreds __recursive_saveloads lifecycle_events")
OF_VECTORS = OF_ANY_OBJECT | _names("""
    vectors vector_size index_to_key key_to_index next_index norms expandos mapfile_path
    vectors_lockf vocab index2word index2entity syn0 syn0norm vectors_norm min_n max_n bucket
    compatible_hash vectors_vocab vectors_ngrams vectors_vocab_lockf vectors_ngrams_lockf
    vectors_vocab_norm vectors_ngrams_norm buckets_word hash2index num_ngram_vectors
""")
_OF_TRAINING = _names("""
    wv vocabulary trainables syn1 syn1neg syn0_lockf vectors_lockf iter random hashfxn comment load
    callbacks cum_table raw_vocab neg_labels model_trimmed_post_training min_n max_n bucket
    num_ngram_vectors compatible_hash load_fasttext_format load_word2vec_format
""")
OF_MODELS = OF_ANY_OBJECT | NUMBERS | NUMBERS_OR_NONE | _OF_TRAINING

_MOST_NESTING = 20
_COPIED_BYTES_PER_STORED_BYTE = 100
_COPIED_BYTES_FOR_ANY_FILE = 4 << 20
_MOST_NAME_CHARACTERS = 200


def check_number(name: str, value: Any) -> None:
    """Refuse a model whose attribute `name` has a `value` that is not a finite number."""
    if not (isinstance(value, int | float) and is_plain(value)):
        shown = brief(value) if is_plain(value) else "no finite number"
        raise Unreadable(f"its {name} is {shown}, and must be a number")


def checked_attributes(owners: list[Saved]) -> dict[str, Any]:
    """Return the plain ones among gensim's own attributes of a model, whose parts are `owners`."""
    attributes = {
        name: value for owner in owners for name, value in owner.plain.items() if name in OF_MODELS
    }
    if "iter" in attributes:
        attributes.setdefault("epochs", attributes["iter"])
    for name, value in attributes.items():
        if name in NUMBERS or (name in NUMBERS_OR_NONE and value is not None):
            check_number(name, value)
        if name in _SIZES:
            if not 0 <= value <= _MOST_SIZE:
                raise Unreadable(f"its {name} is {value:,}, and must be from 0 to {_MOST_SIZE:,}")
            attributes[name] = int(value)  # gensim drops any fraction too.
    return attributes


def _plain_copy(value: Any, allowance: Allowance, depth: int = 0) -> Any:
    """Return the value that was pickled, or raise TypeError if it is or holds an object."""
    allowance.spend(ITEM_BYTES)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str | bytes | memoryview):
        allowance.spend(len(value))
        return bytes(value) if isinstance(value, memoryview) else value
    if depth == _MOST_NESTING:
        raise TypeError
    copy = functools.partial(_plain_copy, allowance=allowance, depth=depth + 1)
    if isinstance(value, list | tuple | set):
        return type(value)(map(copy, value))
    if isinstance(value, dict):
        return {copy(key): copy(item) for key, item in value.items()}
    array = as_array(value)
    if not isinstance(array, np.ndarray):
        raise TypeError
    allowance.spend(array.nbytes)
    return array


def _replaced_by_script(saved: Saved) -> list[str]:
    """Return those of gensim's own attributes in which a script has put code or an object."""
    names = [
        name
        for name in sorted(NUMBERS | NUMBERS_OR_NONE | {"comment"})
        if not is_plain(saved.state.get(name))
    ]
    hash_function = saved.state.get("hashfxn")
    is_usual = isinstance(hash_function, Name) and hash_function.text == "builtins.hash"
    if hash_function is not None and not is_usual:
        names.append("hashfxn")
    callbacks = saved.state.get("callbacks")
    if isinstance(callbacks, list | tuple) and callbacks:
        names.append("callbacks")
    return names


class Additions:
    """What a script added to the objects of one file.

    :ivar unread: The names of the attributes that are not plain data, which are left out.
    """

    def __init__(self, saved: Saved) -> None:
        """Start with nothing, for the file whose outermost object is `saved`."""
        self.unread: list[str] = []
        # This allowance is apart from the model's, so that no attribute keeps a model from opening.
        self._allowance = Allowance(
            saved.allowance.stored_bytes,
            per_byte=_COPIED_BYTES_PER_STORED_BYTE,
            at_least=_COPIED_BYTES_FOR_ANY_FILE,
        )

    def of(self, saved: Saved, usual: Collection[str], prefix: str = "") -> dict[str, Any]:
        """Return the added attributes as `encode_value` writes them, and list the rest in `unread`.

        :param saved: The object.
        :param usual: The attributes that gensim gives such an object.
        :param prefix: What comes before their names in `unread`.
        """
        attributes = {}
        unread = _replaced_by_script(saved) + sorted(saved.separate.difference(usual))
        for name, value in saved.state.items():
            if isinstance(name, str) and name not in usual:
                try:
                    attributes[name] = encode_value(_plain_copy(value, self._allowance))
                except (*DAMAGE, Unreadable):
                    unread.append(name)
        self.unread += [prefix + name[:_MOST_NAME_CHARACTERS] for name in dict.fromkeys(unread)]
        return attributes

    def notes(self, saved: Saved, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """Return the notes that say anything: `attributes`, what is unread, and any subclass."""
        subclass = None if saved.is_of_gensim else saved.name
        notes = {**attributes, "unread": self.unread, "subclass": subclass}
        return {name: note for name, note in notes.items() if note}
