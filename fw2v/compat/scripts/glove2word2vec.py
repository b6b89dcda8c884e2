"""Converting GloVe's text format to word2vec's."""

from fw2v import io
from fw2v.compat.files import FilePath, existing, local_path


def glove2word2vec(glove_input_file: FilePath, word2vec_output_file: FilePath) -> tuple[int, ...]:
    """Write GloVe's vectors with word2vec's header.

    :param glove_input_file: The file to read.
    :param word2vec_output_file: The file to write.
    :return: The number of vectors, and their dimension.
    """
    stored = io.read_vectors(existing(glove_input_file))
    io.write_vectors(
        local_path(word2vec_output_file), stored.words, stored.matrix, binary=False, exact=True
    )
    return stored.matrix.shape
