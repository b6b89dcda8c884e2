"""What cross-validation chooses, reports and suspects, and how rare labels fare."""

import csv
import random
from pathlib import Path

import numpy as np
import pytest
from corpora import labelled_lines
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import fw2v as api
from fw2v.classifier import trainer
from fw2v.classifier.calibration import Calibration, HeldOut, fit_calibration
from fw2v.classifier.cross_validation import Estimate
from fw2v.classifier.folds import folds
from fw2v.classifier.records import HASHES


def trained(lines, **flags):
    Path("train").write_text("".join(lines))
    return api.supervised("train", threads=1, **flags)


def outcome(classifier, lines):
    """The share of first labels that are right, and their mean probability."""
    best = [ranking[0] for ranking in classifier.classify(lines)]
    right = [f"__label__{x} " in line for (x, _), line in zip(best, lines, strict=True)]
    return np.mean(right), np.mean([p for _, p in best])


def estimated(classifier):
    return classifier.report["health"]["cross_validation"]


@given(st.integers(1, 12), st.lists(st.integers(0, HASHES - 1)))
def test_every_key_is_in_one_fold(count, keys):
    keys = np.array([0, HASHES - 1, *keys], np.int32)
    assert (sum(fold.holds(keys) for fold in folds(count, 1 / count)) == 1).all()


def test_the_figures_are_scikit_learn_s():
    generator = np.random.default_rng(0)
    true = generator.integers(0, 4, 300)
    targets = np.eye(5, dtype="f4")[true]
    scores = targets + generator.normal(size=(300, 5)).astype("f4")
    figures = Estimate(HeldOut(scores, targets), 5, Calibration(True, 1, 0, 1)).figures()
    assert figures["accuracy"] == np.mean(scores.argmax(axis=1) == true)
    assert figures["macro_f1"] == pytest.approx(f1_score(true, scores.argmax(1), average="macro"))
    tags = Estimate(HeldOut(scores, targets), 5, Calibration(False, 1, 0.5, 1)).figures()
    assert tags["macro_f1"] == pytest.approx(f1_score(targets, scores > 0.5, average="macro"))


@pytest.mark.parametrize("factor", [0.1, 2.0])
def test_calibration_finds_the_factor_that_made_the_labels(factor):
    generator = np.random.default_rng(0)
    scores = generator.normal(0, 2 / factor, (5000, 4)).astype("f4")
    drawn = (factor * scores + generator.gumbel(size=scores.shape)).argmax(axis=1)
    found = fit_calibration(HeldOut(scores, np.eye(4, dtype="f4")[drawn]), "softmax", shift=0)
    assert found.factor == pytest.approx(factor, rel=0.07)
    tags = factor * scores - 1 + generator.logistic(size=scores.shape) > 0
    found = fit_calibration(HeldOut(scores, tags.astype("f4")), "ova", shift=0)
    assert (found.factor, found.shift) == pytest.approx((factor, 1), rel=0.12)


def test_calibration_finds_the_share_of_labels_that_were_given_at_random():
    generator = np.random.default_rng(0)
    scores = generator.normal(0, 6, (5000, 10)).astype("f4")
    drawn = (scores + generator.gumbel(size=scores.shape)).argmax(axis=1)
    drawn[:600] = generator.integers(0, 10, 600)
    found = fit_calibration(HeldOut(scores, np.eye(10, dtype="f4")[drawn]), "softmax", shift=0)
    assert found.ceiling == 0.88 and found.factor == pytest.approx(1, rel=0.15)
    assert found.probabilities(scores).sum(axis=1) == pytest.approx(1)


def test_hundreds_of_hopeless_tags_do_not_spoil_the_probability_of_the_first():
    generator = np.random.default_rng(0)
    scores = generator.normal(0, 0.3, (2000, 600)).astype("f4")
    scores[:, :20] = generator.normal(2, 2, (2000, 20))
    tags = 0.5 * scores - 3 + generator.logistic(size=scores.shape) > 0
    tags[:, 20:] = False
    found = fit_calibration(HeldOut(scores, tags.astype("f4")), "ova", shift=5)
    assert found.factor == pytest.approx(0.5, rel=0.35)


