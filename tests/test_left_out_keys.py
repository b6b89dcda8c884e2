"""No file says anything of the keys that were left out or cut, or of the order of the corpus."""

import pickle
import random
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import fw2v as api
from fw2v.compat.models import KeyedVectors, Word2Vec

RELEASED = Path(__file__).parent / "released"
SMALL = "-size 4 -iter 1 -threads 1"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("command", ["train", "train -maxn 4", "glove", "nnlm"])
def test_the_files_do_not_depend_on_the_spelling_of_a_left_out_token(fw2v, command):
    def files_with(first_code):
        lines = [f"your code {code}, today\n" for code in range(first_code, first_code + 200)]
        Path("text").write_text("we sent you a code today\n" * 50 + "".join(lines))
        Path("run").unlink(missing_ok=True)
        outputs = "-save-model model -checkpoint run"
        outcome = fw2v(f"{command} -train text -tokenize none {SMALL} {outputs}")
        assert "does not look tokenized" in outcome.err
        return members("model"), members("run")

    assert files_with(10_000) == files_with(77_000)


def test_the_report_in_a_pickle_quotes_no_left_out_token():
    lines = [["your", "code", f"secret{number},", "today"] for number in range(200)]
    model = api.train(lines, size=4, iter=1)
    assert "not_tokenized" in model.report["health"]["warnings"]
    assert b"secret" not in pickle.dumps(model)


def test_a_model_saved_through_gensim_s_api_does_not_depend_on_a_left_out_token():
    def saved_with(code):
        Word2Vec([["your", "code"]] * 9 + [["code", code]], vector_size=4, workers=1).save("model")
        stored = members("model")
        record = stored.pop("record.json")
        return stored, re.sub(rb'"total_train_time": [^,]*', b"", record)

    assert saved_with("10000") == saved_with("77000")


def test_an_earlier_model_loses_its_table_of_rare_tokens(fw2v):
    shutil.copy(RELEASED / "model-1-rare", "old")
    assert members("old")["rare.i64"]
    fw2v("convert old new.fw2v")
    assert "rare.i64" not in members("new.fw2v")


def test_an_earlier_update_that_let_items_in_by_that_table_is_resumed(fw2v):
    shutil.copy(RELEASED / "model-1-rare", "old")
    shutil.copy(RELEASED / "checkpoint-1-rare", "run")
    Path("day").write_text("a b c\n" * 10 + "a seldom\n" * 3)
    fw2v("train -train day -init old -save-model old -checkpoint run -resume 1 -threads 1")
    model = api.load("old")
    assert model.counts[model.row("seldom")] == 6 and "rare.i64" not in members("old")


@pytest.mark.parametrize("is_earlier", [False, True])
def test_an_item_that_is_sold_once_a_day_adds_up(fw2v, is_earlier):
    Path("day").write_text("a b c\n" * 10)
    fw2v(f"train -train day -lines baskets {SMALL} -save-model shop")
    if is_earlier:
        shutil.copy(RELEASED / "model-1-rare", "shop")
    for day in range(3):
        Path("day").write_text("a b\n" * (5 + day) + "a slow\n")
        fw2v("train -train day -init shop -save-model shop")
    model = api.load("shop")
    assert model.counts[model.row("slow")] == 3


def test_a_given_min_count_of_items_is_kept(fw2v):
    Path("day").write_text("a b c\n" * 10 + "a slow\n")
    fw2v(f"train -train day -lines baskets -min-count 5 {SMALL} -save-model shop")
    Path("day").write_text("a b\n" * 10 + "a slow\n")
    assert "slow" not in api.train("day", init="shop")


