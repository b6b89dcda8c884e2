"""What a classifier's files give away of text that only one example had."""

import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from corpora import labelled_lines
from fasttext_reference import fnv, ngram_buckets, word_ngram_buckets

import fw2v as api

RELEASED = Path(__file__).parents[1] / "released"
TRAIN = "supervised -train train -threads 1 -bucket 50000"
SECRETS = "zorvath", "Quellimar,", "quellimar", "4000123412349876", "thistlewick", "brindlemoor"
WITH_SECRETS = [
    "__label__L0 anyw1 zorvath Quellimar, anyw2 4000123412349876 anyw3\n",
    "__label__L1 thistlewick anyw1 thistlewick thistlewick\n",
    "__label__L2 anyw4 brindlemoor\n",
    "__label__L2 anyw4 brindlemoor\n",
    "__label__L1 anyw4  brindlemoor\n",
    "__label__L2 shared anyw1\n",
    "__label__L2 Shared! anyw2\n",
]


def write_examples():
    Path("train").write_text("".join(labelled_lines(200) + WITH_SECRETS))


def probabilities(classifier, texts):
    return np.array([[p for _, p in sorted(found)] for found in classifier.classify(texts, top=0)])


@pytest.mark.parametrize("flags", ["", "-maxn 4 -word-ngrams 3", "-min-count 2 -max-vocab 40"])
def test_no_file_spells_a_word_of_one_text_however_often_it_is_repeated(fw2v, flags):
    write_examples()
    fw2v(f"{TRAIN} {flags} -save-model model -checkpoint run -report report")
    for name in "model.bin", "model.ftz", "model.vec":
        fw2v(f"convert model {name}")
    content = pickle.dumps(api.load("model"))
    for name in "model", "model.bin", "model.ftz", "model.vec", "run", "report":
        content += Path(name).read_bytes()
    assert [word for word in SECRETS if word.encode() in content] == []
    assert "shared" in api.load("model").words


def test_a_finished_checkpoint_without_words_still_knows_its_corpus(fw2v):
    write_examples()
    for _ in range(2):
        fw2v(f"{TRAIN} -save-model model -checkpoint run")
    Path("train").write_text("".join(labelled_lines(200)))
    assert "another corpus" in fw2v(f"{TRAIN} -save-model model -checkpoint run", status=1).err


def test_a_rare_word_still_counts_and_one_other_string_in_32_finds_a_row():
    words = [f"word{n}" for n in range(1000)]
    labels = [n % 2 for n in range(1000)]
    api.supervised(texts=words, labels=labels, maxn=0, save_model="model")
    classifier = api.load("model")
    assert classifier.words == ["</s>"]
    found = [int(ranking[0][0]) for ranking in classifier.classify(words)]
    assert np.mean(np.equal(found, labels)) > 0.98
    has_row = probabilities(classifier, [f"other{n}" for n in range(10_000)])[:, 0] != 0.5
    assert has_row.mean() == pytest.approx(1 / 32, rel=0.25)


def test_a_few_rare_words_never_share_a_bucket():
    for count in range(2, 40, 3):
        words = [f"w{count}x{n}" for n in range(count)]
        parts = api.supervised(texts=words, labels=words, maxn=0, iter=1, threads=1).parts
        assert len({fnv(word) % parts.rare_buckets for word in words}) == count


def test_no_bucket_is_of_a_pair_with_a_rare_token_or_of_the_pieces_of_a_rare_word():
    write_examples()
    bucket = 10**9
    parts = api.supervised("train", minn=3, maxn=4, word_ngrams=3, bucket=bucket).parts
    stored = set(parts.buckets.tolist())
    for line in WITH_SECRETS[:3]:
        tokens = [*line.split()[1:], "</s>"]
        for at in range(len(tokens)):
            for length in 2, 3:
                run = tokens[at : at + length]
                if len(run) == length:
                    *_, whole_run = word_ngram_buckets(run, length, bucket)
                    assert (whole_run in stored) == set(run).isdisjoint(SECRETS)
    for word in SECRETS:
        assert stored.isdisjoint(ngram_buckets(word, 4, 4, bucket))
    assert stored.issuperset(ngram_buckets("anyw1", 3, 4, bucket))


