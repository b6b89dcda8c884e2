"""The scripts behind `make paper`, and the downloads against a loopback server."""

import io
import os
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import fetch_corpus
import paper
import paper_page
import pytest
from corpora import topic_questions, topic_text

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


def test_make_passes_its_variables_on():
    def make(*arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
        return subprocess.check_output(["make", "-C", ROOT, *arguments], text=True, env=env)

    planned = make("-n", "paper", "CORPUS=my text", "SEEDS=3", "THREADS=7")
    assert planned.count('--corpus "my text"') == planned.count("--threads 7 --seeds 3") == 6
    assert "fetch_corpus" not in planned and "fetch_corpus.py out/text8" in make("-nB", "table2")
    assert all(f"make {target} " in make("help") for target in ("table6", "1bw", "paper", "bench"))


@pytest.fixture
def server(monkeypatch):
    """Serves `files`, and cuts off the first answer for each."""
    files, starts = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            body = files[self.path][asked * listener.takes_ranges :]
            self.send_response(206 if listener.takes_ranges else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            starts.append(asked)
            self.wfile.write(body if asked else body[: len(body) // 2])

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.files, listener.starts, listener.takes_ranges = files, starts, True
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        yield listener
        listener.shutdown()


def fetch(name, server):
    """Try until it succeeds; return the corpus and the number of failures."""
    address = f"http://127.0.0.1:{server.server_port}/data"
    for failures in range(5):
        try:
            fetch_corpus.main([name, "--address", address])
        except SystemExit as stop:
            assert "again" in str(stop) and set(os.listdir()) <= {f"{name}.download"}
        else:
            assert os.listdir() == [name]
            return Path(name).read_bytes(), failures
    return None, 5


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_text8_resumes(server, takes_ranges):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("text8", b" anarchism originated" * 99)
    server.files["/data"], server.takes_ranges = packed.getvalue(), takes_ranges
    assert fetch("text8", server) == (b" anarchism originated" * 99, 1)
    assert server.starts == [0, len(packed.getvalue()) // 2 - 1]


def test_1bw_takes_only_the_training_shards(server):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in {
            "training-monolingual.tokenized.shuffled/news.en-00001-of-00100": b"One .\n",
            "heldout-monolingual.tokenized.shuffled/news.en-00000-of-00100": b"Held out .\n",
            "training-monolingual.tokenized.shuffled/news.en-00002-of-00100": b"Two .\n",
        }.items():
            member = tarfile.TarInfo(f"{fetch_corpus.BILLION}/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    server.files["/data"] = packed.getvalue()
    assert fetch("1bw", server) == (b"One .\nTwo .\n", 1)


def test_wiki17m_is_cleaned_and_stops_at_its_length(server, monkeypatch):
    monkeypatch.setattr(fetch_corpus, "WIKI_TOKENS", 14)
    page = '<doc id="1">\nA title of five words\n\n'
    page += 'Émile\'s <a href="x">cat</a>, of_1984, sat.\nToo short.\n</doc>\n'
    server.files.update(
        dict.fromkeys(["/data/AA/wiki_00", "/data/AA/wiki_01"], (page * 2).encode())
    )
    assert fetch("wiki17m", server) == ("émile s cat of 1984 sat\n".encode() * 3, 2)


def test_a_damaged_download_leaves_no_corpus(server):
    server.files["/data"] = b"<html>Moved</html>"
    assert fetch("text8", server)[0] is None


def test_the_page_holds_what_the_kept_results_give():
    page = paper_page.PAGE.read_text("utf-8")
    assert paper_page.filled(page) == page
    assert paper_page.filled(page.replace("| 40.81 |", "| 50.00 |")) == page
