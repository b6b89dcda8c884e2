"""The log-likelihood of sentences under hierarchical softmax (Taddy 2015)."""

import numpy as np

from fw2v.compute.jit import helper, summing_kernel
from fw2v.sgd.huffman import Paths
from fw2v.types import Floats, Ids


@helper
def _log_probability(hidden: Floats, word: int, tree: Floats, paths: Paths) -> float:
    """Return log P(word | hidden), which is a sum over the turns of the word's path."""
    total = 0.0
    for turn in paths.turns[paths.starts[word] : paths.starts[word + 1]]:
        # A turn has its node above one bit for the branch that it takes.
        node = turn >> 1
        score = np.float32(0)
        for k in range(len(hidden)):
            score += hidden[k] * tree[node, k]
        total -= np.logaddexp(0, score if turn & 1 else -score)
    return total


@summing_kernel
def log_likelihood(
    sentence: Ids, inputs: Floats, tree: Floats, paths: Paths, window: int, cbow: bool, mean: Floats
) -> float:
    """Return the sum of log P(word | context) over the words of a sentence.

    :param sentence: The rows of its words.
    :param inputs: The input vectors.
    :param tree: The vectors of the tree's nodes.
    :param paths: Each word's path through the tree.
    :param window: The greatest distance between a word and its context.
    :param cbow: Predict a word once from the mean of its contexts, and not from each of them.
    :param mean: Scratch space for one vector.
    """
    total = 0.0
    for at, word in enumerate(sentence):
        first = max(at - window, 0)
        stop = min(at + window + 1, len(sentence))
        contexts = stop - first - 1
        mean[:] = 0
        for other in range(first, stop):
            if other == at:
                continue
            if cbow:
                for k in range(len(mean)):
                    mean[k] += inputs[sentence[other], k] / contexts
            else:
                total += _log_probability(inputs[sentence[other]], word, tree, paths)
        if cbow:
            total += _log_probability(mean, word, tree, paths)
    return total
