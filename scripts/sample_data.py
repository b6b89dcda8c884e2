"""Write real data that gensim ships: questions-words.txt, the folder articles, or a corpus.

The corpus is a hundred articles by Wikipedia contributors (CC BY-SA) and the Lee news corpus.
"""

import bz2
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from gensim.corpora.wikicorpus import extract_pages, filter_wiki
from gensim.test.utils import datapath

WIKIPEDIA = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
QUESTIONS = "questions-words.txt"


def documents() -> Iterator[tuple[str, str]]:
    """The name and the raw text of each."""
    with bz2.open(datapath(WIKIPEDIA)) as dump:
        for _, markup, number in extract_pages(dump, ("0",)):
            yield f"wikipedia-{number}", filter_wiki(markup)
    yield "news", Path(datapath("lee_background.cor")).read_text("utf-8")


def main(target: Path) -> None:
    if target.name == QUESTIONS:
        target.write_bytes(Path(datapath(QUESTIONS)).read_bytes())
        return
    if target.name == "articles":
        target.mkdir(exist_ok=True)
        for name, text in documents():
            if not text.startswith("#REDIRECT"):
                (target / f"{name}.txt").write_text(text, "utf-8")
        return
    paragraphs = (paragraph for _, text in documents() for paragraph in text.splitlines())
    lines = (re.findall(r"[^\W_]+", paragraph.lower()) for paragraph in paragraphs)
    target.write_text("".join(" ".join(line) + "\n" for line in lines if len(line) >= 5), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
