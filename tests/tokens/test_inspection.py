import json
import re
from pathlib import Path

import numpy as np
import pytest
from data.sample_data import datapath

PROSE = Path(datapath("lee_background.cor")).read_text("latin-1")
BASKETS = np.random.default_rng(0).integers(60, size=(500, 8)).tolist()


def baskets(spelling, join):
    return "\n".join(join([spelling(item) for item in basket]) for basket in BASKETS)


def han(item):
    return chr(0x4E00 + 7 * item) + chr(0x5E00 + 3 * item)


@pytest.fixture
def said(fw2v):
    def count(text, flags="", status=0):
        Path("text").write_text(text, "utf-8")
        return fw2v(f"train -train text -save-vocab vocab -debug 0 {flags}", status=status).err

    return count


@pytest.mark.parametrize(
    ("text", "status", "cause"),  # The status is 1 where no token is frequent enough to be kept.
    [
        (PROSE, 0, r"such as '\w+[,.]'.* punctuation attached"),
        (baskets(han, "".join), 1, "word segmenter"),
        (baskets(lambda item: chr(0xE01 + item % 40) * 4, "".join), 1, "word segmenter"),
        *[(baskets("item{}".format, mark.join), 1, "joined by commas") for mark in ",;|"],
        (baskets(str, ",".join), 1, "joined by commas"),
        (baskets("item{}".format, json.dumps), 0, "JSON"),
        (baskets("item{}".format, lambda items: json.dumps({"text": " ".join(items)})), 0, "JSON"),
        (baskets("item{}".format, lambda items: str(" ".join(items).encode())), 0, "literals"),
    ],
    ids=range(10),
)
def test_text_that_was_never_split_is_named(said, text, status, cause):
    as_tokens = "-tokenize none -unit line"
    assert re.search(f"does not look tokenized.*{cause}", said(text, as_tokens, status=status))
    assert "Lower -min-count" not in said(text, f"{as_tokens} -min-count 99999", status=1)


@pytest.mark.parametrize(
    "text",
    [
        re.sub(r"([^\w\s'-])", r" \1 ", PROSE),
        baskets(han, " ， ".join),
        *(
            baskets(spelling.format, " ".join)
            for spelling in ("{}", "1,{:03}", "sku:{}", "GO:00{}.1", "w{}|NOUN", "https://a.b/{}")
        ),
    ],
    ids=range(8),
)
def test_tokenized_text_and_ids_of_any_spelling_pass(said, text):
    assert not said(text)
