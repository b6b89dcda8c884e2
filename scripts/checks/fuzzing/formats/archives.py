"""fw2v's own archives and phrase models, with changed JSON and arrays, and true checksums."""

import copy
import functools
import io
import json
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from checks.fuzzing.compat_uses import NUMBERS, WORDS, compat_uses
from checks.fuzzing.uses import Use, run_command
from fw2v import compat
from fw2v.sgd.huffman import huffman_paths

Members = dict[str, Any]  # JSON as its value, and any other member as an array

_RELEASED = Path(__file__).parents[4] / "tests" / "released"
_QUICKLY = "-size 3 -iter 2 -min-count 1 -threads 1 -debug 0"
_SUBWORDS = "-maxn 4 -bucket 40"
_ITEMS = "-field item -group-by basket -items @items -item-features kind -item-name title"
# The command of each sample, in which @ starts the name of one of the `_inputs`.
_COMMANDS = {
    "text": "train -train @text -tokenize words -stopwords @stop -phrases @phrases -center 1",
    "tree": "train -train @text -hs 1 -cbow 1 -add-context 1",
    "positional": "train -train @text -positional 1 -add-context 1 -window 2",
    "subwords": f"train -train @text {_SUBWORDS}",
    "floret": f"train -train @text {_SUBWORDS} -hash floret",
    "baskets": f"train -train @baskets {_ITEMS}",
    "sessions": "train -train @text -lines sessions",
    "graph": "train -train @edges -graph 1 -walks 2 -walk-length 5",
    "glove": "glove -train @text",
    "nnlm": "nnlm -train @text -hidden 2 -context 2",
    "classifier": f"supervised -train @labelled -word-ngrams 2 {_SUBWORDS}",
}
_CHECKPOINT = ".checkpoint"
_PARTS = "progress", "notes", "classifier", "items", "subwords", "corpora"
_NAMES_OF_NUMBERS = "counts", "buckets", "feature-rows", "pair-starts", "pair-partners"
_DTYPES = {".i64": "<i8", ".f32": "<f4"}

_WHOLE_NUMBERS = [0, 1, 2, 3, 5, 33, 101, 10_001, -1, -2, 10**7, 2**31 - 1, 2**31, 2**32 + 1]
_WHOLE_NUMBERS += [2**62, 2**63 - 1, -(2**63)]
_FLOATS = [0.0, 0.5, -1.0, 1e-40, 3e38, float("nan"), float("inf"), float("-inf")]
_STRINGS = ["", " ", "\0", "a\nb", "\ud800", "\udce9", "</s>", "<unk>", "7", "x" * 3000, "(", "\t"]
_NAMES = ["word2vec", "glove", "nnlm", "classifier", "text", "baskets", "sessions", "walks"]
_NAMES += ["hs", "ova", "plain", "softmax", "floret", "auto", "file", "# pass 2"]
_NAMES += [f"fw2v {noun}" for noun in ("model", "checkpoint", "classifier", "language model")]
_OTHERS: list[object] = [
    None,
    True,
    False,
    [],
    {},
    [[]],
    [1],
    ["a"],
    {"a": 1},
    2**64,
    10**400,
    1e308,
]
_DEPTH = 900  # of lists within lists, which is nearly as deep as Python's json can go


def _inputs() -> dict[str, str]:
    lines = [" ".join(f"w{(line + step * step) % 9}" for step in range(5)) for line in range(30)]
    baskets = (f"{row // 3},w{row * 5 % 7}" for row in range(60))
    return {
        "text": "\n".join(lines),
        "stop": "w8",
        "phrases": "w1 w2",
        "baskets": "\n".join(["basket,item", *baskets]),
        "items": "\n".join(["item,kind,title", *(f"w{n},k{n % 3},T{n}" for n in range(8))]),
        "edges": "\n".join(f"w{node} w{(node + 1) % 8}" for node in range(8)),
        "labelled": "\n".join(f"__label__{row % 3} {line}" for row, line in enumerate(lines)),
    }


def _command(name: str, folder: Path) -> list[str | Path]:
    """Return the command that trained a sample from the inputs in `folder`."""
    arguments = f"{_COMMANDS[name]} {_QUICKLY}".split()
    return [folder / word[1:] if word.startswith("@") else word for word in arguments]