@pytest.mark.parametrize("gap_factor", [0, 0.6])
def test_calibration_finds_what_a_tag_loses_by_its_gap_to_the_first(gap_factor):
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, (8000, 25)).astype("f4")
    gaps = scores.max(axis=1, keepdims=True) - scores
    tags = random.logistic(size=scores.shape) < 0.8 * scores - 1 - gap_factor * gaps
    found = fit_calibration(HeldOut(scores, tags.astype("f4")), "ova", shift=0)
    numbers = found.factor, found.shift, found.gap_factor
    assert numbers == pytest.approx((0.8, 1, gap_factor), abs=0.1)


def test_a_classifier_gives_the_probabilities_of_its_calibration():
    tags = [["x", "y"], ["y"], ["z"]]
    classifier = api.supervised(texts=["a b", "b c", "c"] * 5, labels=tags * 5)
    classifier.parts.outputs[:] = np.eye(3)
    calibration = Calibration(is_softmax=False, factor=0.3, shift=1, ceiling=0.9, gap_factor=0.2)
    calibration.apply(classifier.parts)
    answers = classifier.answers(b"a c\0", top=3)
    wanted = calibration.probabilities(answers.hidden[:, :3])[0]
    assert answers.probabilities[0] == pytest.approx(wanted[answers.labels[0]], abs=1e-5)


def test_a_test_without_errors_leaves_a_doubtful_text_in_doubt():
    targets = np.eye(2, dtype="f4")[np.arange(100) % 2]
    scores = targets * np.linspace(4, 9, 100, dtype="f4")[:, None]
    found = fit_calibration(HeldOut(scores, targets), "softmax", shift=0)
    assert found.probabilities(np.array([[0.3, 0]], "f4")).max() < 0.65


def test_a_hundred_examples_get_honest_probabilities_and_an_honest_accuracy():
    tests = labelled_lines(1000, own=0.15, seed=99)
    found = []
    for seed in range(5):
        classifier = trained(labelled_lines(100, own=0.15, seed=seed), maxn=0)
        found.append([*outcome(classifier, tests), estimated(classifier)["accuracy"]])
        assert estimated(classifier)["examples"] == 100
    right, stated, promised = np.mean(found, axis=0)
    assert right < 0.8 and abs(stated - right) < 0.06 and abs(promised - right) < 0.06


@pytest.mark.parametrize(("payees", "usual", "rows"), [(300, 1, 900), (15, 0.6, 2000)])
def test_texts_that_recur_get_the_probabilities_of_new_rows(payees, usual, rows):
    generator = random.Random(0)

    def line():
        payee = generator.randrange(payees)
        label = payee % 4 if generator.random() < usual else generator.randrange(4)
        return f"__label__{label} shop{payee}\n"

    classifier = trained([line() for _ in range(rows)], maxn=0)
    right, stated = outcome(classifier, [line() for _ in range(2000)])
    assert abs(stated - right) < 0.06 and abs(estimated(classifier)["accuracy"] - right) < 0.06


@pytest.mark.parametrize(("words", "copied"), [(4, 400), (12, 300)])
def test_copies_of_examples_do_not_raise_the_estimate(words, copied):
    lines = labelled_lines(400, own=0.1, words=words, seed=2)
    classifier = trained(lines + 2 * lines[:copied])
    right, stated = outcome(classifier, labelled_lines(2000, own=0.1, words=words, seed=1))
    assert estimated(classifier)["accuracy"] < right + 0.08 and stated < right + 0.08


def test_the_model_of_a_fold_reads_only_a_sample_of_very_many_examples(monkeypatch):
    lines = sorted(labelled_lines(3000, labels=30, own=0.3))
    whole = trained(lines, maxn=0)
    monkeypatch.setattr(trainer, "_MOST_EXAMPLES_OF_FOLD", 600)
    sampled = trained(lines, maxn=0)
    assert 0.5 < estimated(sampled)["accuracy"] < estimated(whole)["accuracy"] - 0.03
    assert np.array_equal(sampled.parts.word_rows, whole.parts.word_rows)


