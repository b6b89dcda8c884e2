"""Every way in gives a text the same tokens, across labels, case, phrases and stop words.

Each is held to `tokens_of`, which states the rules with none of the package's code.
"""

import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fw2v as package

TEXTS = [
    "__label__city The New York café, of course!",
    "Old York's TEA: good tea of new york __label__drink",
    "__label__city __label__old-town New tea isn't old in New of York",
    "__label__drink the tea, of The course",
]
COPIES = 40
STOPWORDS = ["the", "of"]
PHRASE = ["New", "York"]
SMALL = "-size 6 -iter 1 -min-count 1 -threads 1"


class Rules(NamedTuple):
    tokenize: str
    lowercase: bool
    has_lists: bool

    @property
    def flags(self):
        lists = "-stopwords stop -phrases phrases" if self.has_lists else ""
        return f"{self.splitting} {lists}"

    @property
    def splitting(self):
        return f"-tokenize {self.tokenize} -lowercase {int(self.lowercase)}"


def is_label(token):
    return token.startswith("__label__")


def tokens_of(text, rules):
    text = " ".join(token for token in text.split() if not is_label(token))
    phrase = " ".join(PHRASE)
    if rules.lowercase:
        text = text.lower()
        phrase = phrase.lower()
    tokens = re.findall(r"\w+(?:'\w+)?", text) if rules.tokenize == "words" else text.split()
    if not rules.has_lists:
        return tokens
    kept = " ".join(token for token in tokens if token not in STOPWORDS)
    return f" {kept} ".replace(f" {phrase} ", f" {phrase.replace(' ', '_')} ").split()


