"""Starting a positional model from `-init`: from another such model, or from any other vectors."""

import numpy as np

from fw2v.errors import SettingError
from fw2v.formats.positional import INPUT_SHARES, POSITIONS
from fw2v.settings.models import TrainSettings
from fw2v.sgd.targets import LogisticLoss
from fw2v.types import Floats, Longs
from fw2v.vectors.pretrained import Pretrained
from fw2v.weights import offset_weights
from fw2v.word2vec.parameters import Word2vecParameters
from fw2v.word2vec.row_rates import update_multipliers


def check_frozen(init: Pretrained, settings: TrainSettings) -> None:
    """Refuse `-freeze 1` where the vectors would change although their rows do not."""
    if settings.freeze and settings.add_context != (INPUT_SHARES in init.readout):
        raise SettingError("-freeze 1 keeps vectors as they are, so -add-context cannot change.")


def take_over_weights(
    parameters: Word2vecParameters,
    init: Pretrained,
    settings: TrainSettings,
    counts: Longs,
    totals: Longs,
) -> None:
    """Copy the weights of `init` to the offsets that both windows have, and hold back their rate.

    :param counts: Each word's tokens in this corpus.
    :param totals: Its tokens in all that the model has seen.
    """
    assert init.weights is not None
    positions = parameters.matrices[POSITIONS]
    earlier_window = len(init.weights) // 2
    radius = min(settings.window, earlier_window)
    offsets = np.arange(-radius, radius + 1)
    # Another window has another sum, by which the weights are divided.
    factor = offset_weights(settings).sum() / init.total_weight
    positions[settings.window + offsets] = init.weights[earlier_window + offsets] * factor

    # The weights serve all the text that the model has seen, so they learn as a word of it does.
    (multiplier,) = update_multipliers(
        counts.sum(keepdims=True), totals.sum(keepdims=True), settings.init_rate
    )
    parameters.scale_weight_rate(0 if settings.freeze else multiplier)


def take_over_as_outputs(
    parameters: Word2vecParameters, init: Pretrained, settings: TrainSettings, counts: Longs
) -> Floats:
    """Make another model's vectors the outputs, which are the result, and hold back their rates.

    :param counts: Each word's tokens in this corpus.
    :return: The outputs' rate multipliers for the warm-up, in which those vectors stay fixed.
    """
    inherited = len(init.words)
    init.copy_into(parameters.matrices)
    parameters.rescale_for_pretrained_outputs(inherited)
    rate = 0.0 if settings.freeze else settings.init_rate
    multipliers = np.ones(len(counts))
    multipliers[:inherited] = np.where(counts[:inherited] > 0, rate, 0.0)
    parameters.scale_output_rates(multipliers)

    assert isinstance(parameters.loss, LogisticLoss)
    in_warm_up = parameters.loss.multipliers.copy()
    in_warm_up[:inherited] = 0
    return in_warm_up
