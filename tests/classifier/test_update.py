"""The features and the gradient step, held to plain statements of them."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from corpora import labelled_lines
from fasttext_reference import fnv, ngram_buckets, word_ngram_buckets
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import huber

import fw2v as api
from fw2v.classifier import records, update
from fw2v.classifier.features import TokenTable
from fw2v.classifier.folds import NO_FOLD
from fw2v.compute.memory import aligned_zeros, padded_width
from fw2v.tokens.folding import words_within
from fw2v.types import LINE_END

TABLE = TokenTable(np.array([0, 1, 2, 5], "i4"), np.array([0, 2, 4]), np.zeros(2, "i4"))
ROWS, WEIGHTS = [0, 1, 2, 5, 4], np.array([1, 2, 0.5, 1, 3, 1.5])
OFFSETS, LABEL_WEIGHTS = np.array([0.2, -0.1, 0, 0.4]), np.array([1, 0.5, 1, 2.5, 1])
RECORD = np.array(
    [7, records.FIRST_LABEL - 1, 0, 1, records.FIRST_LABEL - 3, 2 + 4, LINE_END], "i4"
)


def plain_loss(vectors, outputs, is_softmax):
    hidden = WEIGHTS[ROWS] @ vectors[ROWS] / np.linalg.norm(WEIGHTS[ROWS])
    targets = np.array([0, 1, 0, 1])
    scores = outputs @ hidden + OFFSETS - 0.7 * targets
    if is_softmax:
        return np.log(np.exp(scores).sum()) - targets @ scores / 2
    scores = outputs @ hidden / 0.7 + 0.3
    return 0.7 * huber(2, np.where(targets, 1 - scores - OFFSETS, scores).clip(min=0)).sum()


def numerical_gradient(function, matrix):
    steps = np.eye(matrix.size).reshape(-1, *matrix.shape) * 1e-5
    return (
        np.reshape([function(matrix + x) - function(matrix - x) for x in steps], matrix.shape)
        / 2e-5
    )


@pytest.mark.lanes
@pytest.mark.parametrize(("size", "output_rate"), [(3, 0.5), (16, 0.5), (4, 0.0), (16, 0.0)])
@pytest.mark.parametrize("is_softmax", [True, False])
def test_the_step_is_adagrad_on_the_numerical_gradient(size, output_rate, is_softmax):
    random = np.random.default_rng(0)
    vectors, labels = random.normal(0, 0.5, (6, size)), random.normal(0, 0.5, (4, size))
    labels = labels if output_rate else np.eye(4, size)
    vectors[-1] = 0  # the row of unknown features
    inputs, outputs = aligned_zeros(6, size + 2), aligned_zeros(4, size + 2)
    inputs[:, : size + 2] = np.column_stack([WEIGHTS[:, None] * vectors, WEIGHTS**2, np.ones(6)])
    outputs[:, :size], width = labels, padded_width(size + 2)
    loss = is_softmax, 0.7, 0.3 * (not is_softmax), OFFSETS, LABEL_WEIGHTS, output_rate, True
    model = update.Parameters(inputs, outputs, np.ones((4, 1), "f4"), size, width, *loss)
    space = update.UpdateBuffers(
        aligned_zeros(2, width), np.empty(4), np.empty(4), np.empty(9, "i4"), np.zeros(6, "i4")
    )
    found, texts = update.train_records(model, TABLE, RECORD, 0.2, NO_FOLD, space)

    assert (found, texts) == (pytest.approx(plain_loss(vectors, labels, is_softmax), rel=1e-5), 1)
    of_inputs = numerical_gradient(lambda x: plain_loss(x, labels, is_softmax), vectors)
    of_outputs = numerical_gradient(lambda x: plain_loss(vectors, x, is_softmax), labels)
    of_inputs[-1] = 0
    # The mean weight of the record's two labels is 1.5.
    for after, before, gradient, rate in (
        (inputs[:, :size] / WEIGHTS[:, None], vectors, 1.5 * of_inputs, 0.2),
        (outputs[:, :size], labels, 1.5 * of_outputs, 0.2 * output_rate),
    ):
        step = rate * gradient / np.sqrt(1 + (gradient**2).sum(axis=1, keepdims=True))
        assert np.allclose(after, before - step, atol=1e-4) and abs(step).max() >= rate / 20


@pytest.mark.parametrize(("repeats", "counted"), [(1, 1), (2, 2), (3, 2), (7, 3), (8, 4), (100, 7)])
def test_training_counts_a_repeated_feature_by_the_logarithm(repeats, counted):
    def trained(count, damps_repeats):
        inputs = aligned_zeros(6, 4 + 2)
        inputs[:, 4:6] = 1
        width = padded_width(4 + 2)
        loss = True, 0.7, 0.0, OFFSETS, LABEL_WEIGHTS, 0.0, damps_repeats
        model = update.Parameters(
            inputs, aligned_zeros(4, 6), np.ones((4, 1), "f4"), 4, width, *loss
        )
        space = update.UpdateBuffers(
            aligned_zeros(2, width),
            np.empty(4),
            np.empty(4),
            np.empty(300, "i4"),
            np.zeros(6, "i4"),
        )
        record = [7, records.FIRST_LABEL, 1, *[0] * count, LINE_END]
        update.train_records(model, TABLE, np.array(record * 2, "i4"), 0.2, NO_FOLD, space)
        return inputs

    assert np.array_equal(trained(repeats, True), trained(counted, False))
    assert not np.array_equal(trained(repeats, True), trained(counted + 1, False))


def plain_words(token):
    lowered = token.replace("İ", "i").lower().replace("ς", "σ")
    words = re.findall(r"[猫𠀀]|(?:(?![猫𠀀])[^\W_]|\u0301)+", lowered)
    return [] if words == [token] else words


@given(st.lists(st.text("aZ7-'_.ÉßİΣȺд猫𠀀か🙂\u0301", min_size=1, max_size=6)))
def test_the_words_within_a_token_are_its_runs_of_letters(tokens):
    words, counts = words_within("".join(f"{token}\n" for token in tokens).encode())
    assert words.decode().split() == [word for token in tokens for word in plain_words(token)]
    assert counts.tolist() == [len(plain_words(token)) for token in tokens]


def test_a_trained_model_scores_the_weighted_sum_of_a_text_s_features():
    texts = ["Good, good film!", "Bad film", "good-bad 猫猫", "Good, so"] * 3
    flags = {"minn": 2, "maxn": 3, "word_ngrams": 3, "bucket": 500}
    classifier = api.supervised(texts=texts, labels=list("abca") * 3, **flags)
    parts, rows = classifier.parts, {word: row for row, word in enumerate(classifier.words)}
    rows |= {bucket: len(classifier) + row for row, bucket in enumerate(parts.buckets.tolist())}
    tokens = ["Good,", "GOOD", "new", "film!", "猫犬", "</s>"]
    features = ["Good,", "good", "good", "new", "film!", "film", "猫", "犬", "</s>"]
    hashed = {x: 500 + fnv(x) % parts.rare_buckets for x in [*features, "GOOD", "猫犬"]}
    features = [x if x in rows else hashed[x] for x in features]
    # A token that has words within it counts only if it finds a row, which chance may give it.
    features += [hashed[x] for x in ("GOOD", "猫犬") if hashed[x] in rows]
    assert "film!" not in rows and features[4] in rows
    features += [bucket for token in tokens for bucket in ngram_buckets(token, 2, 3, 500)]
    used = [rows.get(x, -1) for x in [*features, *word_ngram_buckets(tokens, 3, 500)]]
    matrix = np.vstack([parts.word_rows, parts.ngram_rows, np.zeros(3)])
    odds = np.exp(parts.outputs @ matrix[used].sum(axis=0) / np.sqrt(parts.squares[used].sum()))
    parts.link[1] = 0.7  # the ceiling
    expected = 0.1 + 0.7 * odds / odds.sum()
    (found,) = classifier.classify([tokens[:-1]], top=0)
    assert dict(found) == pytest.approx(dict(zip(parts.labels, expected, strict=True)), abs=1e-5)


def test_records_are_mixed_across_buffers_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(records, "_BUFFER", 600)
    given = [np.array([n] * (1 + n % 5) + [LINE_END], "i4") for n in range(2000)]
    runs = records.shuffled_runs(given, sum(map(len, given)), seed=1)
    with records.Blocks(runs, 300) as blocks:
        firsts = [block[records.record_edges(block)[:-1]] for block in blocks]
        assert Counter(np.concatenate(list(blocks))) == Counter(np.concatenate(given))
    assert sorted(np.concatenate(firsts)) == list(range(2000))
    assert all(0.25 < np.mean(block < 1000) < 0.75 for block in firsts)


def test_the_file_follows_the_rows_in_use():
    sizes = []
    for copies, bucket in (1, 10**6), (8, 10**9):
        Path("train").write_text("".join(labelled_lines()) * copies)
        api.supervised("train", bucket=bucket, save_model="model")
        sizes.append(Path("model").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0] < 60_000
