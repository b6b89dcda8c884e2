"""The training equations in plain NumPy and double precision, to hold the kernels to.

Every function trains `rows`, a dict of the matrices by name, on `windows`: for each centre word
its context words, their distances and the learning rate. It returns the total loss.
"""

import itertools

import numpy as np

TILE = 6
MAX_BATCH = 32
MOST_RATE_OF_COPIES = 0.1
CAUTION = 3


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def numerical_gradient(loss, matrix):
    gradient = np.zeros_like(matrix)
    for index in np.ndindex(matrix.shape):
        for step in (1e-5, -1e-5):
            matrix[index] += step
            gradient[index] += loss() / (2 * step)
            matrix[index] -= step
    return gradient


def gaussian(distance, sigma2):
    return np.exp(-np.square(distance) / (2 * sigma2)) if sigma2 else np.ones(np.shape(distance))


def row_rates(counts, settings):
    """The multipliers of the input rows' learning rates, and those of the output rows'."""
    if not settings.alpha_count:
        return np.ones((2, len(counts)))
    epochs = max(settings.iter, settings.positional * 1e6 / counts.sum())
    uses = np.maximum(counts * epochs, 1)
    power, cap = (0.5, 10) if settings.positional else (0.4, 4)
    return [np.clip((k * settings.alpha_count / uses) ** power, 0.1, cap) for k in (1, 4)]


def predictions(window, settings):
    """For each: the words that make its input, their shares of it and of its step, and the
    weight of its part in the targets' step."""
    _, contexts, distances, _ = window
    weights = gaussian(distances, settings.sigma2)
    if settings.cbow:
        return [(contexts, weights / weights.sum(), weights, 1)]
    both = settings.fuzzy_update == "both"
    return [([c], [1], [g], g if both else 1) for c, g in zip(contexts, weights, strict=True)]


def inputs_of(rows, batch):
    return np.array([shares @ rows["inputs"][words] for words, shares, _, _ in batch])


def step_inputs(rows, batch, steps):
    for (words, _, weights, _), step in zip(batch, steps, strict=True):
        own = rows["rates"][0][words] if "rates" in rows else 1
        np.add.at(rows["inputs"], words, np.outer(weights * own, step))


def tiles(centre, noise, paths):
    """Lists of (matrix, row, label). Noise that equals the centre leaves an empty slot."""
    targets = [("tree", node, 1 - side) for node, side in paths.get(centre, [])]
    if len(noise):
        targets += [("outputs", centre, 1)]
        targets += [None if word == centre else ("outputs", word, 0) for word in noise]
    return [list(filter(None, targets[at : at + TILE])) for at in range(0, len(targets), TILE)]


def batches(wanted, alpha, limit, max_batch_rate):
    """Cut a window's predictions before their rates, or those of one word's, add up to too much."""
    batch = []
    for prediction in wanted:
        copies = 1 + sum(other[0] == prediction[0] for other in batch)
        full = len(batch) == limit or (len(batch) + 1) * alpha > max_batch_rate
        if batch and (full or (copies > 1 and copies * alpha > MOST_RATE_OF_COPIES)):
            yield batch
            batch = []
        batch.append(prediction)
    yield batch


