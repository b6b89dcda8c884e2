import json
import math
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from corpora import run_process, spooled, topic_purity, topic_text
from hypothesis import given
from hypothesis import strategies as st
from peer import KeyedVectors
from reference import numerical_gradient
from systems import limiting

from fw2v.engine.schedule import Block
from fw2v.glove import cooccurrence
from fw2v.glove.trainer import GloveTrainer
from fw2v.progress import ignore
from fw2v.runs.kinds import load_model
from fw2v.settings.models import GloveSettings
from fw2v.weights import distance_weights

RUN = "glove -train corpus.txt -size 20 -iter 3 -threads 1"


def plain_count(lines, window, weight=lambda distance: 1 / distance):
    counts = Counter()
    for line in lines:
        for place, word in enumerate(line):
            for distance, other in enumerate(line[place + 1 : place + 1 + window], 1):
                counts[word, other] += weight(distance)
                counts[other, word] += weight(distance)
    return counts


def as_counts(pairs):
    counts = {(word, context): count for word, context, count in pairs.tolist()}
    assert len(counts) == len(pairs)
    return counts


def counted(lines, window, memory=10**9, threads=1):
    words, weights = 1 + max(map(max, lines)), distance_weights(GloveSettings(window=window))
    with (
        spooled(lines) as spool,
        cooccurrence.count_cooccurrences(spool, words, weights, memory, threads, ignore) as table,
    ):
        return table.read(0, table.length)


@given(
    st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=30), max_size=8),
    st.integers(1, 40),
    st.integers(300, 3000),
)
def test_counts_are_those_of_plain_python_however_small_the_segments(lines, window, memory):
    lines = [*lines, [1, 2]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cooccurrence, "_MIN_BYTES", 1)
        pairs = counted(lines, window, memory, threads=2)
    assert as_counts(pairs) == pytest.approx(plain_count(lines, window), rel=1e-5)


def test_memory_and_threads_change_no_byte_of_the_table():
    rng = np.random.default_rng(0)
    lines = [np.minimum(rng.zipf(1.3, n), 3000).tolist() for n in (250_000, 5, 40_000, 1, 900)]
    tables = [counted(lines, 4, *machine) for machine in ((10**9, 1), (1, 1), (2_000_000, 5))]
    assert tables[0].tobytes() == tables[1].tobytes() == tables[2].tobytes()
    assert as_counts(tables[0]) == pytest.approx(plain_count(lines, 4), rel=1e-5)


def trainer_of(spool, **flags):
    return GloveTrainer(spool, spool.counts(4), GloveSettings(threads=1, **flags))


def test_sigma2_replaces_the_weight_by_distance():
    lines = [[1, 2, 3, 1, 1, 2, 3, 3], [2, 1]]
    with spooled(lines) as spool, trainer_of(spool, window=5, sigma2=3) as trainer:
        pairs = trainer._table.read(0, trainer._table.length)
    expected = plain_count(lines, 5, lambda distance: math.exp(-(distance**2) / 6))
    assert as_counts(pairs) == pytest.approx(expected, rel=1e-5)


@pytest.mark.lanes
@pytest.mark.parametrize(("size", "repeats"), [(1, 3), (21, 3), (50, 40)])
def test_a_step_is_adagrad_on_the_numerical_gradient(size, repeats):
    rng, rate = np.random.default_rng(size), 0.05
    with spooled([[1, 2]] * repeats) as spool, trainer_of(spool, size=size) as trainer:
        for matrix in trainer.matrices.values():
            matrix[:] = rng.uniform(0.1, 0.4, matrix.shape)
        before = {name: matrix.astype(float) for name, matrix in trainer.matrices.items()}
        ((word, context, count),) = trainer._table.read(0, 1).tolist()
        reported, _ = trainer._train_block(Block(0, 0, 1, rate, rate))

    def loss():
        fit = before["inputs"][word] @ before["outputs"][context]
        fit += before["input_biases"][word, 0] + before["output_biases"][context, 0]
        return min(1, count / 10) ** 0.75 * (fit - math.log(count)) ** 2 / 2

    assert count == repeats and reported == pytest.approx(loss(), rel=1e-4)
    for side in ("input", "output"):
        vectors, biases = before[f"{side}s"], before[f"{side}_biases"]
        gradient = rate * numerical_gradient(loss, vectors)
        squares = before[f"{side}_squares"] + gradient**2
        assert trainer.matrices[f"{side}_squares"] == pytest.approx(squares, abs=1e-5)
        stepped = vectors - gradient / np.sqrt(1 + squares)
        assert trainer.matrices[f"{side}s"] == pytest.approx(stepped, abs=1e-5)
        gradient = numerical_gradient(loss, biases)[:, 0]
        stepped = biases[:, 0] - gradient / np.sqrt(1 + biases[:, 1] + gradient**2)
        assert trainer.matrices[f"{side}_biases"][:, 0] == pytest.approx(stepped, abs=1e-4)
    assert trainer.vectors() == pytest.approx(
        sum(trainer.matrices[n] for n in ("inputs", "outputs"))
    )


@pytest.mark.lanes
@pytest.mark.parametrize("flags", ["-threads 3", "-sigma2 20 -binary 1"])
def test_it_learns_topics_and_gensim_reads_them(fw2v, corpus, flags):
    corpus.write_text(topic_text(lines=4000, strays=0.2))  # GloVe learns nothing from a count of 0
    fw2v(f"{RUN} -iter 25 -output out -report report {flags}")
    assert topic_purity(load_model("out")) == 1
    assert len(KeyedVectors.load_word2vec_format("out", binary="binary" in flags)) == 121
    report = json.loads(Path("report").read_text())
    lines = [line.split() for line in corpus.read_text().splitlines()]
    assert report["pairs"] == len(plain_count(lines, 15))
    assert report["loss_per_epoch"][-1] < report["loss_per_epoch"][0] / 10


def test_stops_end_in_the_same_bytes_at_another_memory(fw2v, stopped, corpus):
    fw2v(RUN)
    unbroken = Path("vectors.txt").read_bytes()
    line = f"{RUN} -checkpoint run -resume 1"
    assert [stopped(line, count) for count in (1, 70)] == [1, 71]
    assert (
        "it trains glove" in fw2v("train -train corpus.txt -checkpoint run -resume 1", status=1).err
    )
    assert "-x-max was 10" in fw2v(f"{line} -x-max 20", status=1).err
    assert "Resuming" in fw2v(f"{line} -memory 0.001").err
    assert Path("vectors.txt").read_bytes() == unbroken


def test_many_spills_need_few_open_files():
    Path("corpus.txt").write_text(topic_text(lines=30_000))

    assert run_process(f"{RUN} -memory 0.001", preexec_fn=limiting("NOFILE", 20)).returncode == 0


@pytest.mark.parametrize("flags", ["-memory 0", "-x-max 0", "-sigma2 0", "-sigma2 1e-9", "-hs 1"])
def test_settings_that_cannot_work(fw2v, corpus, flags):
    fw2v(f"{RUN} {flags}", status=2)
    assert not os.path.exists("vectors.txt")
