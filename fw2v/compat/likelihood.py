"""The log-likelihood of sentences under hierarchical softmax (Taddy 2015)."""

import itertools
from collections.abc import Iterable, Mapping

import numpy as np

from fw2v.compat.keys import Key
from fw2v.compute.jit import helper, summing_kernel
from fw2v.sgd.huffman import Paths
from fw2v.system import machine
from fw2v.system.parallel import map_in_order
from fw2v.types import Floats, Ids, Matrix

_SENTENCES_AT_ONCE = 16
_MAX_PRODUCT = 1e100  # A deep path's product is taken into the sum before it can overflow.


@helper
def _log_probability(hidden: Floats, word: int, tree: Floats, paths: Paths) -> float:
    """Return log P(word | hidden), which is a sum over the turns of the word's path."""
    # log(1 + exp(x)) is max(x, 0) + log(1 + exp(-|x|)), and one logarithm serves the whole path.
    total = 0.0
    product = 1.0
    for turn in paths.turns[paths.starts[word] : paths.starts[word + 1]]:
        # A turn has its node above one bit for the branch that it takes.
        node = tree[np.uint64(turn >> 1)]
        score = np.float32(0)
        for k in range(len(hidden)):
            score += hidden[k] * node[k]
        total += max(float(score) * (2 * (turn & 1) - 1), 0.0)
        product *= 1.0 + np.exp(-abs(score))
        if product > _MAX_PRODUCT:
            total += np.log(product)
            product = 1.0
    return -total - np.log(product)


@summing_kernel
def _log_likelihood(
    sentence: Ids,
    inputs: Matrix[Floats],
    tree: Matrix[Floats],
    paths: Paths,
    window: int,
    cbow: bool,
    mean: Floats,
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
                    mean[k] += inputs[sentence[other], k] / np.float32(contexts)
            else:
                total += _log_probability(inputs[sentence[other]], word, tree, paths)
        if cbow:
            total += _log_probability(mean, word, tree, paths)
    return total


def log_likelihoods(
    sentences: Iterable[Iterable[Key]],
    rows: Mapping[Key, int],
    inputs: Floats,
    tree: Floats,
    paths: Paths,
    window: int,
    cbow: bool,
) -> Floats:
    """Return the log-likelihood of each sentence.

    :param sentences: Iterables of keys. Those without a row are left out.
    :param rows: The row of each key.
    :param inputs, tree, paths, window, cbow: The model, as `_log_likelihood` takes it.
    """

    def score(batch: list[Ids]) -> list[float]:
        mean = np.empty(inputs.shape[1], np.float32)
        return [_log_likelihood(ids, inputs, tree, paths, window, cbow, mean) for ids in batch]

    encoded = (np.array([rows[key] for key in keys if key in rows], np.int32) for keys in sentences)
    batches = iter(lambda: list(itertools.islice(encoded, _SENTENCES_AT_ONCE)), [])
    scores = map_in_order(score, batches, machine.usable_cores())
    return np.fromiter(itertools.chain.from_iterable(scores), np.float32)
