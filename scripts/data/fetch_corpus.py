"""Download and prepare a public corpus. Run it again to carry on after an interruption."""

import argparse
import functools
import gzip
import hashlib
import http.client
import re
import shutil
import sys
import tarfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from fw2v.system.outputs import open_output

BILLION = "1-billion-word-language-modeling-benchmark-r13output"
ADDRESSES = {
    "text8": "http://mattmahoney.net/dc/text8.zip",
    "1bw": f"http://www.statmt.org/lm-benchmark/{BILLION}.tar.gz",
    "wiki17m": "https://raw.githubusercontent.com/jason-feng/wikiVisual/"
    "1c0fac92f29f17c1603bfffbe864e0dfdff66897/text",
}
ADDRESSES["wiki17m-articles"] = ADDRESSES["wiki17m"]
WIKI_FILES = [*(f"AA/wiki_{n:02}" for n in range(100)), *(f"AB/wiki_{n:02}" for n in range(4))]
# This is the finished corpus's checksum. The archives of the other two have checksums of their own.
WIKI_SHA256 = "50543ad0bade2a24398fb0b73901d8d6fce0cd113739c36fcdd1051126be874a"
WIKI_TOKENS = 17_000_000
FEWEST_WORDS = 5  # of a paragraph that is kept


def download(address: str, target: Path) -> Path:
    """Download `address` to `target`, carrying on from any part that is there, and return it."""
    if target.exists():
        return target
    part = target.with_name(target.name + ".part")
    have = part.stat().st_size if part.exists() else 0
    resuming = f" from byte {have:,}" if have else ""
    print(f"Downloading {address}{resuming}", file=sys.stderr)
    # Asking for the last byte again keeps the range valid even if the file is whole already.
    start = max(have - 1, 0)
    request = urllib.request.Request(address, headers={"Range": f"bytes={start}-"})
    with urllib.request.urlopen(request, timeout=60) as response, open(part, "ab") as file:
        file.truncate(start if response.status == http.client.PARTIAL_CONTENT else 0)
        shutil.copyfileobj(response, file)
        if response.length:
            raise ConnectionError("the download was cut short")
    return part.rename(target)


def prepare_text8(address: str, downloads: Path, corpus: BinaryIO) -> None:
    with zipfile.ZipFile(download(address, downloads / "text8.zip")) as archive:
        shutil.copyfileobj(archive.open("text8"), corpus)


def prepare_1bw(address: str, downloads: Path, corpus: BinaryIO) -> None:
    """Write the training shards, in the archive's order and in their own case."""
    shard = re.compile(r"/training-monolingual\.tokenized\.shuffled/news\.en-\d+-of-\d+$")
    with tarfile.open(download(address, downloads / "1bw.tar.gz"), "r:gz") as archive:
        for member in archive:
            if shard.search(member.name) and (text := archive.extractfile(member)):
                shutil.copyfileobj(text, corpus)
        while archive.fileobj.read(1 << 20):  # gzip's checksum comes after tar's end
            pass


def wiki_paragraphs(text: str) -> Iterator[list[str]]:
    """Yield the lower-case words of each paragraph, without titles, tags or very short lines."""
    lines = iter(text.split("\n"))
    for line in lines:
        if line.startswith("<doc"):
            next(lines, None)  # the title
        elif len(line.split()) >= FEWEST_WORDS:
            words = re.findall(r"[^\W_]+", re.sub(r"<[^>]*>", " ", line).lower())
            if len(words) >= FEWEST_WORDS:
                yield words


def prepare_wiki17m(address: str, downloads: Path, corpus: BinaryIO, between: bytes = b"") -> None:
    """Write the tokenized paragraphs, with `between` after each article."""
    tokens = 0
    digest = hashlib.sha256()
    for name in WIKI_FILES:
        page = download(f"{address}/{name}", downloads / name.replace("/", "-")).read_text("utf-8")
        if not page.startswith("<doc"):
            raise ValueError(f"{name} is not a file of articles, and may be a sign-in page")
        for article in re.split(r"(?m)^(?=<doc)", page):
            for words in wiki_paragraphs(article):
                if tokens < WIKI_TOKENS:
                    line = " ".join(words).encode() + b"\n"
                    corpus.write(line)
                    digest.update(line)
                    tokens += len(words)
            corpus.write(between)
        if tokens >= WIKI_TOKENS:
            break
    if digest.hexdigest() != WIKI_SHA256:
        raise ValueError("its checksum is wrong")


PREPARERS: dict[str, Callable[[str, Path, BinaryIO], None]] = {
    "text8": prepare_text8,
    "1bw": prepare_1bw,
    "wiki17m": prepare_wiki17m,
    "wiki17m-articles": functools.partial(prepare_wiki17m, between=b"\n"),
}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help=f"a path that ends in {', '.join(ADDRESSES)}")
    parser.add_argument("--address", help="a mirror")
    options = parser.parse_args(arguments)
    name = options.target.name
    downloads = Path(f"{options.target}.download")
    if name not in ADDRESSES:
        parser.error(f"there is no corpus {name}")
    prepare = PREPARERS[name]
    downloads.mkdir(parents=True, exist_ok=True)
    with open_output(str(options.target)) as corpus:
        try:
            prepare(options.address or ADDRESSES[name], downloads, corpus)
            if not corpus.tell():
                raise ValueError("it holds no text")
        except (
            gzip.BadGzipFile,
            zipfile.BadZipFile,
            tarfile.TarError,
            zlib.error,
            EOFError,
            KeyError,
            ValueError,
        ) as error:
            shutil.rmtree(downloads)
            sys.exit(f"The download of {name} was damaged ({error}). Run this again.")
        except (OSError, http.client.HTTPException) as error:
            sys.exit(f"Cannot get {name}: {error}. Run this again to carry on.")
    shutil.rmtree(downloads)


if __name__ == "__main__":
    main(sys.argv[1:])
