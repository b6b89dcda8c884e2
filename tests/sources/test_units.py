"""Words that are broken at a line's end are mended, and suspended hyphens are not."""

import pytest

from fw2v.sources.units import in_units


def unwrapped(text, text_rules=3, piece_bytes=1000):
    data = text.encode()
    pieces = [data[at : at + piece_bytes] for at in range(0, len(data), piece_bytes)]
    return " ".join(b"".join(in_units(pieces, "paragraph", text_rules)).decode().split())


@pytest.mark.parametrize(
    "text",
    [
        "pre-\nand post-war",
        "first-\nor second-order",
        "ten-\nto twelve-year-olds",
        "over-\nand/or underpaid",
        "Feld-\nund Gartenbau",
        "Ein-\r\n  oder Ausgang",
        "Vor-\nbzw. Nachteile",
        "IN-\nUND AUSLAND",
    ],
)
def test_a_suspended_hyphen_reads_as_it_does_on_one_line(text):
    assert unwrapped(text) == " ".join(text.split())


@pytest.mark.parametrize(
    "text",
    [
        "govern-\nment fell",
        "the col-\nor of it",
        "a pota-\nto and a mi-\nnor",
        "Frau-\nen und Kinder",
        "Alex-\nander left",
        "thous\N{SOFT HYPHEN}\nand years",
    ],
)
def test_a_broken_word_is_mended(text):
    assert unwrapped(text) == text.replace("-\n", "").replace("\N{SOFT HYPHEN}\n", "")


def test_the_end_of_a_piece_changes_nothing():
    text = "some first-\nor second-order col-\nor, pre-\nand post-war " * 12
    for piece_bytes in range(1, 70):
        assert unwrapped(text, piece_bytes=piece_bytes) == unwrapped(text)


def test_version_2_mends_a_suspended_hyphen_too():
    assert unwrapped("pre-\nand post-war", text_rules=2) == "preand post-war"
