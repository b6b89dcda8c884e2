"""Sets of labels that cannot be meant, and those that only look so."""

from pathlib import Path

import numpy as np
import pytest

import fw2v as api

TRAIN = "supervised -train train -save-model model -iter 1"


def write(between, after, most):
    random = np.random.default_rng(0)
    with open("train", "w") as lines:
        for _ in range(300):
            labels = random.permutation(["food", "music", "rain"])[: random.integers(most) + 1]
            words = [f"w{n}" for n in random.integers(60, size=6)]
            print(f"__label__{between.join(labels)}{after}{' '.join(words).title()}", file=lines)


@pytest.mark.parametrize(
    ("between", "after", "most", "example"),
    [
        ("", ",", 1, r"'\w+,W\d+'"),
        ("", ';"', 1, r"""'\w+;"W\d+'"""),
        ("", ":", 1, r"'\w+:W\d+'"),
        (", __label__", " ", 2, r"'\w+,'"),
        ("__label__", " ", 2, r"'\w+__label__\w+'"),
        (",__label__", " ", 2, r"'\w+,__label__\w+'"),
        (",", " ", 2, r"'\w+,\w+'"),
        ("|", " ", 3, r"'\w+\|\w+"),
    ],
)
def test_labels_with_something_stuck_to_them_are_shown(between, after, most, example):
    write(between, after, most)
    with pytest.raises(api.Fw2vError, match=example):
        api.supervised("train")


@pytest.mark.parametrize(
    "labels",
    [
        [f"{coarse}:fine{n}" for coarse in "abc" for n in range(20)],
        [f"{aspect}:{word}" for aspect in "ab" for word in ("good", "bad", "so", "so-so")] * 9,
        ["Health, Fitness", "Health", "Arts, Crafts", "Food, Drink"],
        ["Health", "Health, Diet", "Health, Sleep", "Health, Fitness"],
        ["1,000", "2,000", "3,000", "1"],
        [f"intent{n}" for n in range(150)],
    ],
)
def test_labels_that_only_look_so_are_learned(labels):
    texts = [f"good bad so so-so w{n}" for n in range(len(labels))]
    assert set(api.supervised(texts=texts, labels=labels, iter=1).labels) == set(labels)


def test_lists_are_known_even_if_most_tags_never_stand_alone():
    labels = ["a", "a, b", "a, c", "b, c, a", "a, d"]
    with pytest.raises(api.Fw2vError, match="3 labels are lists"):
        api.supervised(texts=list("vwxyz"), labels=labels)


def test_a_short_prefix_may_be_part_of_a_label():
    Path("train").write_text("#c# a\n#c#-8 b\n#c c\n")
    assert len(api.supervised("train", label="#").labels) == 3


def test_a_label_for_each_row_is_refused_unless_it_is_asked_for(fw2v):
    Path("train").write_text("id,text\n" + "".join(f"{n},w{n % 9} a\n" for n in range(250)))
    line = f"{TRAIN} -field text -label-field id"
    assert "250 labels have only one example, such as '0'" in fw2v(line, status=1).err
    assert not Path("model").exists()
    fw2v(f"{line} -min-count-label 1")