def logistic(rows, windows, settings, stream, paths, many_words):
    """Negative sampling and the tree: equations (3) to (10).

    A window is cut into batches, and a batch's targets into tiles. Within a tile, all errors are
    found first. In a summed step the targets then move one by one, and the inputs last, along each
    target as it was just before its own step. With the tree, few words or a high sum of rates, the
    inputs take turns instead, unless they are composed and of many words. Pair by pair and in CBOW,
    a batch is one prediction, and its input takes its step only after the last tile. With shared
    negatives and many words, batch b takes draws b, b + lag, b + 2 lag, ... of `stream`; otherwise
    the next ones.
    """
    loss, numbers, shared = 0, itertools.count(), settings.share_negatives
    limit, max_batch_rate = MAX_BATCH if shared else 1, 1 if many_words else 0.25
    max_summed_rate = 0.5 if many_words and not settings.hs else 0
    if many_words and settings.maxn and not settings.cbow:
        max_batch_rate = max_summed_rate = 0.5
    lagging = (1, min(2 * settings.window + 1, 32))
    stride, lag = lagging if shared and many_words else (settings.negative, 1)
    for window in windows:
        centre, alpha = window[0], window[3]
        for batch in batches(predictions(window, settings), alpha, limit, max_batch_rate):
            start = next(numbers) * stride
            x, output_weights = inputs_of(rows, batch), np.array([[p[3]] for p in batch])
            sequential = len(batch) > 1 and len(batch) * alpha > max_summed_rate
            for tile in filter(None, tiles(centre, stream[start::lag][: settings.negative], paths)):
                if shared and not settings.cbow:
                    x = inputs_of(rows, batch)
                o = np.array([rows[name][row] for name, row, _ in tile])
                labels, scores = np.array([label for _, _, label in tile]), x @ o.T
                loss += np.logaddexp(0, np.where(labels, -scores, scores)).sum()
                sure = settings.hs & (np.where(labels, scores, -scores) > 6)
                errors = np.where(sure, 0, alpha * (labels - sigmoid(scores)))
                if sequential:
                    changes = np.zeros_like(o)
                    for prediction, error, weight in zip(
                        batch, errors, output_weights, strict=True
                    ):
                        own = inputs_of(rows, [prediction])
                        step_inputs(rows, [prediction], [error @ (o + changes)])
                        changes += np.outer(weight * error, own)
                else:
                    changes = (output_weights * errors).T @ x
                for k, (name, row, _) in enumerate(tile):
                    o[k] = rows[name][row]
                    rows[name][row] += changes[k]
                if not sequential:
                    step_inputs(rows, batch, errors @ o)
    return loss


def band_batches(text, centres, rate, settings):
    """A band's predictions, as in `predictions` but with a weight for each of its centres."""
    words, firsts, lasts = text
    span = np.arange(firsts[centres].min(), lasts[centres].max() + 1)
    distances = abs(span[:, np.newaxis] - centres)
    inside = (firsts[centres] <= span[:, np.newaxis]) & (span[:, np.newaxis] <= lasts[centres])
    pairs = inside & (distances > 0)
    weights = pairs * gaussian(distances, settings.sigma2)
    if settings.cbow:
        each = zip(weights.T, np.eye(len(centres)), strict=True)
        yield [(words[span], own / own.sum(), own, lane, lane, lane) for own, lane in each]
        return
    batch, given = [], weights if settings.fuzzy_update == "both" else pairs
    for k in np.flatnonzero(pairs.any(axis=1)):
        word = words[span[k]]
        copies = sum(other[3].sum() for other in batch if other[0] == [word])
        overshoots = (copies + pairs[k].sum()) * rate > MOST_RATE_OF_COPIES * len(centres)
        if len(batch) == MAX_BATCH or (copies and overshoots):
            yield batch
            batch = []
        batch.append(([word], [1], [1], pairs[k], given[k], weights[k]))
    yield batch