def write_lines(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


def counts_in(model):
    counts = zip(model.words, model.counts.tolist(), strict=True)
    return {word: count for word, count in counts if count and word != "</s>"}


def expected_counts(tokens, copies=COPIES):
    return Counter(token for line in tokens * copies for token in line)


@pytest.fixture(
    params=[
        Rules("words", lowercase=True, has_lists=True),
        Rules("words", lowercase=False, has_lists=False),
        Rules("none", lowercase=True, has_lists=False),
        Rules("none", lowercase=False, has_lists=True),
    ],
    ids=lambda rules: "-".join(map(str, rules)),
)
def rules(request):
    return request.param


@pytest.fixture
def tokens(rules):
    """The tokens of each text. The files hold the texts as they are, and as those tokens."""
    tokens = [tokens_of(text, rules) for text in TEXTS]
    write_lines("stop", STOPWORDS)
    write_lines("phrases", [" ".join(PHRASE)])
    write_lines("texts", TEXTS)
    write_lines("raw", TEXTS * COPIES)
    write_lines("split", map(" ".join, tokens * COPIES))
    labels = [list(filter(is_label, text.split())) for text in TEXTS]
    examples = [" ".join(of_text + words) for of_text, words in zip(labels, tokens, strict=True)]
    write_lines("split-examples", examples * COPIES)
    return tokens


@pytest.fixture
def model(fw2v, rules, tokens):
    """The file `model`, trained on the raw texts, and opened."""
    fw2v(f"train -train raw {rules.flags} {SMALL} -sample 0 -save-model model")
    return package.load("model")


def test_train(model, tokens):
    assert counts_in(model) == expected_counts(tokens)


def test_train_in_python(rules, tokens):
    lists = {"stopwords": "stop", "phrases": "phrases"} if rules.has_lists else {}
    model = package.train(
        texts=TEXTS * COPIES,
        tokenize=rules.tokenize,
        lowercase=rules.lowercase,
        size=2,
        iter=1,
        **lists,
    )
    assert counts_in(model) == expected_counts(tokens)


def test_tokenize(fw2v, rules, tokens):
    lines = fw2v(f"tokenize -train texts {rules.flags}").out.splitlines()
    assert [line.split() for line in lines] == tokens


def test_word2phrase(fw2v, rules, tokens):
    fw2v(f"word2phrase -train texts {rules.flags} -threshold 1e9 -output copy")
    lines = [line.split() for line in Path("copy").read_text("utf-8").splitlines()]
    assert [[token for token in line if not is_label(token)] for line in lines] == tokens
    labels = [list(filter(is_label, text.split())) for text in TEXTS]
    assert [list(filter(is_label, line)) for line in lines] == labels


def test_word2phrase_joins_no_label(fw2v, rules, tokens):
    fw2v(f"word2phrase -train raw {rules.flags} -threshold 0 -save-phrases found -output copy")
    assert "label" not in Path("found").read_text("utf-8")
    labels = set(filter(is_label, " ".join(TEXTS).split()))
    assert {
        token for token in Path("copy").read_text("utf-8").split() if "label" in token
    } == labels


@pytest.mark.parametrize("command", ["train -sample 0", "nnlm -hidden 4"])
def test_valid(fw2v, rules, tokens, command):
    of_raw = fw2v(f"{command} {SMALL} -train raw -valid raw {rules.flags}").out
    of_tokens = fw2v(f"{command} {SMALL} -train split -valid split -tokenize none").out
    assert of_raw == of_tokens
    assert "of which 0 are" in of_raw


@pytest.mark.parametrize("command", ["train -sample 0", "glove", "nnlm -hidden 4"])
def test_init(fw2v, rules, tokens, command):
    fw2v(f"{command} -train raw {rules.flags} {SMALL} -save-model model")
    Path("twice").write_bytes(Path("raw").read_bytes() * 2)  # No corpus is counted a second time.
    fw2v("train -train twice -init model -size 6 -iter 1 -save-model updated")
    assert counts_in(package.load("updated")) == expected_counts(tokens, 3 * COPIES)


def test_embed(fw2v, model, tokens):
    means = [model.matrix[list(map(model.words.index, line))].mean(axis=0) for line in tokens]
    fw2v("embed model -input texts -output texts.npy")
    assert np.allclose(np.load("texts.npy"), means, atol=1e-6)
    assert np.allclose(model.embed(TEXTS), means, atol=1e-6)


@pytest.mark.parametrize("command", ["train -sample 0", "nnlm -hidden 4"])
def test_predict(fw2v, rules, tokens, command):
    fw2v(f"{command} {SMALL} -train raw {rules.flags} -save-model of-raw")
    fw2v(f"{command} {SMALL} -train split -tokenize none -save-model of-tokens")
    for text, line in zip(TEXTS, tokens, strict=True):
        assert fw2v("predict of-raw", text).out == fw2v("predict of-tokens", *line).out
        assert package.load("of-raw").predict(text) == package.load("of-tokens").predict(*line)


def test_a_query_loses_its_byte_order_marks_as_a_corpus_does(model, tokens):
    for text, line in zip(TEXTS, tokens, strict=True):
        with_marks = " ".join(f"\N{BYTE ORDER MARK}{token}" for token in text.split())
        assert model.reader.tokens(with_marks) == line


def test_predict_input(fw2v, model, tokens):
    fw2v(f"train {SMALL} -sample 0 -train split -tokenize none -save-model of-tokens")
    of_tokens = fw2v("predict of-tokens -input split").out
    assert fw2v("predict model -input raw").out == of_tokens


def test_supervised(fw2v, rules, model, tokens):
    """A classifier has lists only through -init. Its twin gets the tokens, and bare vectors."""
    model.save("vectors.bin")
    common = "supervised -size 6 -threads 1"
    fw2v(f"{common} -train raw -init model {rules.splitting} -save-model of-raw")
    fw2v(f"{common} -train split-examples -init vectors.bin -tokenize none -save-model of-tokens")
    of_raw = package.load("of-raw")
    of_tokens = package.load("of-tokens")
    assert counts_in(of_raw) == expected_counts(tokens)
    # The two sum their rows in different orders, so they agree only to within rounding.
    wanted = [pytest.approx(dict(pairs), abs=1e-5) for pairs in of_tokens.classify(tokens, top=0)]
    assert list(map(dict, of_raw.classify(TEXTS, top=0))) == wanted
    lines = fw2v("predict of-raw -input texts -top 0 -format jsonl").out.splitlines()
    answers = map(json.loads, lines)
    assert [dict(zip(a["labels"], a["probabilities"], strict=True)) for a in answers] == wanted
    assert np.allclose(of_raw.embed(TEXTS), of_tokens.embed(tokens), atol=1e-4)
    assert fw2v("test of-raw -input raw").out == fw2v("test of-tokens -input split-examples").out


def test_a_classifier_splits_text_as_the_model_whose_lists_it_has(fw2v, rules, model, tokens):
    fw2v("supervised -train raw -init model -threads 1 -save-model classifier")
    reader = package.load("classifier").reader
    as_given = Rules("none", lowercase=False, has_lists=False)
    wanted = tokens if rules.has_lists else [tokens_of(text, as_given) for text in TEXTS]
    assert list(map(reader.tokens, TEXTS)) == wanted


def test_a_classifier_s_own_prefix_marks_the_labels_that_embed_leaves_out(fw2v):
    write_lines("examples", ["#sport goal sport", "#money bank money", "#money bank"] * COPIES)
    fw2v("supervised -train examples -label # -tokenize words -save-model classifier")
    labelled, plain = package.load("classifier").embed(["#sport bank", "bank"])
    assert plain.any()
    assert np.array_equal(labelled, plain)


def test_no_chunk_ends_inside_a_label(fw2v, monkeypatch):
    write_lines("raw", ["__label__old-town/east tea"] * COPIES)
    for chunk_bytes in range(5, 30):
        monkeypatch.setattr("fw2v.sources.source.CHUNK_BYTES", chunk_bytes)
        assert set(fw2v("tokenize -train raw -tokenize words").out.split()) == {"tea"}
