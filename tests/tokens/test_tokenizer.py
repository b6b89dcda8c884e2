"""The tokenizer against Python's own `bytes.split`."""

import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fw2v.progress import ignore
from fw2v.settings.text import CorpusSettings
from fw2v.sources import source as sources
from fw2v.tokens import counting
from fw2v.tokens.counting import count_corpus
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.types import LINE_END

BOM = b"\xef\xbb\xbf"
AWKWARD = [b" ", b"\n", b"\r\n", b"\t", b"\v", b"\x1c", b"\xc2\xa0", BOM, b" </s> ", b"</s>", b"a"]
fragments = st.sampled_from([*AWKWARD, b"x" * 999]) | st.binary(max_size=6)
texts = st.lists(fragments, max_size=40).map(lambda parts: b"".join(parts).replace(b"\0", b"0"))


def split_in_python(text):
    lines = []
    for line in text.splitlines():
        lines.append([])
        for token in line.split():
            while token.startswith(BOM):
                token = token[3:]
            if token == b"</s>":
                lines.append([])
            elif 0 < len(token) <= 1000:
                lines[-1].append(token)
    return [line for line in lines if line]


def read(shards, chunk_bytes, **settings):
    names = [f"shard{number}" for number in range(len(shards))]
    for name, shard in zip(names, shards, strict=True):
        Path(name).write_bytes(shard)
    with pytest.MonkeyPatch.context() as patch, Spool() as spool:
        patch.setattr(sources, "CHUNK_BYTES", chunk_bytes)
        patch.setattr(counting, "_MIN_MISSES", 0)
        settings = CorpusSettings(tokenize="none", **settings)
        source = sources.Source(names, rules=TextRules().with_splitting(settings))
        counted = count_corpus(source.chunks(settings), spool, source.rules, settings, ignore)
        ids = spool.read(0, spool.length)
    words = [word for _, listing in counted.listings() for word in listing.split()]
    spelt = [b"\n" if word == LINE_END else words[word] for word in ids]
    return spelt, list(zip(words, counted.counts, strict=True))


def assert_as_in_python(shards, chunk_bytes, threads):
    spelt, counted = read(shards, chunk_bytes, threads=threads)
    expected = split_in_python(b"\n".join(shards))
    assert spelt == [token for line in expected for token in (*line, b"\n")]
    counts = Counter(token for line in expected for token in line)
    assert counted == list(counts.items())


@given(st.lists(texts, min_size=1, max_size=3), st.integers(1, 200), st.sampled_from([1, 3]))
def test_any_bytes_with_chunks_ending_anywhere(shards, chunk_bytes, threads):
    assert_as_in_python(shards * 3, chunk_bytes, threads)


def near_twins():
    """Words of every length, that differ in one byte or only in their length."""
    words = [
        b"a" * n + last + b"a" * m for n in range(27) for m in (0, 1, 8) for last in (b"a", b"\xe1")
    ]
    rng = random.Random(0)
    return b"".join(rng.choice(words) + rng.choice([b" ", b" ", b"\n"]) for _ in range(20_000))


def test_the_lexicon_serves_most_tokens_and_mistakes_none(monkeypatch):
    known, look_up = [], counting.look_up
    monkeypatch.setattr(counting, "look_up", lambda *a: known.append(look_up(*a)) or known[-1])
    assert_as_in_python([near_twins()], 2000, threads=1)
    assert sum(known) > 12_000


@pytest.mark.parametrize("threads", [1, 3])
def test_pruning_gives_the_same_with_a_lexicon_as_without(monkeypatch, threads):
    rng = random.Random(0)
    text = b" ".join(b"%d" % rng.paretovariate(0.3) for _ in range(30_000))
    with_one = read([text], 500, threads=threads, max_distinct=300)
    monkeypatch.setattr(counting, "lexicon_of", lambda table: counting.NO_LEXICON)
    assert with_one == read([text], 500, threads=1, max_distinct=300) and len(with_one[0]) < 29_000
