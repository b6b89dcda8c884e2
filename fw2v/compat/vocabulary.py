"""Choosing a vocabulary from counts, by gensim's rules."""

from collections import Counter
from collections.abc import Callable, Container, Mapping

import numpy as np
from numpy.typing import ArrayLike

from fw2v.compat.keys import Key, KeyedCorpus
from fw2v.errors import SettingError
from fw2v.types import LINE_END, Longs

TrimRule = Callable[[Key, int, int], int | None]

# These are the answers that a trim rule may give.
RULE_DEFAULT = 0
RULE_DISCARD = 1
RULE_KEEP = 2


def keep_vocab_item(
    word: Key, count: int, min_count: int, trim_rule: TrimRule | None = None
) -> bool:
    """Return whether a word belongs in the vocabulary.

    :param word: The word to judge.
    :param count: How often it occurs.
    :param min_count: The count that it needs, unless the rule decides.
    :param trim_rule: A function of those three values. RULE_KEEP or RULE_DISCARD decides, and any
        other answer leaves it to the count.
    """
    verdict = trim_rule(word, count, min_count) if trim_rule else RULE_DEFAULT
    if verdict == RULE_KEEP:
        return True
    return verdict != RULE_DISCARD and count >= min_count


def kept_counts(
    counts: Mapping[Key, int], known: Container[Key], min_count: int, trim_rule: TrimRule | None
) -> dict[Key, int]:
    """Return the counts of the words that are `known` already, or pass `keep_vocab_item`.

    :param counts: Each word's count.
    :param known: The words that are kept in any case.
    :param min_count: The count that any other needs, unless the rule decides.
    :param trim_rule: The rule, as for `keep_vocab_item`.
    """
    if not trim_rule:  # This spares each word a call.
        return {
            word: count for word, count in counts.items() if count >= min_count or word in known
        }
    return {
        word: count
        for word, count in counts.items()
        if word in known or keep_vocab_item(word, count, min_count, trim_rule)
    }


def least_count(counts: Mapping[Key, int], min_count: int, most_words: int | None) -> int:
    """Return the minimum count, raised until it leaves few enough words.

    :param counts: Each word's count.
    :param min_count: The minimum to start from.
    :param most_words: How many words may be left. None is no limit.
    """
    if most_words is None or most_words >= len(counts):
        return min_count
    descending = sorted(counts.values(), reverse=True)
    return max(min_count, 1 + descending[most_words])


def raw_counts(
    corpus: KeyedCorpus, limit: int | None, trim_rule: TrimRule | None
) -> dict[Key, int]:
    """Return the count of each key of a corpus, pruned as gensim prunes while it counts.

    As in the C tool, each pruning has a minimum count that is 1 higher than the last.

    :param corpus: The corpus to count.
    :param limit: A sentence that ends with more keys than this starts a pruning. None is no limit.
    :param trim_rule: The rule that may overrule a pruning's minimum count.
    """
    if not limit or len(corpus.keys) <= limit:
        return dict(zip(corpus.keys, corpus.counts.tolist(), strict=True))
    counts = Counter[int]()
    min_count = 1
    for piece in corpus.spool.pieces(0, corpus.spool.length):
        for ids in np.split(piece, 1 + np.flatnonzero(piece == LINE_END)):
            counts.update(ids.tolist())
            ends_sentence = counts.pop(LINE_END, 0) > 0
            if ends_sentence and len(counts) > limit:
                kept = {
                    key_id: count
                    for key_id, count in counts.items()
                    if keep_vocab_item(corpus.keys[key_id], count, min_count, trim_rule)
                }
                counts = Counter(kept)
                min_count += 1
    return {corpus.keys[key_id]: count for key_id, count in counts.items()}


def descending_order(counts: Longs) -> Longs:
    """Return the rows from the most frequent down. As in gensim, later rows win a tie.

    :param counts: Each row's count.
    """
    return np.argsort(counts, kind="stable")[::-1]


def whole_counts(counts: ArrayLike) -> Longs:
    """Return counts as integers, and refuse any that this would change.

    :param counts: Numbers of any type.
    """
    given = np.asarray(counts)
    if given.dtype == np.int64 and given.min(initial=0) >= 0:
        return given
    with np.errstate(invalid="ignore"):
        whole = given.astype(np.int64, copy=False)
    if len(refused := given[(whole != given) | (whole < 0)]):
        raise SettingError(
            f"A count must be a whole number from 0 up, and not {refused[0]}. Scale and round them."
        )
    return whole


def merged_counts(
    known: Mapping[Key, int], added: Mapping[Key, int], sort: bool
) -> tuple[list[Key], Longs]:
    """Return the keys of a vocabulary in the order of their rows, and their counts.

    :param known: The counts so far, whose keys come first.
    :param added: The counts to add to them.
    :param sort: Put all keys in descending order of count instead.
    """
    totals = dict(known)
    for key, count in added.items():
        totals[key] = totals.get(key, 0) + count
    keys = list(totals)
    counts = whole_counts(list(totals.values()))
    if not sort:
        return keys, counts
    order = descending_order(counts)
    return [keys[row] for row in order.tolist()], counts[order]
