"""gensim's saved models, vectors and phrases, with their side files. The samples need gensim."""

import gzip
import io
import shutil
import zipfile
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from checks.fuzzing.compat_uses import NUMBERS, WORDS, compat_uses
from checks.fuzzing.pickle_changes import (
    changed_array,
    changed_graph,
    changed_opcodes,
    dump_graph,
    load_graph,
)

_OLD_FILES = (
    "compatible-hash-true.model",
    "old_w2v_models/w2v_0.13.0.mdl",
    "old_w2v_models/w2v_2.3.0.mdl",
    "old_w2v_models/w2v_3.4.0.mdl",
    "phrases-3.6.0.model",
    "phraser-no-scoring.pkl",
)
_NPY_FIELDS = {
    "descr": ["|O", "<f8", "<U1", "<V0", "<M8[s]", [("a", "<f4")], ("<f4", (2**30,)), "", 1],
    "fortran_order": [True, 1, None],
    "shape": [(), (0,), (-1, 4), (2**40, 2**40), (2**39, 0), (1,) * 40, (True, 4), (1.5,), [4]],
}


def samples(folder: Path) -> list[Path]:
    """Write a small file of each kind that gensim saves, and copy some of older releases."""
    from gensim import models
    from gensim.test.utils import datapath

    options = {"vector_size": 4, "min_count": 1, "workers": 1, "epochs": 1}
    skipgram = models.Word2Vec(WORDS, sg=1, hs=1, **options)
    skipgram.history = [{"loss": 1.5}, ("a", np.arange(3))]
    skipgram.wv.set_vecattr(0, "tag", "first")
    skipgram.wv.vectors_lockf = np.arange(len(skipgram.wv), dtype=np.float32) % 2
    subwords = models.FastText(WORDS, bucket=30, hs=1, **options)
    phrases = models.Phrases(WORDS, min_count=1, threshold=0.1, connector_words=["wörd0"])
    saved = {
        "skipgram": skipgram,
        "skipgram-apart": skipgram,
        "numbers": models.Word2Vec(NUMBERS, **options),
        "tree": models.Word2Vec(WORDS, hs=1, negative=0, **options),
        "vectors": skipgram.wv,
        "subwords": subwords,
        "subwords-apart": subwords,
        "subwords-apart.gz": subwords,
        "subword-vectors": subwords.wv,
        "phrases": phrases,
        "phrases-frozen": phrases.freeze(),
    }
    for model in *saved.values(), *(getattr(model, "wv", model) for model in saved.values()):
        # These hold times, and a seed must name the same file in every run.
        model.lifecycle_events = None
        if hasattr(model, "total_train_time"):
            model.total_train_time = 1.0
    for name, model in saved.items():
        model.save(str(folder / name), sep_limit=1 if "apart" in name else 1 << 20)
    old_paths = [Path(shutil.copy(datapath(name), folder)) for name in _OLD_FILES]
    return [*(folder / name for name in saved), *old_paths]


def _changed_bytes(content: bytes, random: Random) -> bytes:
    at = random.randrange(len(content))
    rest = b"" if random.random() < 0.1 else content[at + 1 :]
    return content[:at] + bytes([random.randrange(256)]) + rest


def _changed_npy(content: bytes, random: Random) -> bytes:
    array = np.load(io.BytesIO(content), allow_pickle=True)
    stream = io.BytesIO()
    choice = random.randrange(3)
    if choice == 0:
        np.save(stream, changed_array(array, random))
        return stream.getvalue()
    if choice == 1:
        header: dict[str, Any] = dict(np.lib.format.header_data_from_array_1_0(array))
        field = random.choice(list(_NPY_FIELDS))
        values: Any = _NPY_FIELDS[field]
        header[field] = random.choice(values)
        np.lib.format.write_array_header_1_0(stream, header)
        return stream.getvalue() + array.tobytes()
    return _changed_bytes(content[:128], random) + content[128:]


def _change_side_file(path: Path, random: Random) -> None:
    choice = random.random()
    if choice < 0.05:
        path.unlink()
    elif path.suffix == ".npy":
        path.write_bytes(_changed_npy(path.read_bytes(), random))
    elif choice < 0.4:
        path.write_bytes(_changed_bytes(path.read_bytes(), random))
    else:
        with zipfile.ZipFile(path) as archive:
            content = archive.read("val.npy")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("val.npy", _changed_npy(content, random))
            if choice > 0.9:
                archive.getinfo("val.npy").file_size = random.choice([0, 10**7, 10**9, 2**60])


def changed(sample: Path, random: Random, folder: Path) -> Path:
    """Write a copy of `sample` with changes to its objects, its opcodes or a side file."""
    originals = sorted(sample.parent.glob(f"{sample.name}.*.np[yz]"))
    is_compressed = sample.suffix == ".gz"
    side_files = [
        Path(shutil.copy(path, folder))
        for path in originals
        if is_compressed == (path.suffix == ".npz")
    ]
    content = gzip.decompress(sample.read_bytes()) if is_compressed else sample.read_bytes()
    choice = random.random()
    if choice < 0.2:
        content = changed_opcodes(content, random)
    elif choice < 0.5 and side_files:
        _change_side_file(random.choice(side_files), random)
    else:
        graph = load_graph(content)
        for _ in range(random.choice([1, 1, 2, 3])):
            graph = changed_graph(graph, random)
        content = dump_graph(graph, random)
    path = folder / sample.name
    path.write_bytes(gzip.compress(content) if is_compressed else content)
    return path


more_uses = compat_uses
