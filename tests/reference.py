"""The training equations in plain NumPy and double precision, to hold the kernels to."""

import numpy as np

TILE = 6
MAX_BATCH = 32


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_loss(scores, labels):
    return np.sum(np.logaddexp(0, np.where(labels, -scores, scores)))


def gaussian(distance, sigma2):
    return np.exp(-np.square(distance) / (2 * sigma2)) if sigma2 else np.ones(np.shape(distance))


def with_noise(centre, noise):
    """Pairs of an output row and its label. Noise that equals the centre leaves an empty slot."""
    return [(centre, 1)] + [None if word == centre else (word, 0) for word in noise]


def pair_by_pair(syn0, syn1, windows, stream, settings):
    """Equations (3) to (10), in the paper's order. Each pair takes the next draws of `stream`."""
    loss, draws = 0, iter(stream)
    for centre, contexts, distances, alpha in windows:
        for context, weight in zip(contexts, gaussian(distances, settings.sigma2), strict=True):
            noise = [next(draws) for _ in range(settings.negative)]
            error_sum = np.zeros(syn0.shape[1])
            for rows, labels in tiles(with_noise(centre, noise)):
                scores = syn1[rows] @ syn0[context]
                loss += log_loss(scores, labels)
                errors = alpha * (labels - sigmoid(scores))
                error_sum += errors @ syn1[rows]
                output_weight = weight if settings.fuzzy_update == "both" else 1
                np.add.at(syn1, rows, output_weight * np.outer(errors, syn0[context]))
            syn0[context] += weight * error_sum
    return loss


def batched(syn0, syn1, windows, stream, settings):
    """A window is cut into batches of contexts, and a batch's targets into tiles.

    Batch b takes draws b, b + lag, b + 2 lag, ... of `stream`. Within a tile, everything is
    read before anything is written.
    """
    loss, batch, lag = 0, 0, min(2 * settings.window + 1, 32)
    for centre, all_contexts, distances, alpha in windows:
        for at in range(0, len(all_contexts), MAX_BATCH):
            contexts = all_contexts[at : at + MAX_BATCH]
            weights = gaussian(distances[at : at + MAX_BATCH], settings.sigma2)[:, np.newaxis]
            noise = stream[batch::lag][: settings.negative]
            batch += 1
            for rows, labels in tiles(with_noise(centre, noise)):
                x, o = syn0[contexts], syn1[rows]
                loss += log_loss(x @ o.T, labels)
                errors = alpha * (labels - sigmoid(x @ o.T))
                np.add.at(syn0, contexts, weights * errors @ o)
                output_weights = weights if settings.fuzzy_update == "both" else 1
                np.add.at(syn1, rows, (output_weights * errors).T @ x)
    return loss


def tiles(targets):
    for at in range(0, len(targets), TILE):
        filled = [target for target in targets[at : at + TILE] if target]
        yield np.array(filled, int).reshape(-1, 2).T
