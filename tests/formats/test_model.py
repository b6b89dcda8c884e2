import gzip
import json
import mmap
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from corpora import run_process, topic_text

import fw2v as api
from fw2v import io
from fw2v.compat import KeyedVectors
from fw2v.formats import archive

RUN = "-train corpus.txt -size 7 -iter 2 -threads 1 -binary 1"


@pytest.mark.parametrize(
    "line",
    ["train", "train -add-context 1", "train -hs 1 -negative 0", "glove", "nnlm -hidden 4"],
)
def test_a_model_and_a_checkpoint_hold_the_vectors_and_the_counts(fw2v, corpus, line):
    fw2v(f"{line} {RUN} -save-model model -checkpoint run -save-vocab vocab")
    written, counts = api.load("vectors.bin"), io.read_vocabulary("vocab")
    assert written.counts is None and written.report is None
    for vectors in map(api.load, ("model", "run")):
        assert vectors.words == written.words and np.array_equal(vectors.matrix, written.matrix)
        assert vectors.counts[1:].tolist() == list(counts.values())[1:]
        assert vectors.report["settings"]["size"] == 7
    assert np.array_equal(api.load("model", limit=5).matrix, written.matrix[:5])


def test_it_is_a_plain_zip_whose_matrices_are_mapped_and_aligned(raw_model):
    with zipfile.ZipFile("model") as members:
        assert members.testzip() is None
        assert json.loads(members.read("record.json"))["format_version"] == 2
        assert members.read("vectors.f32") == raw_model.matrix.tobytes()
    for matrix in raw_model.matrix, raw_model.record.matrices["outputs"]:
        assert matrix.ctypes.data % 64 == 0 and not matrix.flags.writeable
        while isinstance(matrix, np.ndarray):
            matrix = matrix.base
        assert isinstance(matrix.obj, mmap.mmap)
    assert pickle.loads(pickle.dumps(raw_model)).nearest("TEA") == raw_model.nearest("tea")


def test_a_seed_gives_the_same_bytes_in_a_file_a_pipe_or_an_archive(fw2v, corpus):
    fw2v(f"train {RUN} -save-model model")
    fw2v(f"train {RUN} -save-model model.gz")
    content = Path("model").read_bytes()
    assert gzip.decompress(Path("model.gz").read_bytes()) == content
    assert np.array_equal(api.load("model.gz").matrix, api.load("model").matrix)
    assert run_process("convert - - -output-format model", input=content).stdout == content


def test_any_cut_or_changed_byte_is_refused_or_harmless(raw_model):
    content, rng = Path("model").read_bytes(), np.random.default_rng(0)
    for number, place in enumerate(rng.integers(len(content), size=400)):
        changed = bytearray(content[:place] if number % 4 == 0 else content)
        if number % 4:
            changed[place] ^= rng.integers(1, 256)
        Path(f"changed{number}").write_bytes(changed)
        try:
            read = api.load(f"changed{number}")
        except api.Fw2vError as refusal:
            assert f"changed{number}" in str(refusal)
        else:
            assert number % 4 and read.words == raw_model.words
            assert read.predict("New York") == raw_model.predict("new_york")
            assert np.array_equal(read.counts, raw_model.counts)


def damage(path, matrix):
    """Save a copy of a model with one bit of `matrix` changed."""
    content = bytearray(Path(path).read_bytes())
    content[content.index(matrix.tobytes()) + 1] ^= 1
    Path("damaged").write_bytes(content)


@pytest.fixture
def large(monkeypatch):
    """Treat every model as one of many blocks, which is too large to check on opening."""
    monkeypatch.setattr(io, "_ALWAYS_VERIFIED", 0)
    monkeypatch.setattr(archive, "_NUMBERS_AT_ONCE", 70)


def test_a_large_model_is_checked_where_it_is_read(fw2v, corpus, large):
    sound = api.train(corpus, size=7, iter=1, maxn=3, save_model="model")
    first, last = sound.words[1], sound.words[-1]
    damage("model", sound[last])
    opened = api.load("damaged")
    assert np.array_equal(opened[first], sound[first])
    assert np.array_equal(opened.embed([first]), sound.embed([first]))
    assert api.load("damaged", limit=50).nearest(first) == api.load("model", limit=50).nearest(
        first
    )
    fw2v("info damaged -verify 0")
    for read in (
        lambda: opened[last],
        lambda: opened.embed([last]),
        lambda: opened.nearest(first),
        lambda: pickle.dumps(opened),
        lambda: KeyedVectors.load("damaged", mmap="r"),
    ):
        with pytest.raises(api.Fw2vError, match=r"vectors\.f32 fails its checksum"):
            read()
    for line in ("info damaged", "convert damaged out", "train -train corpus.txt -init damaged"):
        assert "vectors.f32 fails its checksum" in fw2v(line, status=1).err


