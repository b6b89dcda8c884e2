"""Turning settings and word counts into the arrays that the kernels train."""

import math

import numpy as np

from fw2v.arrays import Longs
from fw2v.errors import SettingError
from fw2v.kernels import Model
from fw2v.memory import aligned_zeros, check_room, padded_width
from fw2v.sampling import fill_uniform, noise_table, random_key
from fw2v.settings import TrainSettings
from fw2v.targets import Noise
from fw2v.update import MAX_BATCH, TILE
from fw2v.weights import distance_weights

_SMALLEST_WEIGHT = 1e-12  # anything less changes no vector, and soon slows the CPU as a denormal


def build_model(counts: Longs, settings: TrainSettings) -> Model:
    rows, size = len(counts), settings.size
    weights = distance_weights(settings.window, settings.sigma2).astype(np.float32)
    weights[weights < _SMALLEST_WEIGHT] = 0
    if not weights[1]:
        raise SettingError(f"-sigma2 {settings.sigma2:g} gives every pair a weight of 0. Raise it.")
    check_room(rows, size, matrices=2)
    inputs, outputs = aligned_zeros(rows, size), aligned_zeros(rows, size)
    fill_uniform(inputs, size, 0.5 / size, random_key(settings.seed, "start"))
    table = noise_table(counts, settings.ns_exponent)
    shared = settings.share_negatives
    return Model(
        inputs,
        outputs,
        padded_width(size),
        Noise.shared(table, settings.negative, settings.window)
        if shared
        else Noise.fresh(table, settings.negative),
        weights,
        weights if settings.fuzzy_update == "both" else np.ones_like(weights),
        MAX_BATCH if shared else 1,
        frozen=0,
    )


def untrained_loss(settings: TrainSettings) -> float:
    """The loss of one prediction when every output row is zero."""
    return (1 + settings.negative) * math.log(2)


def work_per_token(settings: TrainSettings, longest_line: int) -> int:
    """A bound, in columns of dot products."""
    work = min(2 * settings.window, longest_line) * (settings.negative + TILE)
    return work * max(settings.size, 64) * (1 if settings.share_negatives else 4)