def test_character_ngrams_are_chosen_where_they_help():
    generator = random.Random(0)
    stems = ["".join(generator.choices("abcdefgh", k=5)) for _ in range(400)]
    endings = [f"__label__{n % 2} {stem}{'xy'[n % 2]}z\n" for n, stem in enumerate(stems)]
    assert trained(endings).report["chosen"]["maxn"] == 4
    # Here only the whole of a word tells its label, and its many parts mislead.
    words = ["".join(generator.choices("ab", k=14)) for _ in range(60)]
    lines = [f"__label__{n % 6} {words[n % 60]} w{n}\n" for n in range(400)]
    assert trained(lines).report["chosen"]["maxn"] == 0


def test_a_text_that_repeats_a_word_leaves_the_word_its_weight():
    weights = []
    for copies in 1, 5000:
        classifier = trained([*labelled_lines(), f"__label__L0{' t0w1' * copies}\n"], maxn=0)
        weights.append(classifier.parts.squares[classifier.words.index("t0w1")] ** 0.5)
    assert weights[1] > 0.8 * weights[0]


def paired_lines(counts, seed):
    """Each label is told by two words, which other labels have too."""
    pairs = [(a, (a + 1 + a % 5) % 36) for a in range(36)]
    generator = random.Random(seed)
    lines = []
    for label, count in enumerate(counts):
        for _ in range(count):
            words = [f"t{x}" for x in pairs[label]] + [
                f"w{generator.randrange(60)}" for _ in "abcde"
            ]
            generator.shuffle(words)
            lines.append(f"__label__{label} {' '.join(words)}\n")
    return lines


def test_rare_labels_are_learned_in_few_epochs_and_in_many():
    lines, tests = paired_lines([60, 5] * 18, seed=0), paired_lines([0, 30] * 18, seed=1)
    recalls = [outcome(trained(lines, maxn=0, **flags), tests)[0] for flags in ({}, {"iter": 60})]
    assert min(recalls) > 0.65


@pytest.mark.parametrize("negative", ["no", []])
def test_balance_finds_a_label_that_its_share_would_hide(negative):
    generator = random.Random(0)

    def text(is_positive):
        words = [f"w{generator.randrange(20)}" for _ in range(7)]
        return " ".join([*words, "hint" if generator.random() < (0.2, 0.8)[is_positive] else "z"])

    are_positive = [n % 20 == 0 for n in range(4000)]
    examples = {
        "texts": [text(x) for x in are_positive],
        "labels": [["yes"] if x else negative for x in are_positive],
    }

    def called(classifier, is_positive):
        found = classifier.classify([text(is_positive) for _ in range(500)], threshold=0.5)
        return np.mean([ranking[0][0] == "yes" if ranking else False for ranking in found])

    plain, balanced = (api.supervised(**examples, word_ngrams=1, balance=x) for x in (0, 1))
    assert called(plain, True) < 0.1 and called(balanced, True) > 0.65 > 0.3 > called(
        balanced, False
    )


@pytest.mark.parametrize(("name", "delimiter"), [("found.csv", ","), ("found.tsv", "\t")])
def test_suspects_are_the_planted_mistakes_by_their_rows(fw2v, name, delimiter):
    lines = labelled_lines(500, own=0.8)
    lines[3], lines[7], lines[11] = "\n", "no label here\n", "__label__L1\n"
    planted = {}
    for at in range(20, 500, 40):
        true, text = lines[at].removeprefix("__label__").strip().split(" ", 1)
        planted[at + 1] = f"L{(int(true[1]) + 1) % 3}", true, f'=1+1, "{text}"'
        lines[at] = f"__label__{planted[at + 1][0]} {planted[at + 1][2]}\n"
    Path("train").write_text("".join(lines))
    line = "supervised -train train -threads 1 -save-model"
    assert "In cross-validation on 497 examples" in fw2v(f"{line} model -suspects {name}").err
    with open(name, newline="") as stream:
        rows = list(csv.DictReader(stream, delimiter=delimiter))
    assert list(rows[0]) == ["row", "label", "predicted", "probability", "text"]
    found = {int(x["row"]): (x["label"], x["predicted"], x["text"]) for x in rows}
    assert sum(found.get(row) == (a, b, f"'{text}") for row, (a, b, text) in planted.items()) > 10
    probabilities = [float(row["probability"]) for row in rows]
    assert len(rows) < 16 and probabilities == sorted(probabilities, reverse=True)
    fw2v(f"{line} plain")
    assert api.load("plain").classify(lines, top=0) == api.load("model").classify(lines, top=0)
