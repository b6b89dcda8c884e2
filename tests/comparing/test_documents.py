from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from corpora import spooled
from hypothesis import given
from hypothesis import strategies as st

from fw2v.comparing.corpora import read_corpora
from fw2v.comparing.documents import documents_of, subsample
from fw2v.progress import ignore
from fw2v.settings.files import SeriesFiles
from fw2v.settings.models import TrainSettings
from fw2v.types import LINE_END


@given(st.lists(st.integers(1, 4000), min_size=1, max_size=80), st.sampled_from([7, 10**6]))
def test_documents_cover_the_corpus_once(lengths, line):
    files = [[[0] * min(line, n - at) for at in range(0, n, line)] for n in [*lengths, 5000]]
    parts = np.cumsum([0, *(sum(len(words) + 1 for words in file) for file in files)]).tolist()
    with spooled([words for file in files for words in file]) as spool:
        spans, _ = documents_of(spool, parts, "It")
        assert len(spans) >= 10 and (spans[0][0], spans[-1][1]) == (0, spool.length)
        assert all(a[0] < a[1] == b[0] for a, b in pairwise(spans))
        if line == 7:
            assert all(spool.read(stop - 1, stop) == LINE_END for _, stop in spans)


def test_files_stay_whole_through_every_rule_of_reading():
    for side in "ab":
        Path(side).mkdir()
        for n in range(12):
            rare = " ".join(f"rare{side}{n}x{k}" for k in range(60))
            text = f"The New York {side}{n}, of course!\nthe\n" * (150 + 30 * n) + rare
            Path(side, f"{n:02}").write_text(text)
    Path("a", "empty").touch()
    Path("stop").write_text("the\nof\n")
    Path("phrases").write_text("new york\n")
    files = SeriesFiles(stopwords="stop", phrases="phrases")
    settings = TrainSettings.declare({"tokenize": "words", "lowercase": 1, "max_distinct": 200})
    with read_corpora({"-before": ["a"], "-after": ["b"]}, files, settings, ignore) as corpora:
        words = np.array([*corpora.vocabulary.words, "\n"])
        for side, spans in zip("ab", corpora.documents, strict=True):
            assert [words[corpora.spool.read(*span)].tolist() for span in spans] == [
                ["new_york", f"{side}{n}", "course", "\n"] * (150 + 30 * n) for n in range(12)
            ]


@pytest.mark.parametrize("fraction", [0.5, 0.8, 1])
def test_samples_repeat_no_document_and_two_of_them_hold_all(fraction):
    documents = [(k, k + 1) for k in range(40)]
    samples = [subsample(documents, fraction, 1, run) for run in range(4)]
    assert all(len(set(sample)) == len(sample) == 40 * fraction for sample in samples)
    assert {*samples[0], *samples[1]} == set(documents)
    assert (samples[0] == samples[2]) == (fraction == 1)