@pytest.mark.parametrize("flags", ["", "-maxn 3 -center 1"])
@pytest.mark.parametrize("flag", ["-save-model", "-checkpoint"])
def test_no_damage_to_a_large_model_changes_an_answer(fw2v, corpus, large, flags, flag):
    fw2v(f"train {RUN} {flags} {flag} model")
    questions = [
        lambda v: v["t1w1"].tolist(),
        lambda v: v.embed(["t2w2 t3w1x"]).tolist(),
        lambda v: v.nearest("t1w1", discount=9, top=200),
        lambda v: v.predict("t1w1", top=200),
    ]
    content, sound, refused = Path("model").read_bytes(), api.load("model"), 0
    expected = [ask(sound) for ask in questions]
    for place in range(0, len(content), 151):
        changed = bytearray(content)
        changed[place] ^= 0x10
        Path(f"changed{place}").write_bytes(changed)
        for ask, answer in zip(questions, expected, strict=True):
            try:
                assert ask(api.load(f"changed{place}")) == answer
            except api.Fw2vError:
                refused += 1
    assert refused


def test_a_large_model_from_before_there_were_blocks_is_checked_too(large):
    released = Path(__file__).parents[1] / "released" / "model-1"
    sound = api.load(released)
    damage(released, sound.matrix[-1])
    with pytest.raises(api.Fw2vError, match="fails its checksum"):
        api.load("damaged")[sound.words[1]]


def test_a_model_holds_no_text_that_was_too_rare_for_its_vocabulary(fw2v):
    lines = [f"tea in new york city, secret{k}, or milk" for k in range(200)]
    Path("corpus.txt").write_text("\n".join([*lines, "ann secretson has tea"]))
    Path("phrases").write_text("ann secretson\nnew york\n# pass 2\nnew_york city,\n# secret\n")
    outcome = fw2v(f"train {RUN} -sample 0 -phrases phrases -save-model model -checkpoint run")
    assert "'secret" in outcome.err
    for name in ("model", "run"):
        assert b"secret" not in Path(name).read_bytes()
        assert api.load(name).words_in(["new york city,"]) == ["new_york_city,"]
    assert "not_tokenized" in api.load("model").report["health"]["warnings"]


def test_a_later_version_asks_for_an_upgrade(fw2v):
    with zipfile.ZipFile("later", "w") as members:
        members.writestr("record.json", '{"format": "fw2v model", "format_version": 99}')
    assert "Upgrade fw2v" in fw2v("distance later a", status=1).err


@pytest.mark.parametrize("file", ["model", "run"])
def test_queries_are_read_as_the_corpus_was(fw2v, raw_model, file):
    def answers(command, *words):
        outcome = fw2v(f"{command} {file}", *words)
        return [line.split()[-2:] for line in outcome.out.splitlines()[-3:]]

    for command in ("distance", "predict"):
        assert answers(command, "The", "NEW", "York!") == answers(command, "new_york")
        assert answers(command, "New York", "Cafe\u0301") == answers(command, "new_york", "café")
    spelt = answers("word-analogy", "New York", "TEA", "Isn’t")
    assert spelt == answers("word-analogy", "new_york", "tea", "isn't")
    assert "the is not in the vocabulary" in fw2v(f"distance {file} the", status=1).err


def test_a_language_model_keeps_its_lists_too(fw2v):
    Path("corpus.txt").write_text("new york is the big\nyork was small\n" * 500)
    Path("phrases").write_text("new york\n")
    fw2v("nnlm -train corpus.txt -size 4 -hidden 8 -phrases phrases -save-model model")
    assert fw2v("predict model new york").out == fw2v("predict model new_york").out


def test_init_follows_the_rules_and_the_size_of_a_model(fw2v, raw_model):
    Path("more.txt").write_text("The NEW YORK bagel, of course.\n" * 50)
    fw2v("train -train more.txt -init model -sample 0 -save-model more")
    more = api.load("more")
    assert more.words == [*raw_model.words, "bagel"] and more.size == 6
    assert more.counts[more.row("New York")] == 60 + 50
    assert (
        "-lowercase 1, so its words" in fw2v("train -train more.txt -init model -lowercase 0").err
    )
    assert "bagel" in api.train([["bagel", "tea"]] * 50, init=raw_model, sample=0)


def test_init_takes_the_same_from_a_model_a_checkpoint_and_vectors_in_memory(fw2v, corpus):
    Path("new.txt").write_text(topic_text(lines=300, topics=7))
    first = api.train(corpus, size=7, threads=1, save_model="model", checkpoint="run")
    tuned = [api.train("new.txt", size=7, threads=1, init=init) for init in ("model", "run", first)]
    assert all(np.array_equal(each.matrix, tuned[0].matrix) for each in tuned)
    bare = api.WordVectors(first.words, first.matrix)
    assert not np.array_equal(api.train("new.txt", threads=1, init=bare).matrix, tuned[0].matrix)
    assert sorted(os.listdir()) == ["corpus.txt", "model", "new.txt", "run"]
