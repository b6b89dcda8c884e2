"""Detecting, from a sample, that a corpus was never tokenized."""

import re
from typing import NamedTuple

import numpy as np

from fw2v.progress import log
from fw2v.settings.text import TextSettings
from fw2v.system.streams import examples
from fw2v.tokens.counting import WordCounts
from fw2v.types import Longs

_SAMPLE = 2000  # tokens
_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff"
_SOUTH_EAST_ASIAN = "\u0e00-\u0eff\u0f00-\u109f\u1780-\u17ff"  # Thai to Khmer, and Tibetan


class _Sign(NamedTuple):
    pattern: str
    limit: float  # of tokens; tokenized text of every kind stays well below it
    fault: str


_SIGNS = (
    _Sign(
        rf"[{_HAN_AND_KANA}]{{9}}|[{_HAN_AND_KANA}][，。、][{_HAN_AND_KANA}]|[{_SOUTH_EAST_ASIAN}]{{24}}",
        0.02,
        "are whole phrases of a script without spaces. Split them with a word segmenter, such as "
        "jieba for Chinese, and give fw2v.train its lists of words",
    ),
    _Sign(
        r"""^b['"]\w|\\[nrt]['"]$|^[\[{(]+u?['"]\w|\w['"][,:\]}]""",
        0.02,
        "hold the quotes and brackets of JSON, CSV or Python literals. "
        "Name a column with -field, or add -tokenize words",
    ),
    _Sign(
        r"^(?![-+]?\d{1,3}(,\d{3})*([.,]\d+)?$)(.*\w[,;]\w|(.*\w\|){2}\w)",
        0.2,
        "are several items joined by commas or the like. "
        "Put spaces between them, or if this is a table, name a column with -field",
    ),
    _Sign(
        r"""(\w\w|[)"”’\u0900-\u0dff])[,;:.!?،؟।]+["”’)]*$|^["“«]\w""",
        0.04,
        "have punctuation attached, so one word counts as several. Add -tokenize words",
    ),
)


def evenly_among_tokens(counts: Longs, number: int) -> Longs:
    """Return `number` word ids, sampled systematically in proportion to `counts`."""
    ends = np.cumsum(counts)
    places = (np.arange(number) + 0.5) * (ends[-1] / number)
    return np.searchsorted(ends, places.astype(np.int64), side="right")


def warn_if_not_split(counted: WordCounts, settings: TextSettings) -> str | None:
    """Log and return a warning if the text looks untokenized."""
    if not len(counted) or getattr(settings, "graph", False):
        return None
    sample = counted.words(evenly_among_tokens(counted.counts, _SAMPLE))
    tokens = [word.decode(errors="replace") for word in sample]
    for pattern, limit, fault in _SIGNS:
        found = list(filter(re.compile(pattern).search, tokens))
        if len(found) > limit * len(tokens):
            warning = (
                f"The corpus does not look tokenized: {len(found) / len(tokens):.0%} of its "
                f"tokens, such as {examples(dict.fromkeys(found), 3)}, {fault}."
            )
            log.warning(warning)
            return warning
    return None
