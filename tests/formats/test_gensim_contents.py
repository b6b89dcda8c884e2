"""What scripts leave in gensim's files, and the numbers in those files that size memory."""

import bz2
import collections
import datetime
import decimal
import fractions
import functools
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from data.sample_data import datapath
from peer import gensim, needs_gensim

import fw2v as api
from fw2v import compat, io
from fw2v.formats.allowance import Allowance, OutOfProportion
from fw2v.formats.detect import Unreadable
from fw2v.formats.gensim_phrases import phrases_of
from fw2v.formats.pickles import as_list, read_pickle
from fw2v.formats.values import decode_value

pytestmark = needs_gensim

LINES = [[(first + step) % 12 for step in range(4)] for first in range(60)]
WORDS = [[f"word{number}" for number in line] for line in LINES]


class Slotted:
    __slots__ = ("value",)

    def __init__(self):
        self.value = 1

    def method(self):
        """A bound method is pickled as a call of getattr."""


class WithKeywords:
    def __getnewargs_ex__(self):
        return (), {"value": 1}


class Listing(list):
    pass


class Table(dict):
    pass


def script_function(
    worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count
):
    return bigram_count


def trained(kind="Word2Vec", sentences=WORDS, **options):
    kind = getattr(gensim.models, kind) if isinstance(kind, str) else kind
    if issubclass(kind, gensim.models.FastText):
        options["bucket"] = 50
    return kind(sentences, vector_size=4, min_count=1, workers=1, epochs=1, **options)


def subclass(base, monkeypatch):
    """Return a subclass of `base`, which pickle can find under its name."""
    kind = type(f"Own{base.__name__}", (base,), {"__module__": __name__})
    monkeypatch.setitem(globals(), kind.__name__, kind)
    return kind


def refusal(path="model"):
    with pytest.raises(api.Fw2vError) as caught:
        api.load(path)
    return str(caught.value)


def strange_values():
    circle = ([],)
    circle[0].append(circle)
    long_circle = ([], 1, 2, 3)
    long_circle[0].append(long_circle)
    doubled = ["text"]
    for _ in range(60):
        doubled = [doubled, doubled]
    noted = collections.OrderedDict(a=Slotted())
    noted.note = 1
    return {
        "slotted": Slotted(),
        "method": Slotted().method,
        "keywords": WithKeywords(),
        "listing": Listing([1, 2]),
        "table": Table(a=1),
        "queue": collections.deque([1]),
        "noted": noted,
        "partial": functools.partial(script_function, 1),
        "pattern": re.compile("a"),
        "moment": datetime.datetime(2020, 1, 2),
        "amounts": [decimal.Decimal(1), fractions.Fraction(1, 3), 1j, 7**3000],
        "odd_keys": {((1, 2), 3): 0, frozenset([1]): 1, b"x" * 300: 2, (): 3},
        "dates": [np.datetime64("2020-01-02"), np.zeros(2, "M8[s]"), np.longdouble(1)],
        "arrays": [np.zeros(2, "i4,f4"), np.zeros((1, 1, 1, 1)), np.ma.zeros(2)],
        "generator": np.random.default_rng(1),
        "circles": [circle, long_circle],
        "doubled": doubled,
    }


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_model_opens_whatever_else_it_holds(protocol):
    theirs = trained()
    added = {"version": 3, "history": [{"loss": 0.5, "note": None}], "scale": np.float32(2)}
    added |= {"ids": {7: (b"a", {"b"})}, "best": np.inf, "tagged": {"$type": "eval"}}
    vars(theirs).update(added | strange_values())
    theirs.wv.prices = np.arange(400, dtype=">i2").reshape(2, 200).T
    theirs.hashfxn = script_function
    theirs.save("model", pickle_protocol=protocol)
    ours = api.load("model")
    assert np.array_equal(ours.matrix, theirs.wv.vectors)
    assert decode_value(ours.record.notes["attributes"]) == added
    prices = decode_value(ours.record.notes["wv_attributes"]["prices"])
    assert np.array_equal(prices, theirs.wv.prices)
    assert ours.record.notes["unread"] == ["hashfxn", *strange_values()]


