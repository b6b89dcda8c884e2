"""The folder for model2vec, read by that library."""

import functools
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from data.sample_data import datapath
from hypothesis import given, settings
from hypothesis import strategies as st

import fw2v as api
from fw2v.tokens.exported_tokenizer import tokenizer_record
from fw2v.tokens.reader import TextReader
from fw2v.tokens.text_rules import TextRules, WordList

model2vec = pytest.importorskip("model2vec")
tokenizers = pytest.importorskip("tokenizers")

PIECES = [
    *"aBé7İΣσ中ᾳ \t\n\xa0.,'’´_·-\"<>&;*\u0301\u200b\u200c\xad",
    *(" a ", " b ", " c ", " of ", "א", "<br />", "<unk>", "<A href='x'>", "&amp;", "&#39;"),
    *("I", "ı", "__label__", " __label__a "),
]


@functools.cache
def both(tokenize, lowercase, version, is_turkish=False):
    with tempfile.TemporaryDirectory() as folder:
        lists = {"stopwords": "of\n", "phrases": "a b\nb c\nc a\n# pass 2\na_b c\nb a\n"}
        for name, text in lists.items():
            Path(folder, name).write_text(text)
        read = {name: WordList.read(str(Path(folder, name))) for name in lists}
    rules = TextRules(
        tokenize=tokenize, lowercase=lowercase, version=version, is_turkish=is_turkish, **read
    )
    theirs = tokenizers.Tokenizer.from_str(json.dumps(tokenizer_record(rules, ["[UNK]"])))
    return TextReader(rules), theirs


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join),
    st.sampled_from(
        [("words", True, 2), ("words", False, 1), ("none", False, 2), ("words", True, 3, True)]
    ),
)
def test_the_tokenizer_gives_the_model_s_tokens(text, rules):
    ours, theirs = both(*rules)
    split = theirs.pre_tokenizer.pre_tokenize_str(theirs.normalizer.normalize_str(text))
    assert [token for token, _ in split] == ours.tokens(text)


@pytest.mark.parametrize("source", ["model", "vectors.txt"])
def test_real_text_gets_the_vectors_of_embed(fw2v, source):
    corpus = datapath("lee_background.cor")
    Path("stop").write_text("the\nof\n")
    reading = f"-train {corpus} -lowercase 1 -stopwords stop"
    fw2v(f"word2phrase {reading} -threshold 30 -save-phrases phrases")
    fw2v(f"word2phrase {reading} -threshold 30 -phrases phrases -save-phrases phrases")
    fw2v(f"train {reading} -phrases phrases -size 8 -iter 1 -save-model model -output vectors.txt")
    fw2v(f"convert {source} static -output-format model2vec")
    texts = Path(corpus).read_text("utf-8").splitlines()
    texts += ["", "zzz qqq", "Prime Minister John Howard", " ".join(texts[:20])]
    ours = api.load(source)
    assert sum(word.count("_") > 1 for word in ours.words) > 5
    theirs = model2vec.StaticModel.from_pretrained("static").encode(texts, max_length=None)
    assert np.allclose(theirs, ours.embed(texts), atol=1e-5)


def test_what_cannot_be_carried_over_is_said(fw2v, corpus):
    fw2v("train -train corpus.txt -size 4 -iter 1 -maxn 4 -save-model model")
    assert "no n-grams" in fw2v("convert model static -output-format model2vec").err
    assert "several files" in fw2v("convert model - -output-format model2vec", status=2).err
