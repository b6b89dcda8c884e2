"""The tokenizer against Python's own `bytes.split`."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fw2v.progress import ignore
from fw2v.settings.text import CorpusSettings
from fw2v.text import sources
from fw2v.text.counting import count_corpus
from fw2v.text.spool import Spool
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


@given(st.lists(texts, min_size=1, max_size=3), st.integers(1, 50), st.sampled_from([1, 3]))
def test_any_bytes_with_chunks_ending_anywhere(shards, chunk_bytes, threads):
    names = [f"shard{number}" for number in range(len(shards))]
    for name, shard in zip(names, shards, strict=True):
        Path(name).write_bytes(shard)
    with pytest.MonkeyPatch.context() as patch, Spool() as spool:
        patch.setattr(sources, "CHUNK_BYTES", chunk_bytes)
        settings = CorpusSettings(threads=threads)
        counted = count_corpus(sources.Source(names).chunks(settings), spool, settings, ignore)
        ids = spool.read(0, spool.length)
    words = [word for _, listing in counted.listings() for word in listing.split()]
    expected = split_in_python(b"\n".join(shards))
    spelt = [b"\n" if word == LINE_END else words[word] for word in ids]
    assert spelt == [token for line in expected for token in (*line, b"\n")]
    counts = Counter(token for line in expected for token in line)
    assert dict(zip(words, counted.counts, strict=True)) == counts
