import json
import math
import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from corpora import run_process, spooled, topic_text
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reference import numerical_gradient

from fw2v.corpus.vocabulary import Vocabulary
from fw2v.errors import Fw2vError
from fw2v.nnlm import trainer as nnlm
from fw2v.progress import ignore
from fw2v.runs.kinds import load_model
from fw2v.settings.models import NnlmSettings

RUN = "nnlm -train corpus.txt -size 12 -hidden 20 -context 3 -iter 1 -save-model model"


def log_chances(layers, context):
    inputs, hidden, outputs = (layers[name] for name in ("inputs", "hidden", "outputs"))
    activations = np.tanh(hidden[:, :-1] @ np.concatenate(inputs[context]) + hidden[:, -1])
    scores = outputs[:, :-1] @ activations + outputs[:, -1]
    return scores - np.log(np.exp(scores.astype(float)).sum())


def plain_examples(lines, context):
    for line in lines:
        padded = [0] * context + line + [0]
        for place in range(context, len(padded)):
            yield padded[place - context : place], padded[place]


def trainer_of(spool, words, **flags):
    names = ["</s>", *map(str, range(2, words)), "<unk>"]
    vocabulary = Vocabulary(names, np.arange(words), spool.lines, spool.tokens, words)
    return nnlm.NnlmTrainer(spool, vocabulary, NnlmSettings(threads=2, **flags))


@given(
    st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=300), max_size=5), st.integers(1, 6)
)
def test_an_epoch_predicts_every_word_and_line_end_once(lines, context):
    lines, seen = [*lines, [1, 2]], []

    def note(contexts, targets, _):
        seen.extend(zip(contexts.tolist(), targets.tolist(), strict=True))
        return 0.0

    with spooled(lines) as spool, trainer_of(spool, 10, context=context, iter=1) as trainer:
        trainer.train_batch = note
        trainer.run(ignore)
    assert sorted(seen) == sorted(plain_examples(lines, context))


@pytest.mark.lanes
def test_a_batch_follows_the_numerical_gradient(monkeypatch):
    monkeypatch.setattr(nnlm, "_MIN_SHARD", 4)
    rng, line = np.random.default_rng(0), [3, 1, 3, 3, 10, 7, 1]
    batch = list(plain_examples([line], 2))
    with spooled([line]) as spool, trainer_of(spool, 11, size=3, hidden=5, context=2) as trainer:
        for matrix in trainer.model.matrices.values():
            matrix[:] = rng.normal(0, 0.5, matrix.shape)
        layers = {name: matrix.astype(float) for name, matrix in trainer.model.matrices.items()}
        for name in layers:  # so long a history that AdaGrad's divisor is constant
            trainer.matrices[f"{name}_squares"][:] = 1e8
        contexts, targets = (np.array(part, np.int32) for part in zip(*batch, strict=True))
        reported = trainer.train_batch(contexts, targets, 1e4)

    def loss():
        return -sum(log_chances(layers, context)[target] for context, target in batch)

    assert reported == pytest.approx(loss(), rel=1e-4)
    for name, before in layers.items():
        step = before - trainer.model.matrices[name]
        assert step == pytest.approx(numerical_gradient(loss, before), abs=1e-4)


@pytest.mark.lanes
def test_perplexity_is_that_of_a_direct_computation(fw2v, corpus):
    text = topic_text(lines=60, seed=1) + "never seen t0w0\n"
    Path("valid").write_text("\ufeff" + text.replace("\n", "\r\n\r\n"), "utf-8")
    outcome = fw2v(f"{RUN} -iter 3 -max-vocab 100 -valid valid -report report -binary 1")
    model = load_model("model").network
    assert len(model.words) == 102 and model.words[-1] == "<unk>"
    assert np.array_equal(load_model("vectors.bin").matrix, model.inputs)
    rows = {word: row for row, word in enumerate(model.words)}
    lines = [[rows.get(word, 101) for word in line.split()] for line in text.splitlines()]
    losses = [-log_chances(model.matrices, c)[word] for c, word in plain_examples(lines, 3)]
    found = json.loads(Path("report").read_text())["validation"]
    assert found["perplexity"] == pytest.approx(math.exp(np.mean(losses)), rel=1e-4)
    assert found["predictions"] == len(losses)
    assert found["unknown"] == sum(line.count(101) for line in lines)
    assert found["perplexity"] < 30 and f"Perplexity: {found['perplexity']:.2f}" in outcome.out


