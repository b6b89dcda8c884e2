"""The scripts behind `make paper`."""

import os
import subprocess
from pathlib import Path

import pytest
from bench import paper
from corpora import topic_questions, topic_text
from systems import not_on_windows

ROOT = Path(__file__).parents[2]


def test_every_table_on_a_tiny_corpus_shares_its_runs(capfd):
    Path("corpus").write_text(topic_text(lines=150))
    Path("questions").write_text(topic_questions(sections=14))
    printed, runs = {}, {}
    for table in ("table6", "table4", "table2", "table3", "table1", "table5", "claim", "controls"):
        paper.main(f"{table} --corpus corpus --questions questions --dir runs".split())
        printed[table] = capfd.readouterr().out
        runs[table] = len(Path("runs/results.jsonl").read_text().splitlines())
    assert list(runs.values()) == [21, 21, 25, 27, 27, 27, 55, 73]
    for table, theirs in {
        2: "(7325)",
        3: "(8842)",
        4: "(8820)",
        5: "i7-6700",
        6: "(23576)",
    }.items():
        assert theirs in printed[f"table{table}"]
    assert printed["table1"].count("0.95  0.82  0.64  0.45  0.29") == 2
    assert printed["claim"].count(" to ") == 4 and printed["controls"].count(" to ") == 5


def test_the_matched_rate_is_the_mean_weight_of_a_pair():
    weights = [2.718281828 ** (-d * d / 20) for radius in (1, 2, 3) for d in range(1, radius + 1)]
    assert paper.matched_rate(3, 10) == pytest.approx(0.025 * sum(weights) / 6, abs=1e-5)


@not_on_windows("make")
def test_make_passes_its_variables_on():
    def make(*arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
        return subprocess.check_output(["make", "-C", ROOT, *arguments], text=True, env=env)

    planned = make("-n", "paper", "CORPUS=my text", "SEEDS=3", "THREADS=7")
    assert planned.count('--corpus "my text"') == planned.count("--threads 7 --seeds 3") == 6
    assert "fetch_corpus" not in planned and "fetch_corpus.py out/text8" in make("-nB", "table2")
    assert "pip install" in (afresh := make("-nB", "table4")) and ".[" not in afresh
    assert all(f"make {target} " in make("help") for target in ("table6", "1bw", "paper", "bench"))
