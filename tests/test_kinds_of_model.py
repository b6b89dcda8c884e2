"""Every kind of model, crossed with every command and method that takes one.

Each pair either works, or is refused with a message that names the kind.
"""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from corpora import labelled_lines, topic_questions, topic_text

import fw2v as package
from fw2v import cli

TEXT = "-train corpus.txt -size 4 -iter 1 -threads 1"
EXAMPLES = "-train examples.txt -size 4 -bucket 100 -threads 1"
# By kind: the command that makes its file, and what a refusal calls it.
KINDS = {
    "bare": (f"train {TEXT} -sample 0 -output bare", "bare word vectors"),
    "word2vec": (f"train {TEXT} -sample 0 -save-model word2vec", "word2vec model"),
    "subwords": (f"train {TEXT} -sample 0 -maxn 4 -save-model subwords", "word2vec model"),
    "tree": (f"train {TEXT} -sample 0 -hs 1 -negative 0 -save-model tree", "word2vec model"),
    "positional": (
        f"train {TEXT} -sample 0 -positional 1 -save-model positional",
        "word2vec model",
    ),
    "checkpoint": (f"train {TEXT} -sample 0 -checkpoint checkpoint", "word2vec model"),
    "sessions": (f"train {TEXT} -lines sessions -save-model sessions", "recommender"),
    "glove": (f"glove {TEXT} -save-model glove", "GloVe model"),
    "language": (f"nnlm {TEXT} -hidden 4 -save-model language", "language model"),
    "classifier": (f"supervised {EXAMPLES} -maxn 3 -save-model classifier", "classifier"),
}
PREDICTING = {
    "word2vec",
    "subwords",
    "positional",
    "checkpoint",
    "sessions",
    "language",
    "classifier",
}
QUERY = "t0w1", "t0w2"
# By command line: the kinds that it works for.
COMMANDS = {
    "info model": KINDS,
    "distance model t0w1": KINDS,
    "word-analogy model t0w1 t1w1 t0w2": KINDS,
    "neighbors model": KINDS,
    "embed model -input corpus.txt -output texts.npy": KINDS,
    "explore model": KINDS,
    "plot model -method pca -top 5 -output map.svg": KINDS,
    "eval-analogy model -questions questions.txt": KINDS,
    "compute-accuracy model -questions questions.txt": KINDS,
    "eval-similarity model -pairs pairs.txt": KINDS,
    "convert model copy.txt": KINDS,
    "convert model static -output-format model2vec": KINDS,
    "convert model copy.bin -output-format fasttext": KINDS,
    "convert model copy.fw2v -restrict 9": KINDS.keys() - {"language", "classifier"},
    "predict model t0w1 t0w2": PREDICTING,
    "predict model -input corpus.txt": PREDICTING,
    "test model -input examples.txt": {"classifier", "sessions"},
    f"train {TEXT} -init model": KINDS,
    "weights model": {"positional"},
    f"train {TEXT} -init model -positional 1 -lines text": KINDS,
    f"nnlm {TEXT} -hidden 4 -init model": KINDS,
    f"supervised {EXAMPLES} -init model -save-model new": KINDS.keys() - {"classifier"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder with a model of each kind, and the files that the commands read."""
    folder = tmp_path_factory.mktemp("kinds")
    (folder / "corpus.txt").write_text(topic_text(lines=200))
    (folder / "examples.txt").write_text("".join(labelled_lines(200)))
    (folder / "questions.txt").write_text(topic_questions())
    (folder / "pairs.txt").write_text("t0w0 t0w1 9\nt0w0 t1w1 2\nt1w0 t1w2 8\nt2w0 t1w2 1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line, _ in KINDS.values():
            assert cli.run(line.split()) == 0
    return folder


@pytest.fixture(params=KINDS)
def kind(request, folder):
    """The name of a kind, whose file is now `model`."""
    for text in folder.glob("*.txt"):
        shutil.copy(text, ".")
    shutil.copy(folder / request.param, "model")
    return request.param


def name_of(kind):
    return KINDS[kind][1]


def answers(model, kind):
    """What a model says of the query, by prediction if it can predict."""
    return dict(
        model.predict(*QUERY, top=3) if kind in PREDICTING else model.nearest(*QUERY, top=3)
    )


def assert_same_model(copy, kind):
    original = package.load("model")
    assert type(copy) is type(original)
    assert copy.words == original.words
    assert answers(copy, kind) == pytest.approx(answers(original, kind), abs=1e-4)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_works_or_names_the_kind(fw2v, kind, line):
    before = set(Path().iterdir())
    if kind in COMMANDS[line]:
        assert fw2v(line).out or set(Path().iterdir()) > before
    else:
        outcome = fw2v(line, status=(1, 2))
        assert name_of(kind) in outcome.err
        assert set(Path().iterdir()) == before


def test_the_method_predicts_what_the_command_does(fw2v, kind):
    model = package.load("model")
    if kind not in PREDICTING:
        with pytest.raises(package.Fw2vError, match=name_of(kind)):
            model.predict(*QUERY)
        with pytest.raises(package.Fw2vError, match=name_of(kind)):
            model.answer_batches(request=None)
        return
    printed = fw2v("predict model", *QUERY).out.splitlines()
    assert [f"{word}\t{probability:.6f}" for word, probability in model.predict(*QUERY)] == printed


def test_convert_keeps_the_kind(fw2v, kind):
    fw2v("convert model copy.fw2v")
    assert_same_model(package.load("copy.fw2v"), kind)


def test_save_keeps_the_kind(kind):
    package.load("model").save("copy.fw2v")
    assert_same_model(package.load("copy.fw2v"), kind)


def test_a_pickle_keeps_the_kind(kind):
    assert_same_model(pickle.loads(pickle.dumps(package.load("model"))), kind)


def test_align_keeps_the_kind_and_its_answers(fw2v, kind):
    model = package.load("model")
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(model.size, model.size)))
    base = package.WordVectors(model.words, model.matrix @ rotation)
    base.save("base.bin")
    fw2v("align base.bin model -output turned.fw2v")
    for turned in package.load("turned.fw2v"), package.align(base, model).vectors:
        assert np.allclose(turned.matrix, base.matrix, atol=1e-4)
        assert_same_model(turned, kind)


@pytest.mark.parametrize("name", ["copy.bin", "copy.txt", "copy.fw2v"])
def test_one_name_gives_one_format(fw2v, kind, name):
    fw2v(f"convert model {name}")
    package.load("model").save(f"saved-{name}")
    assert Path(name).read_bytes() == Path(f"saved-{name}").read_bytes()


def test_the_first_words_say_what_they_have_lost(kind):
    first = package.load("model", limit=9)
    assert len(first) == 9
    if kind in ("language", "classifier"):
        with pytest.raises(package.Fw2vError, match=f"only the word vectors of a {name_of(kind)}"):
            first.predict(first.words[1])
