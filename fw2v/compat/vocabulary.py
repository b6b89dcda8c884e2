"""Choosing a vocabulary from counts, by gensim's rules."""

from collections.abc import Callable, Mapping

from fw2v.compat.keyed import Key

TrimRule = Callable[[Key, int, int], int | None]

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2  # what a trim rule may answer


def keep_vocab_item(
    word: Key, count: int, min_count: int, trim_rule: TrimRule | None = None
) -> bool:
    verdict = trim_rule and trim_rule(word, count, min_count)
    return verdict == RULE_KEEP or (verdict != RULE_DISCARD and count >= min_count)


def least_count(found: Mapping[Key, int], min_count: int, most_words: int | None) -> int:
    """Return the minimum count, raised until it leaves no more than `most_words`."""
    if most_words is None or most_words >= len(found):
        return min_count
    return max(min_count, 1 + sorted(found.values(), reverse=True)[most_words])
