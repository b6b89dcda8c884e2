"""The log-likelihood of sentences under hierarchical softmax (Taddy 2015)."""

import numpy as np

from fw2v.compute.jit import helper, summing_kernel
from fw2v.sgd.huffman import Paths
from fw2v.types import Floats, Ids


@helper
def _log_probability(hidden: Floats, word: int, tree: Floats, paths: Paths) -> float:
    total = 0.0
    for turn in paths.turns[paths.starts[word] : paths.starts[word + 1]]:
        score = np.float32(0)
        for k in range(len(hidden)):
            score += hidden[k] * tree[turn >> 1, k]
        total -= np.logaddexp(0, score if turn & 1 else -score)
    return total


@summing_kernel
def log_likelihood(
    sentence: Ids, inputs: Floats, tree: Floats, paths: Paths, window: int, cbow: bool, mean: Floats
) -> float:
    """Sum log P(word) over the words of `sentence`, given each of its contexts or their `mean`."""
    total = 0.0
    for at, word in enumerate(sentence):
        first, stop = max(at - window, 0), min(at + window + 1, len(sentence))
        mean[:] = 0
        for other in range(first, stop):
            if other != at and cbow:
                for k in range(len(mean)):
                    mean[k] += inputs[sentence[other], k] / (stop - first - 1)
            elif other != at:
                total += _log_probability(inputs[sentence[other]], word, tree, paths)
        if cbow:
            total += _log_probability(mean, word, tree, paths)
    return total