def test_threads_and_stops_change_no_byte(fw2v, stopped):
    Path("corpus.txt").write_text(topic_text(words=150))
    fw2v(f"{RUN} -min-count 1 -threads 1")
    unbroken = Path("model").read_bytes()
    line = f"{RUN} -min-count 1 -threads 3 -checkpoint run -resume 1"
    assert stopped(line, 9) == 9 and "Resuming" in fw2v(line).err
    assert Path("model").read_bytes() == unbroken


@pytest.mark.parametrize("freeze", [0, 1])
def test_init_gives_its_vectors_to_the_words_that_have_one(fw2v, corpus, freeze):
    fw2v("train -train corpus.txt -size 12 -max-vocab 50 -binary 1 -output given")
    fw2v(f"{RUN} -init given -freeze {freeze} -binary 1")
    given, trained = load_model("given"), load_model("vectors.bin")
    assert len(trained) == 122
    assert all(np.array_equal(given[w], trained[w]) for w in given.words[1:]) == freeze
    assert "Use -size 12" in fw2v(f"{RUN} -init given -size 13", status=1).err


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-freeze 1", 2, "needs -init"),
        ("-valid missing", 1, "missing"),
        ("-valid empty", 1, "holds no words"),
        ("-valid corpus.txt -save-model corpus.txt", 1, "corpus.txt"),
        ("-init strangers", 1, "no word of the vocabulary"),
    ],
)
def test_refusals_come_before_training(fw2v, corpus, flags, status, message):
    Path("empty").write_text("\n")
    Path("strangers").write_text("word" + " 0.5" * 12)
    line = RUN.replace("-save-model model", "") if "-save-model" in flags else RUN
    outcome = fw2v(f"{line} {flags}", status=status)
    assert message in outcome.err and "Training" not in outcome.err


@pytest.fixture
def model(fw2v):
    Path("corpus.txt").write_text("École is open today\nthe shop is shut today\n" * 2000, "utf-8")
    fw2v(f"{RUN} -lowercase 1 -iter 3")
    return load_model("model")


@pytest.mark.parametrize(
    ("words", "context", "best"),
    [
        ("ÉCOLE is", "</s> école is", "open"),
        ("open today the shop is", "the shop is", "shut"),
        ("is shut today", "is shut today", "</s>"),
        ("today </s> the", "</s> </s> the", "shop"),
        ("the café is", "the <unk> is", None),
    ],
)
def test_predict(fw2v, model, words, context, best):
    outcome = fw2v(f"predict model {words}")
    listed = {word: float(p) for word, p in map(str.split, outcome.out.splitlines())}
    rows = list(map(model.words.index, context.split()))
    chances = dict(zip(model.words, np.exp(log_chances(model.network.matrices, rows)), strict=True))
    assert listed == pytest.approx(chances, abs=2e-6)
    assert list(listed.values()) == sorted(listed.values(), reverse=True)
    assert next(iter(listed)) == best if best else "café is not in the vocabulary" in outcome.err


def test_predict_reads_stdin_without_numba(model):
    imports = {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run_process("predict model -top 1", imports, input=b"the shop is\r\n\r\nthe\r\n")
    assert re.findall(r"(\S+)\t", done.stdout.decode()) == ["shut", "the", "shop"]
    assert b"numpy" in done.stderr and b"numba" not in done.stderr
    assert len(run_process("predict model -top 2", input=b"").stdout.splitlines()) == 2


def test_other_files_are_not_models(fw2v, model):
    fw2v("glove -train corpus.txt -checkpoint run")
    with zipfile.ZipFile("later", "w") as archive:
        archive.writestr("record.json", '{"format": "fw2v language model", "format_version": 99}')
    for path, message in (
        ("vectors.txt", "-save-model"),
        ("run", "-save-model"),
        ("later", "Upgr"),
    ):
        outcome = fw2v(f"predict {path} the", status=1)
        assert message in outcome.err


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(model, place, change):
    if not os.path.exists("whole"):
        shutil.copy("model", "whole")
    content = bytearray(Path("whole").read_bytes())
    content[41 + int(place * (len(content) - 41))] ^= change  # past what marks it as ours
    os.remove("model")  # it is mapped
    Path("model").write_bytes(content)
    try:
        read = load_model("model")
    except Fw2vError as refusal:
        assert "model" in str(refusal)
    else:
        assert read.predict("the") == model.predict("the")
