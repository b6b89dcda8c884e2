"""The spelling of a classifier's text."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from fw2v.tokens.splitting import with_plain_spelling
from fw2v.tokens.text_rules import TextRules

PIECES = ["e", "<", " ", "é", "\u0301", "\u0323", "\u0338", "\u212b", "\u1100", "\u1161", "\udcc3"]


@given(st.lists(st.sampled_from([*PIECES, "\u00a0", "\u3000", "plain " * 900]), max_size=8))
def test_a_mostly_plain_text_is_spelt_as_any_other(pieces):
    text = "".join(pieces) + " plain" * 900
    expected = unicodedata.normalize("NFC", text.replace("\u00a0", " ").replace("\u3000", " "))
    found = with_plain_spelling(text.encode(errors="surrogateescape"), TextRules(tokenize="auto"))
    assert found == expected.encode(errors="surrogateescape")