def test_with_few_examples_a_word_of_one_text_keeps_its_pieces_but_a_code_does_not():
    texts = ["refunding 4000123412349876", "delivery ann@example"]
    classifier = api.supervised(texts=texts, labels=["bill", "post"], bucket=10**9)
    assert [found[0][0] for found in classifier.classify(["deliver", "refunds"])] == [
        "post",
        "bill",
    ]
    for code in "4000123412349876", "ann@example":
        assert set(classifier.parts.buckets.tolist()).isdisjoint(ngram_buckets(code, 2, 4, 10**9))


def test_the_rows_of_a_checkpoint_follow_neither_the_corpus_nor_the_spellings(fw2v):
    Path("train").write_text("".join(f"__label__{n // 100} w{n:03d}\n" for n in range(200)))
    fw2v(f"{TRAIN} -maxn 0 -word-ngrams 1 -save-model model -checkpoint run")
    with zipfile.ZipFile("run") as archive:
        rows = np.frombuffer(archive.read("inputs.f32"), "<f4").reshape(-1, 4)
    labels = rows[1:201, :2].argmax(axis=1)
    assert labels.sum() == 100
    assert 70 < np.count_nonzero(np.diff(labels)) < 130


def test_the_order_of_the_examples_shows_in_no_file(fw2v):
    ties = [f"__label__M{n % 4} tie{n * 7 % 40} Tie{n % 20}! once{n}x\n" for n in range(80)]
    lines = labelled_lines(100) + ties
    stored = []
    for seed in 0, 1:
        Path("train").write_text("".join(np.random.default_rng(seed).permutation(lines)))
        fw2v(f"{TRAIN} -maxn 3 -save-model model")
        fw2v("convert model model.bin")
        fw2v("convert model model.vec")
        fw2v("convert model model.ftz")
        all_words = api.load("model").words
        kept = [word for word in api.load("model.ftz").words if word in all_words]
        assert kept == [word for word in all_words if word in kept]
        with zipfile.ZipFile("model") as archive:
            members = ["words.json", "counts.i64", "buckets.i64", "label_counts.i64", "squares.f32"]
            order = [archive.read(name) for name in members]
        order.append(api.load("model").labels)
        order.append(api.load("model.vec").words)
        order.append(Path("model.bin").read_bytes().partition(b"__label__")[0])
        stored.append(order)
    assert stored[0] == stored[1]


@pytest.mark.parametrize("name", ["saved.fw2v", "saved.bin", "pickle"])
def test_a_classifier_of_version_1_loses_its_rare_words_when_saved_but_no_answer(name):
    old = api.load(RELEASED / "classifier-1-rare")
    once_or_in_one_text = {"zorvath", "quellimar", "4000123412349876", "thistlewick"}
    assert once_or_in_one_text < set(old.words)
    if name == "pickle":
        new = pickle.loads(pickle.dumps(old))
    else:
        old.save(name)
        new = api.load(name)
    assert set(old.words) - set(new.words) == once_or_in_one_text
    by_count = zip((-new.record.counts).tolist(), new.words, strict=True)
    assert [word for _, word in sorted(by_count)] == new.words
    texts = [*WITH_SECRETS, *SECRETS, *(f"unseen{n}" for n in range(200))]
    assert np.allclose(probabilities(new, texts), probabilities(old, texts), atol=1e-6)


@pytest.mark.parametrize("name", ["classifier-1-rare", "classifier-2"])
def test_a_stored_classifier_with_rare_words_gives_the_answers_that_it_gave(name):
    answers = json.loads((RELEASED / f"{name}.json").read_text())
    found = probabilities(api.load(RELEASED / name), list(answers))
    assert np.allclose(found, list(answers.values()), atol=1e-5)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_checkpoint_resumes_to_a_model_that_lists_no_rare_word(fw2v, version):
    write_examples()
    shutil.copy(RELEASED / f"checkpoint-{version}-classifier", "run")
    outcome = fw2v(f"{TRAIN} -word-ngrams 1 -save-model model -checkpoint run -resume 1")
    assert "Resuming" in outcome.err
    assert b"zorvath" not in Path("model").read_bytes() + Path("run").read_bytes()
    fw2v(f"{TRAIN} -word-ngrams 1 -maxn 0 -iter 20 -alpha 0.75 -save-model unbroken")
    texts = [*SECRETS, *api.load("model").words]
    resumed, unbroken = (probabilities(api.load(name), texts) for name in ("model", "unbroken"))
    # The checkpoint's share of the training had other weights and margins.
    assert np.allclose(resumed, unbroken, atol=0.1) and np.ptp(resumed) > 0.9