def test_a_function_that_is_stored_with_its_code_stays_data():
    cloudpickle = pytest.importorskip("cloudpickle")
    theirs = trained()
    theirs.rule = lambda word: Path("planted").touch()
    theirs.callback = type("Local", (), {"run": theirs.rule})()
    Path("model").write_bytes(cloudpickle.dumps(theirs))
    ours = api.load("model")
    assert np.array_equal(ours.matrix, theirs.wv.vectors)
    assert ours.record.notes["unread"] == ["rule", "callback"]


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
def test_a_subclass_opens_as_its_base_does(kind, monkeypatch):
    theirs = trained(subclass(getattr(gensim.models, kind), monkeypatch), window=2)
    theirs.wv.__class__ = subclass(type(theirs.wv), monkeypatch)
    theirs.save("model", sep_limit=1)
    ours = compat.Word2Vec.load("model")
    assert type(ours).__name__ == kind
    assert ours.window == 2
    assert np.allclose(ours.wv.vectors, theirs.wv.vectors, atol=1e-6)
    assert np.array_equal(ours.syn1neg, theirs.syn1neg)
    assert api.load("model").record.notes["subclass"].endswith(f".Own{kind}")


def test_a_subclass_of_doc2vec_is_not_taken_for_word2vec(monkeypatch):
    documents = [gensim.models.doc2vec.TaggedDocument(line, [0]) for line in WORDS]
    trained(subclass(gensim.models.Doc2Vec, monkeypatch), documents, dm=0).save("model")
    assert "OwnDoc2Vec', and not a Word2Vec" in refusal()


@pytest.mark.parametrize(
    "name", ["word2vec_old", "word2vec_3.3", "compatible-hash-true.model", "w2v-lee-v0.12.0"]
)
def test_no_attribute_of_an_old_release_is_taken_for_a_scripts(name):
    notes = api.load(datapath(name)).record.notes
    assert notes.keys().isdisjoint(["attributes", "wv_attributes", "unread", "subclass"])


@pytest.mark.parametrize("number", [float, np.float32, np.uint8, np.int64])
def test_whole_numbers_of_any_type_are_keys(number):
    theirs = trained(sentences=[list(map(number, line)) for line in LINES])
    theirs.save("model")
    row = theirs.wv.index_to_key.index(7)
    assert np.array_equal(api.load("model")["7"], theirs.wv.vectors[row])
    assert compat.Word2Vec.load("model").wv.index_to_key == theirs.wv.index_to_key


def test_other_keys_are_read_as_distinct_texts():
    keys = ["nan", float("nan"), float("nan"), 0.5, None, b"caf\xc3\xa9", ("a", 1), True]
    theirs = gensim.models.KeyedVectors(2, count=len(keys))
    theirs.index_to_key = keys
    theirs.save("model")
    words = ["nan", "nan_1", "nan_2", "0.5", "None", "café", "('a', 1)", "1"]
    assert api.load("model").words == words
    theirs.index_to_key[0] = datetime.date(2020, 1, 2)
    theirs.save("model")
    assert "a key of the type 'datetime.date'" in refusal()


@pytest.mark.parametrize(
    ("place", "name", "value", "message"),
    [
        ("model", "window", -1, "its window is -1"),
        ("model", "negative", 2**40, "its negative is 1,099,511,627,776"),
        ("model", "alpha", "fast", "its alpha is 'fast'"),
        ("model", "syn1neg", np.full((12, 4), "a"), "its syn1neg is not an array of numbers"),
        ("wv", "max_n", 10**6, "its maxn is 1000000"),
        ("wv", "min_n", 2**70, "its minn is"),
        ("wv", "bucket", -5, "its number of buckets is -5"),
        ("wv", "bucket", 51, "its vectors_ngrams have the shape (50, 4)"),
        ("wv", "hash2index", {row + 1: row for row in range(50)}, "name bucket 50"),
        ("wv", "hash2index", {row: row - 1 for row in range(50)}, "name a row"),
        ("wv", "vectors_vocab_lockf", np.array([np.nan]), "not all finite"),
        ("key", "count", 2**63 - 1, "its counts add up to more"),
        ("key", "point", np.arange(101), "a path in its tree is too long"),
    ],
)
def test_a_false_number_is_refused_by_name(place, name, value, message):
    theirs = trained("FastText", hs=1)
    if place == "key":
        theirs.wv.expandos[name][0] = value
    else:
        setattr(theirs if place == "model" else theirs.wv, name, value)
    theirs.save("model")
    assert message in refusal()


