"""The downloads, against a loopback server."""

import hashlib
import io
import os
import shutil
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from data import fetch_corpus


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
    assert fetch("wiki17m", server)[0] is None  # by the checksum
    shutil.rmtree("wiki17m.download", ignore_errors=True)
    expected = "émile s cat of 1984 sat\n".encode() * 3
    monkeypatch.setattr(fetch_corpus, "WIKI_SHA256", hashlib.sha256(expected).hexdigest())
    assert fetch("wiki17m", server) == (expected, 2)


@pytest.mark.parametrize("name", ["text8", "1bw", "wiki17m"])
def test_a_sign_in_page_leaves_no_corpus(server, name):
    page = b"<html>\nPlease sign in to use this network\n</html>"
    server.files.update({"/data": page, "/data/AA/wiki_00": page})
    assert fetch(name, server)[0] is None
