"""Corpora of item ids in known groups, in the odd shapes that real ones have."""

import math
from dataclasses import dataclass

import numpy as np

import fw2v

_TRIED = 1000  # words, both of the commonest and of all
_NEIGHBOURS = 4


@dataclass(frozen=True)
class Shape:
    """A generated corpus in which word k is in group k mod `groups`, and a line favours a group."""

    words: int = 1000
    tokens: int = 400_000
    line: int = 20
    skew: float = 1.0  # a word's frequency is its rank to minus this power
    from_group: float = 0.3  # the fraction of a line that is drawn from its group alone
    repeats: float = 0.0  # the fraction of the text that is runs of one token
    run: int = 200  # their length
    dominant: float = 0.0  # the fraction of tokens that are one filler word

    @property
    def groups(self) -> int:
        return 10 if self.words > 30 else 5

    def text(self, seed: int = 0) -> str:
        """Return the corpus, in which word k is spelt `wk`."""
        rng = np.random.default_rng(seed)
        line_count = self.tokens // self.line
        weights = np.arange(1, self.words + 1) ** -float(self.skew)

        def draw(ids: range, shape: tuple[int, ...]) -> np.ndarray:
            return rng.choice(ids, shape, p=weights[ids] / weights[ids].sum())

        ids = draw(range(self.words), (line_count, self.line))
        line_groups = np.arange(line_count) % self.groups
        is_from_group = rng.random(ids.shape) < self.from_group
        for group in range(self.groups):
            places = is_from_group & (line_groups == group)[:, np.newaxis]
            ids[places] = draw(range(group, self.words, self.groups), (places.sum(),))
        filler = self.words  # Its id follows those of the words.
        ids[rng.random(ids.shape) < self.dominant] = filler
        run_count = round(self.tokens * self.repeats / (1 - self.repeats) / self.run)
        repeated = rng.integers(self.words, size=(run_count, 1))
        lines = [*ids, *np.repeat(repeated, self.run, axis=1)]
        names = np.array([*(f"w{k}" for k in range(self.words)), "filler"], object)
        return "".join(" ".join(names[lines[k]]) + "\n" for k in rng.permutation(len(lines)))

    def right_neighbours(self, vectors: fw2v.WordVectors) -> float:
        """Return the percentage of each word's four nearest neighbours that are in its group.

        The commonest tenth of the words count as much as all of them, so that no fault of a few
        hot rows is lost among the rare ones.
        """
        ids = np.array(sorted(int(word[1:]) for word in vectors.words if word.startswith("w")))
        units = vectors.unit_vectors([vectors.row(f"w{k}") for k in ids])

        def among_first(count: int) -> float:
            tried = np.arange(0, count, math.ceil(count / _TRIED))
            cosines = units[tried] @ units[:count].T
            cosines[np.arange(len(tried)), tried] = -np.inf
            nearest = np.argpartition(-cosines, _NEIGHBOURS)[:, :_NEIGHBOURS]
            return float(np.mean((ids[nearest] - ids[tried, np.newaxis]) % self.groups == 0))

        commonest = min(max(len(ids) // 10, 100), len(ids))
        return 50 * (among_first(commonest) + among_first(len(ids)))