@pytest.mark.parametrize(("name", "value"), [("point", 12), ("code", 2)])
def test_a_path_must_stay_in_the_tree(name, value):
    theirs = trained(hs=1)
    theirs.wv.expandos[name][3][0] = value
    theirs.save("model")
    assert "leads outside the tree" in refusal()


def test_an_array_that_is_shared_without_end_is_refused():
    theirs = gensim.models.KeyedVectors(1)
    theirs.add_vectors(list(map(str, range(1000))), np.ones((1000, 1)))
    theirs.expandos["text"] = np.array(["x" * 100_000] * 1000, object)
    theirs.save("model")
    assert "far more data than its" in refusal()


def test_a_compressed_file_may_not_unpack_without_end():
    Path("model.bz2").write_bytes(bz2.compress(b"\x80\x04]" + b"\x8f" * (1 << 20) + b"."))
    assert "far more data than its" in refusal("model.bz2")
    theirs = gensim.models.KeyedVectors(2)
    theirs.add_vectors(["a", "b"], np.eye(2))
    theirs.save("model.gz", separately=["vectors"])
    with zipfile.ZipFile("model.gz.vectors.npz", "w") as archive:
        archive.writestr("val.npy", b"")
        archive.getinfo("val.npy").file_size = 1 << 30
    assert "far more data than its" in refusal("model.gz")


def read(body):
    return read_pickle(memoryview(b"\x80\x04" + body + b"."), Allowance(len(body)))


def test_the_reader_of_pickles_bounds_its_work():
    with pytest.raises(IndexError):
        read(b"]r\xff\xff\xff\x7f")
    with pytest.raises(OutOfProportion):
        read(b"cbuiltins\nset\nq\0](" + b"N" * 99_999 + b"e\x85q\1" + b"h\0h\1R" * 9999)
    with pytest.raises(Unreadable, match="same hash"):
        read(pickle.dumps([(2**61 - 1) * factor for factor in range(100)], 2)[2:-1])
    assert len(read(b"})" + b"\x85" * 100_000 + b"Ns")) == 1
    assert read(b"cm\nf\nq\0" + b"q\x010h\0h\1\x85R" * 30_000).name == "m.f"


def test_numbers_that_are_no_characters_are_no_text():
    with pytest.raises(ValueError, match=r"^$"):
        as_list(np.frombuffer(b"\xff" * 4, "U1"), Allowance(0))


def our_phrases(path):
    return io.read_gensim(str(path), *io.open_vectors(str(path)), phrases_of)


@pytest.mark.parametrize("kind", ["phrases", "phraser"])
@pytest.mark.parametrize(
    "release", ["3.6.0.model", "no-common-terms.pkl", "no-scoring.pkl", "scoring-str.pkl"]
)
def test_the_phrases_of_old_releases_are_read_as_gensim_reads_them(kind, release):
    path = datapath(f"{kind}-{release}")
    theirs = vars(gensim.models.Phrases.load(path))
    ours = our_phrases(path)
    assert ours.pop("scoring") == "default"
    assert set(ours.pop("connector_words")) == theirs["connector_words"]
    assert ours == {name: theirs[name] for name in ours}
    assert ("vocab" if kind == "phrases" else "phrasegrams") in ours


def test_phrases_keep_the_name_of_a_scripts_scorer():
    theirs = gensim.models.Phrases(WORDS, min_count=1, threshold=1, scoring=script_function)
    theirs.freeze().save("model")
    ours = our_phrases("model")
    assert ours["scorer_name"].endswith(".script_function")
    assert ours["phrasegrams"] == theirs.export_phrases() != {}
    theirs.vocab["word1"] = "many"
    theirs.save("model")
    with pytest.raises(api.Fw2vError, match="vocab is not a table of counts"):
        our_phrases("model")
