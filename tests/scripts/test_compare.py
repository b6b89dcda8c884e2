import csv
from pathlib import Path

from bench import compare
from corpora import topic_questions, topic_text


def test_compare_scores_every_method_on_the_same_questions(fw2v, corpus, capfd, monkeypatch):
    def train(corpus, output, *flags, command):
        fw2v(f"{command} -train {corpus} -output {output}", *flags)
        return compare.Cost(1, 2)

    monkeypatch.setattr(compare, "train", train)
    monkeypatch.setattr(compare, "compile_kernels", lambda *_, **__: None)
    Path("questions").write_text(topic_questions())
    corpus.write_text(topic_text(strays=0.2))
    pairs = [f"t0w{k} t{k % 2}w{k + 1} {1 - k % 2}\n" for k in range(10)]
    Path("pairs").write_text("".join(pairs))
    compare.main(["corpus.txt", "questions", "--pairs", "pairs", "pairs", "--format=csv"])
    _, *rows, note = csv.reader(capfd.readouterr().out.splitlines())
    assert [row[0] for row in rows] == list(compare.METHODS)
    assert all(float(row[3]) > 0.5 for row in rows), rows
    assert "same 95 analogies" in note[0] and "10 and 10 rated" in note[0]
