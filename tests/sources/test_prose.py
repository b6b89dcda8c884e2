"""`-tokenize auto`, the refusal of tables without `-field`, and HTML in raw text."""

import email
import json
import random
import re
import uuid
from pathlib import Path

import numpy as np
import pytest
from data.sample_data import datapath
from hypothesis import given
from hypothesis import strategies as st

import fw2v as api
from fw2v.sources import source as sources
from fw2v.sources.prose import is_prose
from fw2v.tokens.markup import without_markup

NEWS = Path(datapath("lee_background.cor")).read_text("utf-8")
WORDS = re.findall("[a-z]{3,}", NEWS)
rng = random.Random(0)


def word():
    return rng.choice(WORDS)


def number(digits=3):
    return rng.randrange(1, 10**digits)


ITEMS = {
    "numbers": number,
    "decimals": lambda: f"{number()}.{number(1)}",
    "stock units": lambda: f"SKU-{number()}.{word()}",
    "ontology ids": lambda: f"GO:{number(6)}",
    "uuids": lambda: uuid.UUID(int=rng.getrandbits(128)),
    "hosts": lambda: f"{word()}.{word()}.com",
    "hosts with a root": lambda: f"{word()}.com.",
    "ip addresses": lambda: ".".join(str(number(2)) for _ in range(4)),
    "urls": lambda: f"https://{word()}.org/{word()}?id={number()}",
    "e-mail addresses": lambda: f"{word()}@{word()}.org,",
    "paths": lambda: f"/{word()}/{word()}.txt",
    "streets": lambda: f"{number()} {word().title()} St., {word().title()}, NY {number(5)}",
    "streets in lower case": lambda: f"flat {number(1)}, {word()} rd., {word()} {word()},",
    "names": lambda: f"{word().title()} {word().title()} {word().title()} Jr.,",
    "baskets with commas": lambda: f"{word()} {word()} {word()},",
    "tagged words": lambda: f"{word()}/NN {word()}_VB ./.",
    "tokens": word,
    "tokens with abbreviations": lambda: f"mr. {' '.join(word() for _ in range(12))} , {word()} .",
    "subword pieces": lambda: f"{word()}@@ ##{word()} {word()}.",
    "log lines": lambda: f"2024-01-0{number(1)} 12:00:0{number(1)} INFO: {word()} {word()} done.",
    "C": lambda: f"if ({word()}) {{ return {word()}({word()}, {word()}); }}",
    "SQL": lambda: f"select {word()}, {word()} from {word()} where {word()} = {number()};",
}
PROSE = {
    "news": NEWS,
    "news in lower case": NEWS.lower(),
    "news in HTML": "".join(f'<p class="a b">{x}</p><br />\n' for x in NEWS.splitlines()),
    "German": "Als er am Morgen erwachte, lag Schnee auf den Dächern. »Schön«, sagte die Frau.",
    "French": "Il n'y avait personne, dit-elle ; la rue était vide. « Et alors ? » Rien du tout.",
    "Russian": "Утром шёл дождь, и мы остались дома. Вечером пришли гости, все были рады.",
    "Hindi": "आज सुबह बारिश हुई, इसलिए हम घर पर रहे। शाम को मेहमान आए और सब खुश थे।",
    "Arabic": "ذهب الولد إلى المدرسة، ثم عاد إلى البيت. كان الجو جميلا في ذلك اليوم.",
}


@pytest.mark.parametrize("kind", PROSE)
def test_prose_is_recognised(kind):
    assert is_prose(PROSE[kind].encode())


@pytest.mark.parametrize("kind", ITEMS)
@pytest.mark.parametrize("per_line", [1, 10])
def test_ids_addresses_and_tokens_are_not_prose(kind, per_line):
    lines = (" ".join(str(ITEMS[kind]()) for _ in range(per_line)) for _ in range(300))
    assert not is_prose("\n".join(lines).encode())


def test_real_code_and_real_tokenized_text_are_not_prose():
    code = [p for p in Path(email.__file__).parents[1].glob("*.py") if p.stat().st_size > 3000]
    assert len(code) > 50 and not [path for path in code if is_prose(path.read_bytes())]
    assert not is_prose(re.sub(r"([^\w\s'-])", r" \1 ", NEWS).encode())
    for name in "pang_lee_polarity.cor", "head500.noblanks.cor", "questions-words.txt":
        assert not is_prose(Path(datapath(name)).read_bytes()[:200_000])


@given(st.binary(max_size=200) | st.text(max_size=200).map(lambda x: x.encode(errors="replace")))
def test_any_bytes_are_judged_and_keep_their_lines(text):
    assert is_prose(text) in (True, False)
    assert len(without_markup(text + b".").splitlines()) == len((text + b".").splitlines())