def _compat_samples(folder: Path) -> list[Path]:
    """Return files that `fw2v.compat` saved, whose notes hold what only gensim's API has."""
    options: dict[str, Any] = {
        "vector_size": 3,
        "sample": 0,
        "min_count": 1,
        "workers": 1,
        "epochs": 1,
    }
    model: Any = compat.Word2Vec(NUMBERS, sg=1, hs=1, **options)
    model.history = [{"loss": 1.5}, ("a", np.arange(3)), {b"b"}]
    model.wv.set_vecattr(0, "price", 2.5)
    model.wv.vectors_lockf = np.arange(len(model.wv), dtype=np.float32) % 2
    paths = huffman_paths(model.wv.expandos["count"])
    model._tree = {"lengths": np.diff(paths.starts).tolist(), "turns": paths.turns.tolist()}
    subwords = compat.FastText(WORDS, bucket=30, **options)
    model.total_train_time = subwords.total_train_time = 1.0  # A seed must name the same file.
    doubles = compat.KeyedVectors(2, dtype=np.float64)
    doubles.add_vectors(["a", 7], np.full((2, 2), 0.1))
    phrases = compat.models.Phrases(
        WORDS, 1, threshold=0.1, scoring="npmi", connector_words=["wörd0"]
    )
    saved = {
        "compat-model": model,
        "compat-subwords": subwords,
        "compat-doubles": doubles,
        "phrases-counted": phrases,
    }
    for name, content in saved.items():
        content.save(folder / name)
    return [folder / name for name in saved]


def samples(folder: Path) -> list[Path]:
    """Return a new model and a half-done checkpoint of each kind, and all that releases wrote."""
    for name, content in _inputs().items():
        (folder / name).write_text(f"{content}\n", "utf-8")
    paths = []
    for name in _COMMANDS:
        model = folder / f"{name}.fw2v"
        checkpoint = folder / f"{name}{_CHECKPOINT}"
        checkpoint.unlink(missing_ok=True)
        run_command(*_command(name, folder), "-save-model", model, "-checkpoint", checkpoint)
        members = _members_of(checkpoint.read_bytes())
        members["record.json"]["finished"] = False
        members["record.json"]["progress"]["step"] //= 2
        _write(members, checkpoint)
        paths += [model, checkpoint]
    paths += _compat_samples(folder) + sorted(_RELEASED.glob("phrase-model-*"))
    released = sorted(path for path in _RELEASED.iterdir() if not path.suffix)
    return paths + [path for path in released if path.is_file() and zipfile.is_zipfile(path)]


def more_uses(sample: Path, path: Path) -> list[Use]:
    """Return the resumption from a copy of a checkpoint, or the uses through `fw2v.compat`."""
    if sample.suffix != _CHECKPOINT:
        return compat_uses(sample, path)
    resumed = shutil.copy(path, path.with_name("resumed"))
    resuming = "-checkpoint", resumed, "-resume", "1", "-save-model", path.with_name("resumed.fw2v")
    return [lambda: run_command(*_command(sample.stem, sample.parent), *resuming)]


def _members_of(content: bytes) -> Members:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return {
        name: json.loads(member)
        if name.endswith(".json")
        else np.frombuffer(member, _DTYPES.get(Path(name).suffix, np.uint8)).copy()
        for name, member in members.items()
    }


def _write(members: Members, path: Path, compressed: str | None = None) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in members.items():
            content = member.tobytes() if isinstance(member, np.ndarray) else json.dumps(member)
            method = zipfile.ZIP_DEFLATED if name == compressed else zipfile.ZIP_STORED
            archive.writestr(name, content, method)


def _another_value(value: Any, random: Random) -> Any:
    """Return a value that is mostly of the same type, as such a one gets further."""
    if random.random() < 0.01:
        return functools.reduce(lambda inner, _: [inner], range(_DEPTH), value)
    if random.random() < 0.7:
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            near = [value + 1, value - 1, value * 2, int(not value)]
            return random.choice(random.choice([near, _WHOLE_NUMBERS]))
        if isinstance(value, float):
            return random.choice(_FLOATS)
        if isinstance(value, str):
            return random.choice(random.choice([_STRINGS, _NAMES]))
        if isinstance(value, list) and value:
            return random.choice([value[:-1], value[:1], value + value[-1:], value[::-1]])
    pool: list[Any] = random.choice([_WHOLE_NUMBERS, _FLOATS, _STRINGS, _OTHERS, _OTHERS])
    return copy.deepcopy(random.choice(pool))


def _change_within(container: Any, random: Random) -> None:
    """Replace or remove one value, at any depth of a list or an object that is not empty."""
    keys = list(container) if isinstance(container, dict) else list(range(len(container)))
    # An object with more entries is entered more often, so that each setting has its turn.
    weights = [1 + len(container[key]) / 2 if type(container[key]) is dict else 1 for key in keys]
    (key,) = random.choices(keys, weights)
    value = container[key]
    if isinstance(value, list | dict) and value and random.random() < 0.8:
        _change_within(value, random)
    elif random.random() < 0.15:
        del container[key]
    else:
        container[key] = _another_value(value, random)


def _change_record(members: Members, random: Random) -> None:
    _change_within(members["record.json"], random)


