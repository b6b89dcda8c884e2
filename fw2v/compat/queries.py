"""The half of `KeyedVectors` that compares vectors, as gensim does."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fw2v.compat.keyed import KEY_TYPES, Key, KeyedRows
from fw2v.compat.transport import movers_distance
from fw2v.progress import log
from fw2v.types import Floats
from fw2v.vectors import cosines

_COSMUL_SMOOTHING = 1e-6


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    is_vector = isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "fiu"
    return [given] if is_vector or isinstance(given, KEY_TYPES) else list(given)


class Similarities(KeyedRows):
    unlisted: Sequence[Key] = ()  # never ranked, such as a file's untrained </s>

    def _vector(self, item: Any, norm: bool = False) -> Floats:
        return item if isinstance(item, np.ndarray) else self.get_vector(item, norm)

    def _cosines(self, vector: Floats, part: slice = slice(None)) -> Floats:
        self.fill_norms()
        assert self.norms is not None
        return cosines.cosines(vector, self.vectors[part], cosines.inverses(self.norms[part]))

    def _ranking(self, scores: Floats, topn: int | None, query: list[Any], start: int = 0) -> Any:
        if topn is None:
            return scores
        keys = (key for key in (*query, *self.unlisted) if isinstance(key, KEY_TYPES))
        rows = {self.get_index(key, -1) - start for key in keys}
        best = cosines.best_rows(scores, topn, rows)
        return [(self.index_to_key[start + row], float(scores[row])) for row in best]

    def get_mean_vector(
        self,
        keys: Sequence[Any],
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Floats:
        if not len(keys):
            raise ValueError("A mean needs one or more keys.")
        total, weight_sum = np.zeros(self.vector_size, np.float32), 0.0
        for key, weight in zip(keys, [1] * len(keys) if weights is None else weights, strict=True):
            if isinstance(key, np.ndarray) or key in self or not ignore_missing:
                total += weight * self._vector(key, pre_normalize)
                weight_sum += abs(float(weight))
        return cosines.units(total) if post_normalize else total / (weight_sum or 1)

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        signed = [(x, 1) for x in _listed(positive)] + [(x, -1) for x in _listed(negative)]
        weighted = [item if isinstance(item, tuple | list) else (item, s) for item, s in signed]
        keys, weights = [key for key, _ in weighted], [weight for _, weight in weighted]
        mean = self.get_mean_vector(keys, weights, post_normalize=True, ignore_missing=False)
        if indexer is not None and topn is not None:
            return indexer.most_similar(mean, topn)
        part = slice(0, restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        return self._ranking(self._cosines(mean, part), topn, keys, part.start)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        sides, part = (_listed(positive), _listed(negative)), slice(restrict_vocab or None)
        if not sides[0]:
            raise ValueError("A similarity needs one or more positive keys.")
        above, below = (
            np.prod([(1 + self._cosines(self._vector(key, True), part)) / 2 for key in side], 0)
            for side in sides
        )
        return self._ranking(above / (below + _COSMUL_SMOOTHING), topn, sides[0] + sides[1])

    def similar_by_key(self, key: Key, topn: int = 10, restrict_vocab: int | None = None) -> Any:
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Key, topn: int = 10, restrict_vocab: int | None = None) -> Any:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: Floats, topn: int = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    @staticmethod
    def cosine_similarities(vector_1: Floats, vectors_all: Floats) -> Floats:
        return cosines.units(np.asarray(vectors_all)) @ cosines.units(np.asarray(vector_1))

    def similarity(self, w1: Key, w2: Key) -> Any:
        first, second = (cosines.units(self.get_vector(key).astype(float)) for key in (w1, w2))
        return np.float32(first @ second)

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> Any:
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("Each list needs one or more keys.")
        first, second = (self.get_mean_vector(keys, None, False, True) for keys in (ws1, ws2))
        return first @ second

    def distance(self, w1: Key, w2: Key) -> Any:
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> Floats:
        unit, others = cosines.units(self._vector(word_or_vector)), list(other_words)
        return 1 - (cosines.units(self[others]) @ unit if others else self._cosines(unit))

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        distances, self_row = self.distances(key1), self.get_index(key1)
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        return [self.index_to_key[row] for row in rows if row != self_row]

    words_closer_than = closer_than

    def rank(self, key1: Key, key2: Key) -> int:
        return 1 + len(self.closer_than(key1, key2))

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        return min(keys_list, key=lambda key: self.distance(key1, key))

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        return float(self.similarity(wa, wb)) / sum(c for _, c in self.similar_by_key(wa, topn))

    def rank_by_centrality(self, words: Sequence[Key], use_norm: bool = True) -> list[Any]:
        if unknown := [word for word in words if word not in self]:
            log.warning(f"Left out {unknown}, for want of vectors.")
        known = [word for word in words if word in self]
        centre = self.get_mean_vector(known, None, use_norm, True)
        return sorted(((self.get_vector(w, use_norm) @ centre, w) for w in known), reverse=True)

    def doesnt_match(self, words: Sequence[Key]) -> Key:
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        first, second = (
            np.array([self.get_vector(key, norm) for key in keys if key in self])
            for keys in (document1, document2)
        )
        return movers_distance(first, second) if len(first) and len(second) else float("inf")
