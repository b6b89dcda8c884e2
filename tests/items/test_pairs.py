"""The stored pairs and repeats, against plain counting, and what they may not give away."""

import math
import random
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from corpora import spooled
from hypothesis import given
from hypothesis import strategies as st

import fw2v as api
from fw2v.compat.models import Word2Vec
from fw2v.formats.items import REPEAT_BINS
from fw2v.items import occurrences, pair_counting
from fw2v.items.fitting import fit_items
from fw2v.items.prediction import Contexts
from fw2v.items.recommender import CountingRecommender

WORDS = 9
LINES = st.lists(st.lists(st.integers(0, WORDS - 1), min_size=1, max_size=20), min_size=1)
QUICKLY = {"size": 4, "iter": 1, "threads": 1}


def fitted(kind, lines, earlier=None, threads=1):
    with spooled(lines) as spool:
        counts = spool.counts(WORDS)
        return fit_items(kind, spool, counts, earlier, threads), counts


def as_dict(pairs, words=None):
    words = words or range(len(pairs.starts) - 1)
    items = np.repeat(np.arange(len(words)), np.diff(pairs.starts))
    entries = zip(items, pairs.partners, pairs.weights, strict=True)
    return {(words[item], words[partner]): weight for item, partner, weight in entries}


def stored_pairs(model):
    return as_dict(model.record.items.pairs, model.words)


def counted(kind, lines, known=()):
    weights, found_in = Counter(known), defaultdict(set)
    for number, line in enumerate(lines):
        line = sorted(set(line)) if kind == "baskets" else line
        for at, item in enumerate(line):
            for other_at, partner in enumerate(line):
                steps = abs(other_at - at)
                if partner == item or (kind == "sessions" and steps > 15):
                    continue
                in_session = steps**-0.7 * (1 if other_at > at else 0.6)
                weight = in_session if kind == "sessions" else (len(line) - 1) ** -0.5
                weights[item, partner] += round(1024 * weight)
                found_in[item, partner].add(number)
    return {pair: w for pair, w in weights.items() if len(found_in[pair]) > 1 or pair in known}


@pytest.mark.parametrize("kind", ["baskets", "sessions"])
@given(lines=LINES, later=LINES)
def test_pairs_are_those_of_two_lines_and_an_update_adds_to_them(kind, lines, later):
    items, _ = fitted(kind, lines)
    assert as_dict(items.pairs) == counted(kind, lines)
    updated, _ = fitted(kind, later, earlier=items)
    assert as_dict(updated.pairs) == counted(kind, later, known=counted(kind, lines))


def random_lines(count, seed=0):
    rng = random.Random(seed)
    return [rng.choices(range(WORDS), range(1, 10), k=rng.randint(1, 6)) for _ in range(count)]


def test_each_item_keeps_its_strongest_partners_on_any_threads(monkeypatch):
    monkeypatch.setattr(pair_counting, "MOST_PARTNERS", 3)
    monkeypatch.setattr(pair_counting, "_ITEMS_AT_ONCE", 2)
    lines = random_lines(300)
    items, counts = fitted("baskets", lines, threads=2)
    weights = counted("baskets", lines)

    def strength(pair):
        return weights[pair] / (counts[pair[0]] ** 0.75 * counts[pair[1]] ** 0.45 + 10)

    by_item = [[pair for pair in weights if pair[0] == item] for item in range(WORDS)]
    strongest = [pair for own in by_item for pair in sorted(own, key=strength)[-3:]]
    assert as_dict(items.pairs) == {pair: weights[pair] for pair in strongest}


def test_long_baskets_are_sampled_without_bias(monkeypatch):
    monkeypatch.setattr(pair_counting, "_LARGEST_UNSAMPLED", 2)
    rng = random.Random(0)
    lines = [rng.sample(range(WORDS), rng.randint(2, 8)) for _ in range(500)]
    sampled = as_dict(fitted("baskets", lines)[0].pairs)
    exact = counted("baskets", lines)
    assert sampled != exact and sum(sampled.values()) == pytest.approx(sum(exact.values()), 0.1)


def test_a_large_corpus_is_counted_in_parts_of_whole_lines(monkeypatch):
    monkeypatch.setattr(occurrences, "_PART_IDS", 8)
    items, _ = fitted("sessions", [[1, 2]] * 10 + [[3] * 20])
    assert as_dict(items.pairs)[1, 2] == 10 * 1024
    assert items.repeats.observed.sum() == 7 + 7 + 3  # The long line is cut in three.


@given(lines=LINES)
def test_repeats_are_counted_by_times_and_steps(lines):
    items, counts = fitted("sessions", lines)
    expected = np.zeros((3, len(REPEAT_BINS.times), len(REPEAT_BINS.steps)))
    for line in lines:
        for at, following in enumerate(line):
            for item, times in Counter(line[:at]).items():
                steps = 1 + line[:at][::-1].index(item)
                row = sum(least <= times for least in REPEAT_BINS.times) - 1
                column = sum(least <= steps for least in REPEAT_BINS.steps) - 1
                expected[:, row, column] += 1, item == following, counts[item] / counts.sum()
    assert np.allclose(items.repeats, expected.reshape(3, -1))