def test_the_choice_is_printed_stored_and_the_same_for_any_source(fw2v):
    Path("news").write_text(NEWS, "utf-8")
    flags = {"size": 4, "iter": 1, "threads": 1}
    assert "-tokenize words" in fw2v("train -train news -size 4 -iter 1 -save-model model").err
    model = api.load("model")
    assert model.report["settings"]["tokenize"] == "words" and "said." not in model
    once = api.train(texts=iter(NEWS.splitlines()), **flags)
    assert np.array_equal(once.matrix, api.train("news", tokenize="words", **flags).matrix)
    assert "said." in api.train("news", preset="classic", **flags)
    assert "said." in api.train([line.split() for line in NEWS.splitlines()], **flags)


def test_lists_of_tokens_in_a_table_are_never_split(tokenized):
    rows = [json.dumps({"text": line.split()}) for line in NEWS.splitlines()[:20]]
    first = " ".join(NEWS.splitlines()[0].split())
    Path("rows.jsonl").write_text("\n".join(rows))
    assert tokenized("-train rows.jsonl -field text", warned="attached")[0] == first


def test_bare_vectors_of_words_embed_raw_text_and_those_of_ids_do_not():
    words, ids = (api.WordVectors(x, np.eye(2)) for x in (["war", "peace"], ["7", "sku-7"]))
    assert words.embed(["war, peace."]).tolist() == [[0.5, 0.5]]
    assert ids.embed(["sku-7 item-7"]).tolist() == [[0, 1]]


ROWS = [
    (k, line[:80].replace('"', "").replace(",", "")) for k, line in enumerate(NEWS.splitlines())
]
TABLES = {
    "a.csv": "id,text\n" + "".join(f"{k},{text}\n" for k, text in ROWS),
    "export.txt": "id;text\n" + "".join(f'{k};"{text}"\n' for k, text in ROWS),
    "a.tsv": "id\ttext\n" + "".join(f"d{k}\t{text}\n" for k, text in ROWS),
    "items.csv": "id,text\n" + "".join(f"u{k},i{k}\n" for k, _ in ROWS),
    "a.jsonl": "".join(json.dumps({"id": k, "text": text}) + "\n" for k, text in ROWS),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("saved", ["{}", "\ufeff{}"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_table_without_field_is_refused_with_its_columns(fw2v, name, saved, ending):
    Path(name).write_bytes(saved.format(TABLES[name]).replace("\n", ending).encode())
    for command in "train", "train -tokenize words", "tokenize":
        outcome = fw2v(f"{command} -train {name}", status=2)
        assert "-field" in outcome.err and "'id', 'text'" in outcome.err
    fw2v(f"tokenize -train {name} -unit line")


def test_a_table_among_texts_is_refused(fw2v):
    Path("texts").mkdir()
    Path("texts/a.txt").write_text(NEWS, "utf-8")
    Path("texts/b.csv").write_text(TABLES["a.csv"], "utf-8")
    assert "b.csv is a table" in fw2v("train -train texts", status=2).err


@pytest.mark.parametrize("name", ["corpus.txt", "corpus.tsv"])
@pytest.mark.parametrize("item", [word, number, lambda: f"w{number(2)}"])
def test_tokens_between_tabs_are_a_corpus(fw2v, name, item):
    Path(name).write_text("".join(f"{item()}\t{item()}\t{item()}\n" for _ in range(200)))
    fw2v(f"tokenize -train {name}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("one.<br /><br />two<BR>three", "one two three"),
        ('<a href="http://a.b/c?d=e" title="x y">one</a> <!-- a note -->two', "one two"),
        ('<doc id="7" title="x">one</doc>', "one"),
        ("caf&eacute; &amp; it&#39;s&nbsp;AT&T &unknown;", "café it's AT T unknown"),
        ("a < b and c > d, <unk> List<String> <me@a.org>", "a b and c d unk List String me a org"),
    ],
)
@pytest.mark.parametrize("chunk_bytes", [3, 7, 1 << 20])
def test_words_drops_tags_wherever_chunks_end(tokenized, monkeypatch, text, words, chunk_bytes):
    monkeypatch.setattr(sources, "CHUNK_BYTES", chunk_bytes)
    Path("page").write_text(text + "\n", "utf-8")
    assert tokenized("-train page -tokenize words") == [words]


def test_the_first_rules_keep_tags_as_words(tokenized):
    Path("page").write_text("one<br />two\n")
    assert tokenized("-train page -tokenize words -text-rules 1") == ["one br two"]
