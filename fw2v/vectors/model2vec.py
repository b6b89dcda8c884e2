"""Writing vectors and their text rules as a static model of model2vec."""

import contextlib
import json
import os
import struct
from typing import BinaryIO

import numpy as np

from fw2v import io
from fw2v.formats.archive import row_slices
from fw2v.formats.records import Stored
from fw2v.progress import log
from fw2v.system.outputs import open_output
from fw2v.tokens.exported_tokenizer import tokenizer_record
from fw2v.tokens.text_rules import TextRules
from fw2v.types import SENTENCE_END, Floats
from fw2v.vectors.cosines import lengths

_MODULES = [
    {"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"}
]


def _write_safetensors(stream: BinaryIO, matrix: Floats) -> None:
    tensor = {"dtype": "F32", "shape": matrix.shape, "data_offsets": [0, matrix.nbytes]}
    header = json.dumps({"embeddings": tensor}).encode()
    header += b" " * (-len(header) % 8)
    stream.write(struct.pack("<Q", len(header)) + header)
    stream.writelines(rows.astype("<f4").tobytes() for rows in row_slices(matrix))


def write_model2vec(folder: str, stored: Stored, rules: TextRules) -> None:
    """Write the files of a model that embeds a text as `embed` does under these `rules`."""
    if stored.record.subwords:
        log.warning(
            "model2vec has no n-grams, so it skips the unknown words that embed would compose."
        )
    is_finite = np.isfinite(lengths(stored.matrix))
    rows = {word: row for row, word in enumerate(stored.words) if is_finite[row]}
    rows.pop(SENTENCE_END, None)
    unknown = "[UNK]"
    while unknown in rows:
        unknown += "_"
    matrix = np.zeros((len(rows) + 1, stored.matrix.shape[1]), np.float32)
    np.take(stored.matrix, list(rows.values()), 0, matrix[:-1], "clip")
    config = {"model_type": "model2vec", "architectures": ["StaticModel"], "normalize": False}
    config |= {"hidden_dim": matrix.shape[1], "embedding_dtype": "float32", "max_length": None}
    records = config, _MODULES, tokenizer_record(rules, [*rows, unknown])
    paths = io.paths_written(folder, "model2vec")
    os.makedirs(folder, exist_ok=True)
    with contextlib.ExitStack() as stack:
        weights, *others = (stack.enter_context(open_output(path)) for path in paths)
        _write_safetensors(weights, matrix)
        for stream, record in zip(others, records, strict=True):
            stream.write(json.dumps(record, ensure_ascii=False).encode())
        for stream in weights, *others:
            stream.flush()
