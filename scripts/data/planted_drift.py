"""Two corpora, split at random from one by document, with known changes in the second."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fw2v.comparing.results import LEVEL

_THINNED_AWAY = 0.75  # the fraction of a thinned word's uses that are dropped


def read_documents(corpus: Path) -> list[str]:
    """Return the documents of a corpus that has a blank line between them."""
    documents = map(str.strip, corpus.read_text("utf-8").split("\n\n"))
    return [document for document in documents if document]


class Truth(NamedTuple):
    """The words whose meaning was changed, and those that were only made rarer."""

    changed: set[str]
    thinned: set[str]

    def scored(self, rates: dict[str, float]) -> dict[str, float]:
        """Return the percentage of each kind called changed. An untested planted word is missed."""
        tested = set(rates)
        called = {word for word, q_value in rates.items() if q_value <= LEVEL}
        kinds = {
            "found": self.changed,
            "thinned": self.thinned & tested,
            "others": tested - self.changed - self.thinned,
        }
        percentages = {
            kind: 100 * len(words & called) / len(words) for kind, words in kinds.items() if words
        }
        return {"tested": len(tested), **percentages}


@dataclass(frozen=True)
class Case:
    """How a corpus is split, and what is planted in its second side."""

    before: float = 0.5  # the fraction of the documents on the first side
    changed: int = 0  # words, each of which takes over the uses of another
    replaced: float = 1.0  # the fraction of those uses
    thinned: int = 0  # words, which keep a quarter of their uses
    uses: tuple[int, int] = (200, 500)  # of all these words, in the whole corpus

    def write(self, documents: Sequence[str], seed: int, before: Path, after: Path) -> Truth:
        """Write each side as one file, with no sign of where its documents end."""
        rng = np.random.default_rng(seed)
        counts = Counter(word for document in documents for word in document.split())
        fewest, most = self.uses
        fitting = sorted(word for word, count in counts.items() if fewest <= count <= most)
        drawn = rng.choice(fitting, 2 * self.changed + self.thinned, replace=False).tolist()
        changed = drawn[: self.changed]
        taken_over = drawn[self.changed : 2 * self.changed]
        thinned = drawn[2 * self.changed :]
        replacements = dict.fromkeys(thinned, ("", _THINNED_AWAY))
        for word, replacement in zip(taken_over, changed, strict=True):
            replacements[word] = (replacement, self.replaced)

        def altered_word(word: str) -> str:
            if word not in replacements:
                return word
            replacement, probability = replacements[word]
            return replacement if rng.random() < probability else word

        def altered(line: str) -> str:
            return " ".join(map(altered_word, line.split()))

        early = rng.random(len(documents)) < self.before
        with before.open("w", encoding="utf-8") as old, after.open("w", encoding="utf-8") as new:
            for document, is_early in zip(documents, early, strict=True):
                if is_early:
                    print(document, file=old)
                else:
                    print(*map(altered, document.split("\n")), sep="\n", file=new)
        return Truth(changed=set(changed), thinned=set(thinned))
