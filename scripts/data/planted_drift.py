"""Two corpora, split at random from one by document, with known changes in the second."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fw2v.comparing.results import LEVEL


class Truth(NamedTuple):
    changed: set[str]
    thinned: set[str]

    def scored(self, rates: dict[str, float]) -> dict[str, float]:
        """Return the percentage of each kind called changed. An untested planted word is missed."""
        tested, called = list(rates), {word for word, q in rates.items() if q <= LEVEL}
        kinds = {
            "found": self.changed,
            "thinned": self.thinned.intersection(tested),
            "others": set(tested) - self.changed - self.thinned,
        }
        found = {k: 100 * len(words & called) / len(words) for k, words in kinds.items() if words}
        return {"tested": len(tested), **found}


@dataclass(frozen=True)
class Case:
    before: float = 0.5  # the fraction of the documents on the first side
    changed: int = 0  # words, each of which takes over the uses of another
    replaced: float = 1.0  # the fraction of those uses
    thinned: int = 0  # words, which keep a quarter of their uses
    uses: tuple[int, int] = (200, 500)  # of all these words, in the whole corpus

    def write(self, documents: Sequence[str], seed: int, before: Path, after: Path) -> Truth:
        """Write each side as one file, with no sign of where its documents end."""
        rng = np.random.default_rng(seed)
        counts = Counter(word for document in documents for word in document.split())
        fitting = sorted(w for w, count in counts.items() if self.uses[0] <= count <= self.uses[1])
        drawn = rng.choice(fitting, 2 * self.changed + self.thinned, replace=False).tolist()
        changed, thinned = drawn[: self.changed], drawn[2 * self.changed :]
        replacements = {
            w: (new, self.replaced) for w, new in zip(drawn[self.changed :], changed, strict=False)
        }
        replacements |= dict.fromkeys(thinned, ("", 0.75))

        def altered(line: str) -> str:
            words = line.split()
            return " ".join(
                replacements[w][0] if w in replacements and rng.random() < replacements[w][1] else w
                for w in words
            )

        early = rng.random(len(documents)) < self.before
        with before.open("w", encoding="utf-8") as old, after.open("w", encoding="utf-8") as new:
            for document, is_early in zip(documents, early, strict=True):
                if is_early:
                    print(document, file=old)
                else:
                    print(*map(altered, document.split("\n")), sep="\n", file=new)
        return Truth(set(changed), set(thinned))