@pytest.mark.parametrize("kind", ["baskets", "sessions"])
@given(contexts=st.lists(st.lists(st.integers(0, WORDS + 1), max_size=7), min_size=1, max_size=5))
def test_the_kernel_gives_the_probabilities_of_numpy_and_they_add_up_to_1(kind, contexts):
    predictor = CountingRecommender(*fitted(kind, random_lines(40)), largest_pair_share=0.6)
    rows = np.array([row for context in contexts for row in context], np.int64)
    starts = np.cumsum([0, *map(len, contexts)])
    batch = Contexts(rows, np.empty((len(rows), 0), np.float32), starts)
    by_numpy, by_kernel = (predictor.scores(batch, compiled) for compiled in (False, True))
    chances = np.exp(by_numpy.known - by_numpy.normalizers[:, None])
    assert np.allclose(np.exp(by_kernel.known - by_kernel.normalizers[:, None]), chances, atol=1e-6)
    new = by_numpy.new
    of_new = np.exp(new.scores - by_numpy.normalizers[new.owners])
    assert np.allclose(chances.sum(axis=1) + np.bincount(new.owners, of_new, len(contexts)), 1)


def test_a_basket_s_probability_is_the_mixture_that_the_manual_gives():
    lines = random_lines(200)
    items, counts = fitted("baskets", lines)
    weights = counted("baskets", lines)
    sums = np.zeros(WORDS)
    for (item, partner), weight in weights.items():
        if item in (2, 7) and partner not in (2, 7):
            divisor = counts[item] ** 0.75 * counts[partner] ** 0.45 + 10
            sums[partner] += weight / 1024 / divisor / 2
    share = 0.5 * sums.sum() / (sums.sum() + 0.2)
    popularity = counts * (sums > 0)
    expected = share * sums**1.5 / (sums**1.5).sum() + (1 - share) * popularity / popularity.sum()
    context = Contexts.single([2, 7, 2], np.empty((3, 0), np.float32))
    scores = CountingRecommender(items, counts, largest_pair_share=0.5).scores(context)
    assert np.allclose(np.exp(scores.known[0] - scores.normalizers[0]), expected, atol=1e-6)


SHOP = [["bread", "milk", "tea"]] * 9 + [["milk", "kayak", "paddle"]] * 2


@pytest.mark.parametrize("kind", ["baskets", "sessions"])
def test_no_pair_is_stored_that_only_one_customer_had(kind):
    private = ["milk", "test", "vitamins", "test", "vitamins", "kayak", "bread"]
    api.train([*SHOP, private], lines=kind, save_model="shop", checkpoint="run", **QUICKLY)
    api.train([private, ["tea", "milk"]], init="shop", save_model="later", threads=1)
    shared = {(a, b) for line in SHOP for a in line for b in line if a != b}
    for name in "shop", "run", "later":
        assert stored_pairs(api.load(name)).keys() == shared


def test_a_cut_takes_its_items_from_every_list(fw2v):
    whole = api.train(SHOP, lines="baskets", save_model="shop", **QUICKLY)
    fw2v("convert shop cut.fw2v -restrict 5")
    cut = api.load("cut.fw2v")
    assert "kayak" in cut and "paddle" not in cut
    kept = {pair: weight for pair, weight in stored_pairs(whole).items() if "paddle" not in pair}
    assert stored_pairs(cut) == kept
    assert math.isclose(sum(dict(cut.predict("kayak")).values()), 1, rel_tol=1e-5)


def test_a_corpus_is_counted_once_and_a_frozen_model_counts_nothing():
    before = stored_pairs(api.train(SHOP, lines="baskets", save_model="shop", **QUICKLY))
    assert stored_pairs(api.train(SHOP, init="shop", threads=1)) == before
    frozen = api.train([["tea", "milk", "new"]] * 5, init="shop", freeze=True, threads=1)
    assert stored_pairs(frozen) == before


def test_gensim_s_api_never_moves_a_pair_to_other_keys():
    before = stored_pairs(api.train(SHOP, lines="baskets", save_model="shop", **QUICKLY))
    model = Word2Vec.load("shop")
    model.build_vocab([["new"] * 9], update=True)
    model.save("grown")
    assert stored_pairs(api.load("grown")) == before
    model.wv.sort_by_descending_frequency()
    model.save("sorted")
    assert stored_pairs(api.load("sorted")).items() <= before.items()


def test_a_model_of_version_1_is_updated_as_one():
    old = Path(__file__).parents[1] / "released" / "model-1-sessions"
    updated = api.train([["t1w0", "t1w1", "t1w0"]] * 9, init=str(old), threads=1)
    before = api.load(old).record.items
    assert updated.record.items.pairs is None and updated.usual_discount == 0
    assert updated.record.items.repeats.observed[1] == before.repeats.observed[1] + 9
    assert "new" not in dict(updated.predict("t1w0", "new", "new", skip_unknown=True, top=0))
