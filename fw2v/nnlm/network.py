"""A feed-forward language model (Bengio et al. 2003): its weights and its forward pass.

The previous words' vectors are concatenated, and pass through one tanh layer to a softmax.
"""

from dataclasses import dataclass

import numpy as np

from fw2v.items.prediction import softmax
from fw2v.types import Floats, Ids

_LAYERS = ("inputs", "hidden", "outputs")


def _with_ones(rows: Floats) -> Floats:
    """Append the column of ones that a layer's bias multiplies."""
    return np.concatenate([rows, np.ones((len(rows), 1), np.float32)], axis=1)


@dataclass(frozen=True, eq=False)
class Network:
    """The network's weights. `hidden` and `outputs` have a row per unit, with the bias last."""

    words: list[str]  # SENTENCE_END is the first, and UNKNOWN_WORD is among them
    inputs: Floats
    hidden: Floats
    outputs: Floats

    @property
    def matrices(self) -> dict[str, Floats]:
        """The three matrices of weights, by name."""
        return {name: getattr(self, name) for name in _LAYERS}

    @property
    def context(self) -> int:
        """The number of previous words that the network sees."""
        return int((self.hidden.shape[1] - 1) // self.inputs.shape[1])

    def joined(self, contexts: Ids) -> Floats:
        """Return the hidden layer's input for `contexts`, whose earliest word is first."""
        return _with_ones(self.inputs[contexts].reshape(len(contexts), self.hidden.shape[1] - 1))

    def activations(self, joined: Floats) -> Floats:
        """Return the hidden layer's output for its input, with a 1 last for the next bias."""
        return _with_ones(np.tanh(joined @ self.hidden.T))

    def probabilities(self, contexts: Ids) -> Floats:
        """Return a row for each of `contexts`, with every word's probability of coming next."""
        return softmax(self.activations(self.joined(contexts)) @ self.outputs.T)