def window_groups(rows, text, rates, settings, stream):
    """Negative sampling, two windows at a time. `text` is the words and their windows' ends.

    An input meets each centre with the weight of that pair, and each draw with the sum of those.
    The draws fill the tiles, and count for `negative` together. They take turns at being skipped
    for one centre or the other. The step is the summed one of `decisions`.
    """
    loss, numbers, lag = 0, itertools.count(), min(settings.window + 1, 32)
    draws = -(-(settings.negative + 1 + settings.cbow) // TILE) * TILE - 2
    for centres in np.split(np.arange(len(rates)), range(2, len(rates), 2)):
        right, rate = text[0][centres], rates[centres[0]]
        for batch in band_batches(text, centres, rate, settings):
            noise = stream[next(numbers) :: lag][:draws]
            worth = (noise != np.resize(right, draws)) * settings.negative / draws
            by_target = np.hstack([np.eye(len(centres)), np.tile(worth, (len(centres), 1))])
            pairs, given, taken = (np.array([p[k] for p in batch]) @ by_target for k in (3, 4, 5))
            targets, batch = np.append(right, noise), [(*p[:3], 1) for p in batch]
            labels, x = np.arange(len(targets)) < len(centres), inputs_of(rows, batch)
            for tile in np.split(np.arange(len(targets)), range(TILE, len(targets), TILE)):
                x = x if settings.cbow else inputs_of(rows, batch)
                o = rows["outputs"][targets[tile]]
                scores = x @ o.T - settings.score_shift
                losses = np.logaddexp(0, np.where(labels[tile], -scores, scores))
                loss += (pairs[:, tile] * losses).sum()
                errors = rate * (labels[tile] - sigmoid(scores))
                for k, change in enumerate((given[:, tile] * errors).T @ x):
                    o[k] = rows["outputs"][targets[tile[k]]]
                    own = rows["rates"][1][targets[tile[k]]] if "rates" in rows else 1
                    rows["outputs"][targets[tile[k]]] += own * change
                step_inputs(rows, batch, (taken[:, tile] * errors) @ o)
    return loss


def softmax_batches(windows, settings, max_batch_rate):
    """They run on from window to window, until one is cut or one word is predicted too often."""
    batch, limit = [], MAX_BATCH if settings.share_negatives else 1
    for window in windows:
        centre, alpha, wanted = window[0], window[3], predictions(window, settings)
        while wanted:
            taken = next(batches(wanted, alpha, limit - len(batch), max_batch_rate))
            batch, wanted = batch + [(p, centre, alpha) for p in taken], wanted[len(taken) :]
            repeats = sum(word == centre for _, word, _ in batch)
            if wanted or len(batch) == limit or repeats * alpha > 0.25:
                yield batch
                batch = []
    if batch:
        yield batch


def softmax(rows, windows, settings, words, many_words):
    """Equations (1) and (2) over `words`."""
    loss = 0
    for listed in softmax_batches(windows, settings, 1 if many_words else 0.25):
        batch, centres, alphas = zip(*listed, strict=True)
        x, o = inputs_of(rows, batch), rows["outputs"][words]
        chances = np.exp(x @ o.T)
        chances /= chances.sum(axis=1, keepdims=True)
        right = np.equal.outer(centres, words)
        loss -= np.log(chances[right]).sum()
        errors = np.array(alphas)[:, np.newaxis] * (right - chances)
        step_inputs(rows, batch, errors @ o)
        rows["outputs"][words] += (np.array([[p[3]] for p in batch]) * errors).T @ x
    return loss


def assert_binomial(observed, trials, chances):
    assert np.all(
        abs(observed - trials * chances) <= 4.5 * np.sqrt(trials * chances * (1 - chances))
    )


def ngrams(word, minn, maxn):
    marked = f"<{word}>"
    found = (
        marked[at : at + n]
        for at in range(len(marked))
        for n in range(minn, maxn + 1)
        if at + n <= len(marked)
    )
    return [ngram for ngram in found if ngram not in ("<", ">")]


def composed_segment(table, parts, train, pairs, rate):
    """One stretch with subwords. Word w is the mean of the rows `parts[w]` of `table`.

    `train` changes the composed vectors, and `pairs` counts each word's, in order of spelling.
    Each row of a word then gets its change, less what the words before it already did to it.
    """
    before = np.array([table[rows].mean(axis=0) for rows in parts])
    after = before.copy()
    loss = train(after)
    for word, count in pairs.items():
        change, rows = after[word] - before[word], parts[word]
        if change.any():
            moved = (table[rows].mean(axis=0) - before[word]) @ change / (change @ change)
            done = np.clip(min(1, CAUTION * rate * count) * moved, 0, 1)
            repeats = np.square(np.unique(rows, return_counts=True)[1]).sum() / len(rows)
            np.add.at(table, rows, change * (1 - done) / repeats)
    return loss


def fasttext_hash(ngram):
    """FNV-1a, over bytes that count as signed."""
    value = 2166136261
    for byte in ngram.encode():
        value = (value ^ (byte - 256 * (byte > 127))) * 16777619 % 2**32
    return value


def positional(rows, lines, rates, settings, stream, key):
    """CBOW with learned weights, on `lines` of words. `rates` has one for each word in turn.

    A chunk of 64 centres finds all its hidden vectors first. Its centres are then dealt into groups
    of eight, each of which meets its own words and then its noise, tile by tile. Group b takes the
    draws b s, b s + (s + 1), ... of `stream`, where s is half their number. The weights move next,
    in one chunk of four, and the inputs last, less far if they recur.
    """
    words = np.concatenate(lines)
    line_of = np.repeat(np.arange(len(lines)), list(map(len, lines)))
    window = settings.window
    offsets = [offset for offset in range(-window, window + 1) if offset]
    total_weight = gaussian(np.array(offsets), settings.sigma2).sum()
    draws = -(-np.clip(3 * settings.negative, 12, 96) // TILE) * TILE
    inputs, outputs, weights = rows["inputs"], rows["outputs"], rows["positions"]
    input_rates, output_rates = rows["rates"]
    numbers = itertools.count()
    loss = 0

    def decide(hidden, targets, labels, worth, rate):
        """Move the `targets`, and return the steps of `hidden` and the loss."""
        scores = hidden @ outputs[targets].T - settings.score_shift
        errors = rate * worth * (labels - sigmoid(scores))
        steps = np.zeros_like(hidden)
        for target, error in zip(targets, errors.T, strict=True):
            steps += np.outer(error, outputs[target])
            outputs[target] += output_rates[target] * error @ hidden
        return steps, (worth * np.logaddexp(0, np.where(labels, -scores, scores))).sum()

    for number, start in enumerate(range(0, len(words), 64)):
        centres = np.arange(start, min(start + 64, len(words)))
        pairs = [
            (centre - start, window + offset, centre + offset)
            for centre in centres
            for offset in offsets
            if 0 <= centre + offset < len(words) and line_of[centre + offset] == line_of[centre]
        ]
        hidden = np.zeros((len(centres), settings.size))
        for centre, offset, context in pairs:
            hidden[centre] += weights[offset] * inputs[words[context]] / total_weight

        steps = np.zeros_like(hidden)
        groups = -(-len(centres) // 8)
        for group in range(groups):
            right = words[centres[group::groups]]
            noise = stream[next(numbers) * draws // 2 :: draws // 2 + 1][:draws]
            worth = (noise != np.resize(right, draws)) * settings.negative / draws
            own = np.eye(len(right))
            decisions = [(right, own, own)]
            decisions += [
                (noise[at : at + TILE], 0, worth[at : at + TILE]) for at in range(0, draws, TILE)
            ]
            for decision in decisions:
                step, its_loss = decide(hidden[group::groups], *decision, rates[start])
                steps[group::groups] += step
                loss += its_loss

        if (key + number) % 4 == 0:
            for centre, offset, context in pairs:
                weights[offset] += 4 * 2e-5 * settings.size * steps[centre] * inputs[words[context]]
        input_steps = np.zeros((len(words), settings.size))
        for centre, offset, context in pairs:
            input_steps[context] += input_rates[words[context]] * weights[offset] * steps[centre]
        in_chunk = {context for _, _, context in pairs} | set(centres)
        repeats = np.bincount(words[list(in_chunk)], minlength=len(inputs))
        damping = (3 / repeats.clip(min=3)) ** 2
        np.add.at(inputs, words, input_steps * damping[words, np.newaxis])
    return loss