def _change_part(members: Members, random: Random) -> None:
    """Change a part of the record that only this kind of archive has."""
    record = members["record.json"]
    parts = [record[name] for name in _PARTS if record.get(name)]
    _change_within(random.choice(parts or [record]), random)


def _change_words(members: Members, random: Random) -> None:
    words = members["words.json"]
    if not words:
        words.append("w0")
    elif random.random() < 0.3:
        words[random.randrange(len(words))] = random.choice(words)
    else:
        _change_within(words, random)


def _arrays(members: Members, suffix: str) -> list[str]:
    return [name for name in members if name.endswith(suffix) and len(members[name])]


def _change_numbers(members: Members, random: Random) -> None:
    integers = _arrays(members, ".i64")
    floats = _arrays(members, ".f32")
    if not (integers or floats):
        return  # An earlier change has emptied them.
    is_whole = not floats or (bool(integers) and random.random() < 0.8)
    name = random.choice(integers if is_whole else floats)
    array = members[name]
    place = random.choice([slice(None), 0, -1, random.randrange(len(array))])
    if random.random() < 0.2:
        members[name] = random.choice([array[:-1], array[:0], array[::-1], np.tile(array, 2)])
    else:
        array[place] = random.choice(_WHOLE_NUMBERS) if is_whole else random.choice(_FLOATS)


def _reshape(members: Members, random: Random) -> None:
    """Give one matrix, or all, another shape and the bytes to match."""
    shapes = members["record.json"]["shapes"]
    names = random.choice([list(shapes), [random.choice(list(shapes))]])
    more_rows = random.choice([0, 0, -1, 1, -(10**9)])
    more_columns = random.choice([0, 0, -1, 1, 20])
    for name in names:
        rows, size = shapes[name]
        rows = max(rows + more_rows, 0)
        size = random.choice(_WHOLE_NUMBERS) if rows == 0 else size + more_columns
        shapes[name] = [rows, size]
        members[f"{name}.f32"] = np.resize(members[f"{name}.f32"], max(rows * size, 0))
        if "checksums.json" in members and random.random() < 0.1:
            members["checksums.json"][name]["rows"] = random.choice(_WHOLE_NUMBERS)


def _cut_vocabulary(members: Members, random: Random) -> None:
    """Keep only the first few words, in everything that has an entry for each."""
    before = len(members["words.json"])
    kept = random.randrange(3)
    del members["words.json"][kept:]
    for name, shape in members["record.json"]["shapes"].items():
        if shape[0] == before:
            shape[0] = kept
            members[f"{name}.f32"] = members[f"{name}.f32"][: kept * shape[1]]
    if "counts.i64" in members:
        members["counts.i64"] = members["counts.i64"][:kept]
    if "pair-starts.i64" in members:
        members["pair-starts.i64"] = np.zeros(kept + 1, "<i8")
        members["pair-partners.i64"] = members["pair-weights.i64"] = np.empty(0, "<i8")


def _move_member(members: Members, random: Random) -> None:
    """Remove an array, or put it under the name of one that another kind of model has."""
    shapes = members["record.json"]["shapes"]
    name = random.choice([name for name in members if not name.endswith(".json")])
    stem, suffix = name.rsplit(".", 1)
    array = members.pop(name)
    shape = shapes.pop(stem, None)
    if random.random() < 0.5:
        stems = ["inputs", "outputs", "tree", "features", "ngrams", "composed", "squares", "other"]
        stem = random.choice(stems if shape else _NAMES_OF_NUMBERS)
        members[f"{stem}.{suffix}"] = array
        shapes |= {stem: shape} if shape else {}


# Each change has a weight, by which it is chosen.
_CHANGES: dict[Callable[[Members, Random], None], int] = {
    _change_numbers: 4,
    _reshape: 2,
    _change_words: 2,
    _cut_vocabulary: 1,
    _move_member: 2,
    _change_part: 8,
    _change_record: 12,
}


def changed(sample: Path, random: Random, folder: Path) -> Path:
    """Write a copy of `sample` with one change, or with two."""
    path = folder / "model.fw2v"
    if not zipfile.is_zipfile(sample):
        phrases = json.loads(sample.read_bytes())
        _change_within(phrases, random)
        path.write_text(json.dumps(phrases), "utf-8")
        return path
    members = _members_of(sample.read_bytes())
    (change,) = random.choices(list(_CHANGES), list(_CHANGES.values()))
    change(members, random)
    for name, blocks in members.get("checksums.json", {}).items():
        blocks["crc32"] = [zlib.crc32(members.get(f"{name}.f32", np.empty(0)).tobytes())]
    if random.random() < 0.25:
        _change_record(members, random)
    _write(
        members, path, compressed=random.choice(list(members)) if random.random() < 0.01 else None
    )
    return path
