"""What holds for `train` holds for `glove` and `nnlm`."""

import csv
import gzip
import json
import os
from pathlib import Path

import pytest
from corpora import run_process, topic_questions

SMALL = "-size 8 -iter 2 -threads 1"
either = pytest.mark.parametrize("command", ["glove", "nnlm"])


@either
def test_a_messy_pipe_gives_the_bytes_of_the_clean_file(fw2v, corpus, command):
    fw2v(f"{command} -train corpus.txt {SMALL}")
    messy = b"\xef\xbb\xbf" + corpus.read_bytes().replace(b" ", b" \t").replace(b"\n", b"\r\n\r\n")
    done = run_process(f"{command} -train - -output - {SMALL}", input=gzip.compress(messy))
    assert done.stdout == Path("vectors.txt").read_bytes()


@either
@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", "", "empty"),
        ("a\nb\n" * 9, "", "more than one word"),
        ("a a a\n" * 9, "", "one distinct word"),
        (None, "-alpha 50", "lower -alpha"),
    ],
)
def test_failures_are_named_and_write_nothing(fw2v, corpus, command, text, flags, message):
    if text is not None:
        corpus.write_text(text)
    outcome = fw2v(f"{command} -train corpus.txt {flags}", status=1)
    assert message in outcome.err and os.listdir() == ["corpus.txt"]


@either
def test_a_vocabulary_alone_can_be_saved_and_read_back(fw2v, corpus, command):
    line = f"{command} -train corpus.txt {SMALL}"
    fw2v(f"{line} -max-vocab 70 -save-vocab words")
    assert not os.path.exists("vectors.txt")
    fw2v(f"{line} -max-vocab 70 -output counted")
    fw2v(f"{line} -read-vocab words")
    assert Path("vectors.txt").read_bytes() == Path("counted").read_bytes()


def test_one_sweep_runs_all_models_as_their_lone_commands(fw2v, corpus):
    Path("questions").write_text(topic_questions())
    sweep = f"sweep -train corpus.txt -questions questions -dir runs {SMALL} -max-vocab 100"
    for memory in (1, 2):
        flags = f"-model nnlm,glove,word2vec -sigma2 off,9 -hidden 7 -memory {memory}"
        fw2v(f"{sweep} {flags}")
    runs = list(map(json.loads, Path("runs/results.jsonl").read_text().splitlines()))
    assert [run["model"] for run in runs] == ["nnlm", "glove", "glove", "word2vec", "word2vec"]
    for run in runs[:3]:
        flags = " ".join(f"-{k} {v}" for k, v in run["settings"].items() if v is not None)
        fw2v(f"{run['model']} -train corpus.txt -binary 1 -report report {flags}")
        lone = json.loads(fw2v("eval-analogy vectors.bin -questions questions -format json").out)
        assert run["sections"] == lone["sections"]
        assert run["loss_per_epoch"] == json.loads(Path("report").read_text())["loss_per_epoch"]
    report = fw2v("sweep-report runs -format csv -output figure.png -against sigma2").out
    rows = {row[0]: row[1:-1] for row in csv.reader(report.splitlines())}
    assert rows["model"] == ["word2vec", "word2vec", "glove", "glove", "nnlm"]
    assert rows["sigma2"] == ["off", "9", "off", "9", "-"]
    assert rows["baseline column"] == ["", "1", "", "3", "1"]
    assert "-x-max needs -model glove" in fw2v(f"{sweep} -x-max 5", status=2).err
