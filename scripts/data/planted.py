"""Corpora of item ids in known groups, in the odd shapes that real ones have."""

from dataclasses import dataclass

import numpy as np

import fw2v

_TRIED = 1000  # words, both of the commonest and of all


@dataclass(frozen=True)
class Shape:
    """A generated corpus in which word k is in group k mod `groups`, and a line favours a group."""

    words: int = 1000
    tokens: int = 400_000
    line: int = 20
    skew: float = 1.0  # a word's frequency is its rank to minus this power
    own: float = 0.3  # the fraction of a line that is drawn from its group alone
    repeats: float = 0.0  # the fraction of the text that is runs of one token
    run: int = 200  # their length
    dominant: float = 0.0  # the fraction of tokens that are one filler word

    @property
    def groups(self) -> int:
        return 10 if self.words > 30 else 5

    def text(self, seed: int = 0) -> str:
        rng, lines = np.random.default_rng(seed), self.tokens // self.line
        weights = np.arange(1, self.words + 1) ** -float(self.skew)

        def draw(ids: range, shape: tuple[int, ...]) -> np.ndarray:
            return rng.choice(ids, shape, p=weights[ids] / weights[ids].sum())

        ids, groups = draw(range(self.words), (lines, self.line)), np.arange(lines) % self.groups
        own = rng.random(ids.shape) < self.own
        for group in range(self.groups):
            places = own & (groups == group)[:, np.newaxis]
            ids[places] = draw(range(group, self.words, self.groups), (places.sum(),))
        ids[rng.random(ids.shape) < self.dominant] = self.words
        names = np.array([*(f"w{k}" for k in range(self.words)), "filler"], object)
        runs = round(self.tokens * self.repeats / (1 - self.repeats) / self.run)
        rows = [*ids, *np.repeat(rng.integers(self.words, size=(runs, 1)), self.run, axis=1)]
        return "".join(" ".join(names[rows[k]]) + "\n" for k in rng.permutation(len(rows)))

    def right_neighbours(self, vectors: fw2v.WordVectors) -> float:
        """Return the percentage of each word's four nearest neighbours that are in its group.

        The commonest tenth of the words count as much as all of them, so that no fault of a few
        hot rows is lost among the rare ones.
        """
        ids = np.array(sorted(int(word[1:]) for word in vectors.words if word.startswith("w")))
        units = vectors.unit_vectors([vectors.row(f"w{k}") for k in ids])

        def among_first(count: int) -> float:
            tried = np.arange(0, count, -(-count // _TRIED))
            cosines = units[tried] @ units[:count].T
            cosines[np.arange(len(tried)), tried] = -np.inf
            nearest = np.argpartition(-cosines, 4)[:, :4]
            return float(np.mean((ids[nearest] - ids[tried, np.newaxis]) % self.groups == 0))

        return 50 * (among_first(min(max(len(ids) // 10, 100), len(ids))) + among_first(len(ids)))