def test_a_cut_drops_names_features_and_digests(fw2v):
    Path("log").write_text("a b\n" * 9 + "a secretid\n")
    Path("items.csv").write_text("id,kind,name\nsecretid,aasecret,Secret\na,food,A\nb,toy,B\n")
    Path("later.csv").write_text("id,kind,name\na,drink,A\n")
    items = "-item-features kind -item-name name -items"
    fw2v(f"train -train log -lines baskets {SMALL} {items} items.csv -save-model shop")
    fw2v("train -train log -init shop -items later.csv -save-model later")
    fw2v("convert later cut.fw2v -restrict 3")
    whole, cut = api.load("later").record, api.load("cut.fw2v").record
    assert b"secret" not in Path("cut.fw2v").read_bytes().lower() and not cut.corpora
    assert [cut.catalog.features[row] for row in cut.catalog.rows] == ["kind\tdrink", "kind\ttoy"]
    rows = [whole.catalog.features.index(feature) for feature in cut.catalog.features]
    assert np.array_equal(cut.matrices["features"], whole.matrices["features"][rows])
    fw2v("train -train log -init cut.fw2v -save-model cut.fw2v")


@pytest.mark.parametrize(
    ("flags", "name"), [("", "model.fw2v"), ("-hash floret", "model.fw2v"), ("", "model.bin")]
)
def test_a_cut_drops_ngrams_and_phrases_and_keeps_the_vectors(fw2v, flags, name):
    Path("text").write_text("new york tea\n" * 9 + "tea quiz jump\n" * 5)
    Path("phrases").write_text("new york\nquiz jump\n")
    subwords = f"-maxn 4 -bucket 5000 {flags}"
    fw2v(f"train -train text -phrases phrases {SMALL} {subwords} -save-model model.fw2v")
    if name == "model.bin":
        fw2v("convert model.fw2v model.bin -output-format fasttext")
    fw2v(f"convert {name} cut.fw2v -restrict 3")
    whole, cut = api.load(name), api.load("cut.fw2v")
    assert cut.words[1:] == ["tea", "new_york"] and b"quiz" not in Path("cut.fw2v").read_bytes()
    assert np.array_equal(cut.matrix, whole.matrix[:3])
    before, after = (own.record.subwords.compose(whole.words[1:]) for own in (whole, cut))
    assert np.array_equal(after[:2], before[:2])
    assert before[2].any() and not after[2].any()
    assert np.array_equal(api.load(name, limit=3)["jumps"], whole["jumps"])
    if not flags:
        api.load(name, limit=3).save("cut.bin", output_format="fasttext")
        assert np.array_equal(api.load("cut.bin").record.subwords.compose(whole.words[1:]), after)


def test_a_cut_drops_the_notes_on_cut_keys(fw2v):
    vectors = KeyedVectors(2)
    vectors.add_vectors([7, "b", 9], np.eye(3, 2))
    for key, owner in {7: "shown", "b": "shown", 9: "secret"}.items():
        vectors.set_vecattr(key, "owner", owner)
    vectors.save("whole")
    fw2v("convert whole cut.fw2v -restrict 2")
    cut = KeyedVectors.load("cut.fw2v")
    assert cut.index_to_key == [7, "b"] and cut.get_vecattr(7, "owner") == "shown"
    assert b"secret" not in Path("cut.fw2v").read_bytes()


@pytest.mark.parametrize("command", ["train", "train -lines sessions", "glove", "nnlm"])
def test_no_order_of_the_corpus_or_of_its_items_is_kept(fw2v, command):
    def stored_after_shuffling(seed):
        lines = [f"w{number} v{number}\n" for number in range(30)] * 5
        items = [f"w{number // 2},kind{number}\n" for number in range(80)]
        random.Random(seed).shuffle(lines)
        random.Random(seed).shuffle(items)
        Path("text").write_text("".join(lines))
        Path("items.csv").write_text("".join(["id,kind\n", *items]))
        more = "-items items.csv -item-features kind" if "sessions" in command else ""
        fw2v(f"{command} -train text {SMALL} {more} -save-model model -save-vocab vocabulary")
        fw2v("word2phrase -train text -min-count 1 -threshold 1 -save-phrases phrases")
        model = api.load("model")
        catalog = model.record.catalog
        features = catalog and (catalog.features, catalog.rows.tolist())
        lists = Path("vocabulary").read_text(), Path("phrases").read_text()
        return model.words, model.record.corpora, features, lists

    assert stored_after_shuffling(1) == stored_after_shuffling(2)
