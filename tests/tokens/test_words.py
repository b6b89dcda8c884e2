"""The rule of `-tokenize words`, against a plain statement of it."""

import sys
import unicodedata
from collections import Counter
from pathlib import Path

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from fw2v.settings.text import TextSettings
from fw2v.sources import source as sources
from fw2v.tokens.reader import TextReader
from fw2v.tokens.splitting import split_lines
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.types import LINE_END

RUN = r"[\p{L}\p{Nl}\p{Nd}][\p{L}\p{Nl}\p{Nd}\p{M}\u200c\u200d]*"
WORD = regex.compile(rf"{RUN}(?:(?:['_·׳״]|(?<=\d)[.,](?=\d)){RUN})*")
INVISIBLE = regex.compile(r"(?![\u200b-\u200d])\p{Cf}")


def words_of(line, lowercase=False):
    marked = regex.sub('(?<=[\u0580-\u05ff])"(?=[א-ת])', "״", line).replace("</s>", " ")
    clean = unicodedata.normalize("NFC", regex.sub("[’‘´＇]", "'", INVISIBLE.sub("", marked)))
    words = WORD.findall(clean)
    lowered = (word.lower().replace("i\u0307", "i") for word in words)
    return [unicodedata.normalize("NFC", word) for word in lowered] if lowercase else words


def dehyphenated(text):
    def joined(found):
        return found[0] if found["after"].isupper() and not found["before"].isupper() else ""

    hyphen = r"[-\xad\u2010][ \t]*\n[ \t]*"
    return regex.sub(
        rf"(?<=(?P<before>[\p{{L}}\p{{M}}])){hyphen}(?=(?P<after>\p{{L}}))", joined, text
    )


def known_to_both(character):
    """Python and `regex` may have other versions of Unicode."""
    category = unicodedata.category(character)
    return category not in ("Cn", "Cs") and regex.match(rf"\p{{{category}}}", character)


AWKWARD = [
    *'א"',
    "-\n",
    *" \n\r\t'’_.,-=·1٣aEΣİя中，\u0301\u0323\u0338\u093f\xad\xa0\u200b\u200c\ufeff𝐀",
    "\r\n",
    "</s>",
]
characters = st.characters(codec="utf-8", min_codepoint=1).filter(known_to_both)
texts = st.lists(st.sampled_from(AWKWARD) | characters, max_size=60).map("".join)


@pytest.mark.parametrize("unit", ["line", "paragraph", "file"])
@given(st.lists(texts, min_size=1, max_size=3), st.integers(1, 30), st.booleans())
def test_any_text_with_chunks_ending_anywhere(unit, shards, chunk_bytes, lowercase):
    names = [f"shard{number}" for number in range(len(shards))]
    for name, shard in zip(names, shards, strict=True):
        Path(name).write_bytes(shard.encode())
    settings = TextSettings(tokenize="words", lowercase=lowercase, threads=3)
    source = sources.Source(names, rules=TextRules(unit=unit).with_splitting(settings))
    with pytest.MonkeyPatch.context() as patch, Spool() as spool:
        patch.setattr(sources, "CHUNK_BYTES", chunk_bytes)
        counted = TextReader(source.rules).read(source.chunks(settings), spool, settings)
        ids = spool.read(0, spool.length)
    words = [word.decode() for _, listing in counted.listings() for word in listing.split()]
    ending = {"line": "\n", "paragraph": "\n[ \t\v\f]*\n", "file": "\0"}[unit]
    plain = [regex.sub("\r\n?", "\n", text) for text in shards]
    whole = plain if unit == "line" else map(dehyphenated, plain)
    units = [u for text in whole for u in regex.split(ending, text)]
    expected = [line for text in units if (line := words_of(text, lowercase))]
    spelt = ["\n" if word == LINE_END else words[word] for word in ids]
    assert spelt == [token for line in expected for token in (*line, "\n")]
    counts = Counter(token for line in expected for token in line)
    assert dict(zip(words, counted.counts, strict=True)) == counts


def test_every_character_in_every_place():
    everything = filter(known_to_both, map(chr, range(14, sys.maxunicode + 1)))
    unique = (c for c in everything if ord(c) % 7 == 0 or unicodedata.category(c) not in "Lo Co")
    lines = [f"{c}a{c}b 1{c}2 3.{c} ={c}" for c in unique]
    found = split_lines(lines, TextRules(tokenize="words", lowercase=True))
    for line, words in zip(lines, found, strict=True):
        assert [word.decode() for word in words] == words_of(line, True), ascii(line)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "“Don’t,” she said; 'don't.' The dogs' _very_ own",
            "Don't she said don't The dogs very own",
        ),
        (
            "well-known 3.14 1,000. U.S. a@b.org/x new_york",
            "well known 3.14 1,000 U S a b org x new_york",
        ),
        ('ארה"ב צה״ל "שלום" don´t', "ארה״ב צה״ל שלום don't"),
        ("cafe\u0301 Silben\xadtrennung", "café Silbentrennung"),
        ("हिन्दी भाषा। كَتَبَ، น้ำ می\u200cخواهم", "हिन्दी भाषा كَتَبَ น้ำ می\u200cخواهم"),
    ],
)
def test_the_examples_of_the_manual(tokenized, text, words):
    Path("text").write_text(text, "utf-8")
    assert tokenized("-train text -tokenize words") == [words]


@pytest.mark.parametrize(
    "damage", [b"\xe9", b"\x92", b"\xc0\xa0", b"\xe0\x80\xa0", b"\xed\xa0\x80", b"\xf7\xbf\xbf\xbf"]
)
def test_an_invalid_byte_costs_its_whole_word_and_a_warning(tokenized, damage):
    Path("text").write_bytes(b"one, caf" + damage + b"s, two" + b" more" * 999)
    found = tokenized("-train text -tokenize words", warned="-encoding")
    assert found == ["one two" + " more" * 999]


def test_a_long_segment_without_spaces_loses_no_word(tokenized, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 5000)
    Path("text").write_text("ab,1,2;" * 3000 + "é—" * 9000, "utf-8")
    assert tokenized("-train text -tokenize words") == [("ab 1,2 " * 3000 + "é " * 9000).strip()]


def test_a_script_without_spaces_is_pointed_out(tokenized):
    Path("text").write_text("我们今天下午去图书馆看书，然后回家做晚饭。\n", "utf-8")
    assert tokenized("-train text -tokenize words", warned="segmenter")


@pytest.mark.parametrize("tokenize", ["none", "words"])
def test_a_capital_dotted_i_becomes_a_plain_one(tokenized, tokenize):
    Path("text").write_text("İzmir I\u0307ZMİR izmir", "utf-8")
    assert tokenized(f"-train text -lowercase 1 -tokenize {tokenize}") == ["izmir izmir izmir"]


def test_a_word_that_was_hyphenated_at_a_line_end_is_joined(tokenized):
    text = "an exam-\r\n  ple of GOV\xad\nERN, Anglo-\nSaxon 1990-\n95 a -\nb end-\n\nnew"
    Path("text").write_bytes(text.encode())
    assert tokenized("-train text -tokenize words -unit paragraph") == [
        "an example of GOVERN Anglo Saxon 1990 95 a b end",
        "new",
    ]
