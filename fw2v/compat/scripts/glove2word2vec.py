import os

from fw2v import io
from fw2v.compat.files import FilePath, existing


def glove2word2vec(glove_input_file: FilePath, word2vec_output_file: FilePath) -> tuple[int, ...]:
    """Write GloVe's vectors with word2vec's header, and return their number and size."""
    stored = io.read_vectors(existing(glove_input_file))
    io.write_vectors(
        os.fspath(word2vec_output_file), stored.words, stored.matrix, False, exact=True
    )
    return stored.matrix.shape
