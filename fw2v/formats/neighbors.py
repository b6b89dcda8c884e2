"""Output formats for a word and its nearest neighbours."""

import json
import re
from collections.abc import Callable, Sequence

from fw2v.formats.tables import on_one_line, tsv_cell

Near = Sequence[tuple[str, float]]
Names = Callable[[str], str | None] | None  # gives an item's name, if the model has names

_SOLR_SPECIAL = re.compile(r"[\\,]|=(?=>)|^#")


def as_tsv(word: str, near: Near, names: Names = None) -> str:
    first = tsv_cell(word)
    if names:
        cells = ((tsv_cell(other), tsv_cell(names(other) or ""), cosine) for other, cosine in near)
        return "".join([f"{first}\t{other}\t{name}\t{cosine:f}\n" for other, name, cosine in cells])
    return "".join([f"{first}\t{tsv_cell(other)}\t{cosine:f}\n" for other, cosine in near])


def as_json(word: str, near: Near, names: Names = None) -> str:
    listed = [{"word": other, "cosine": round(cosine, 6)} for other, cosine in near]
    if names:
        listed = [
            own | {"name": names(other)} for own, (other, _) in zip(listed, near, strict=True)
        ]
    return json.dumps({"word": word, "neighbors": listed}, ensure_ascii=False) + "\n"


def as_solr(word: str, near: Near, names: Names = None) -> str:
    """Return a one-way synonym rule. It maps the word to itself too, or Solr would lose it."""
    terms = [_SOLR_SPECIAL.sub(r"\\\g<0>", on_one_line(w)) for w in (word, *(w for w, _ in near))]
    return f"{terms[0]} => {', '.join(terms)}\n" if near else ""


NEIGHBOR_FORMATS = {"tsv": as_tsv, "jsonl": as_json, "solr": as_solr}
