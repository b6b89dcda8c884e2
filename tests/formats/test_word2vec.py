import io
import re
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from data.sample_data import datapath
from hypothesis import example, given, settings
from hypothesis import strategies as st
from peer import KeyedVectors

from fw2v.errors import CutShortError, Fw2vError
from fw2v.formats import word2vec
from fw2v.io import write_vectors
from fw2v.runs.kinds import load_model

WORDS = ["</s>", "the", "1984", "naïve", "no\u00a0break", "nan"]
MATRIX = np.random.default_rng(0).integers(-999, 999, (6, 4)).astype(np.float32) / 64
TEXT_ROWS = [
    f"{word} {' '.join(map(str, row))}".encode() for word, row in zip(WORDS, MATRIX, strict=True)
]
BINARY_ROWS = [
    word.encode() + b" " + row.tobytes() for word, row in zip(WORDS, MATRIX, strict=True)
]
TEXT = b"6 4\n" + b"\n".join(TEXT_ROWS) + b"\n"
BINARY = b"6 4\n" + b"\n".join(BINARY_ROWS) + b"\n"
HEADER_BYTES = len(b"6 4\n")

spellings = st.text(st.characters(codec="utf-8", min_codepoint=33), min_size=1, max_size=8)


def read(content, *options):
    """Read as a small file is read, once it is known that the kernel for large ones agrees."""
    Path("file").write_bytes(content)
    outcomes = []
    for least in (0, 1 << 30):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(word2vec, "_MIN_KERNEL_BYTES", least)
            try:
                vectors = load_model("file", *options)
                outcomes.append((vectors.words, vectors.matrix.tobytes()))
            except Fw2vError as refusal:
                outcomes.append(str(refusal))
    assert outcomes[0] == outcomes[1]
    return load_model("file", *options)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.rstrip(),
        TEXT + b"\n\n",
        TEXT.replace(b"\n", b"\r\n"),
        TEXT.replace(b"\n", b"\r"),
        TEXT.replace(b"\n", b"  \n"),
        TEXT.replace(b" ", b"\t"),
        TEXT.replace(b"5 ", b"5e+00 "),
        b"\xef\xbb\xbf" + TEXT,
        TEXT[4:],
        b"\xef\xbb\xbf" + TEXT[4:],
        BINARY,
        b"6 4\n" + b"".join(BINARY_ROWS),
        BINARY[4:],
        b"".join(BINARY_ROWS),
    ],
)
def test_every_way_of_saving_gives_the_same_vectors(content):
    vectors = read(content)
    assert vectors.words == WORDS
    assert np.array_equal(vectors.matrix, MATRIX)


@pytest.mark.parametrize("header", [b"3 2\n", b""])
def test_the_last_fields_are_the_vector(header):
    vectors = read(header + b"new york 0.1 0.2\nroute 66 3 4\nb 5 6\n")
    assert vectors.words == ["new york", "route 66", "b"]
    assert vectors.matrix[1].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"7" + TEXT[1:], "promises 7 rows, but it has 6"),
        (b"5" + TEXT[1:], "promises 5 rows, but it has 6"),
        (b"7" + BINARY[1:], "promises 7 rows, but it has 6"),
        (b"5" + BINARY[1:], "promises 5 rows, but it has 6"),
        (b"999999999999999" + BINARY[1:], "999,999,999,999,999 rows, but it has 6"),
        (b"6 99999999999" + BINARY[3:], "99,999,999,999 numbers"),
        (b"6 3" + TEXT[3:], "promises 3 numbers a row, but it has 4"),
        (b"6 5" + TEXT[3:], "promises 5 numbers a row, but it has 4"),
        (BINARY[:-5], "promises 6 rows, but it ends in the middle of a row, after 5"),
        (TEXT[:-25], "promises 6 rows, but it ends in the middle of a row, after 5"),
        (b"2 2\na 1 2\nb 1 x\n", "line 3 should end in 2 numbers"),
        (b"2 2\na 1,5 2,5\nb 1,5 2,5\n", "line 2 should end in 2 numbers"),
        (TEXT.replace(b".", b","), "commas can neither"),
        (TEXT[4:].replace(b" ", b","), "line 1 is .*commas can neither"),
        (b"0.5 0.25 1\n-0.5 2 3\n0.1 4 5\n", "line 1 starts with a number and not a word"),
        (b"a 1 2\nb 1 2\nc 1 2\nd 1 2 3 4 5 6 7\n", "line 4 should end in 2 numbers, but has 7"),
        (b"a 1 2 3\nb 1 2\nc 1 2 3\nd 1 2 3\n", "line 2 should end in 3 numbers, but has 2"),
        (b"<!DOCTYPE html>\n<title>Sign in</title>", "a web page"),
        (b"", "no vectors"),
        (b"0 10\n", "no vectors"),
        (b"just some text\n", "not a word2vec or GloVe file"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
    ],
)
@pytest.mark.parametrize("limit", [None, 2])
def test_a_faulty_file_is_refused_with_its_fault(content, message, limit):
    with pytest.raises(Fw2vError, match=message) as refusal:
        read(content, None, limit)
    assert "-input-format" in str(refusal.value)


@pytest.mark.parametrize(
    "above",
    [b"6 4 900", b"V1 V2 V3 V4", b"\t0\t1\t2\t3", b"word 1 2 3 4", b"Trained in 2024", b"lost 0.5"],
)
def test_a_title_or_heading_is_skipped_and_never_sets_the_size(above, caplog):
    vectors = read(above + b"\n" + TEXT[4:])
    assert vectors.words == WORDS and np.array_equal(vectors.matrix, MATRIX)
    assert "without a word and 4 numbers: line 1\n" in caplog.text


@pytest.mark.parametrize("word", [b"", b" ", b"\t"])
@pytest.mark.parametrize("header", [[], [b"7 4"]])
@pytest.mark.parametrize("place", [0, 1, 6])
def test_a_row_without_a_word_is_skipped(word, header, place, caplog):
    lines = [*header, *TEXT_ROWS[:place], word + b" 0.9 0.8 0.7 0.6", *TEXT_ROWS[place:]]
    vectors = read(b"\n".join(lines))
    assert vectors.words == WORDS and np.array_equal(vectors.matrix, MATRIX)
    assert f"line {len(header) + place + 1}\n" in caplog.text


@pytest.mark.parametrize("input_format", [None, "glove"])
def test_gloves_header_need_not_count_its_unknown_word(input_format):
    vectors = read(TEXT + b"<unk> 1 2 3 4\n", input_format)
    assert vectors.words == [*WORDS, "<unk>"] and np.array_equal(vectors.matrix[:6], MATRIX)


def test_item_ids_are_words_and_quotes_around_every_word_are_dropped(caplog):
    assert read(b"007 0.5 1\n12 2 3\n0 4 5\n").words == ["007", "12", "0"] and not caplog.text
    assert read(b'"a" 1 2\n"b" 3 4\n').words == ["a", "b"]
    assert read(b'"a" 1 2\nb 3 4\n').words == ['"a"', "b"]


def test_archives_and_arrays_are_named():
    with zipfile.ZipFile("zip archive", "w") as archive:
        archive.writestr("vectors.txt", TEXT)
    with tarfile.open("tar archive", "w:gz") as archive:
        member = tarfile.TarInfo("vectors.txt")
        member.size = len(TEXT)
        archive.addfile(member, io.BytesIO(TEXT))
    with open("NumPy array", "wb") as stream:
        np.save(stream, MATRIX)
    for name in ("zip archive", "tar archive", "NumPy array"):
        with pytest.raises(Fw2vError, match=f"but a {name}"):
            load_model(name)


@pytest.mark.parametrize("size", [1, 7, 300])
def test_gensims_binary_without_a_header(size):
    theirs = KeyedVectors(size)
    theirs.add_vectors(
        [f"w{k}" for k in range(99)], np.random.default_rng(0).normal(size=(99, size))
    )
    theirs.save_word2vec_format("file", binary=True, write_header=False)
    assert np.array_equal(load_model("file").matrix, theirs.vectors)


def test_input_format_settles_what_could_be_either():
    assert read(b"1 1\n7 8\n").words == ["7"]
    assert read(b"1 1\n7 8\n", "glove").words == ["1", "7"]
    assert read(b"1 1\na 1234\n", "binary").matrix.tobytes() == b"1234"


def test_odd_rows_load_with_a_warning_each(caplog):
    vectors = read(b"5 2\na 1 2\ncaf\xe9 3 4\na 5 6\nbad nan 1\nzero 0 0\n")
    assert vectors.words == ["a", "caf\\xe9", "bad", "zero"]
    assert vectors.matrix[0].tolist() == [1, 2]
    for warning in ("1 repeated word", "not valid UTF-8", "NaN or infinity", "such as 'bad'"):
        assert warning in caplog.text
    cosines = vectors.cosines(vectors.unit_vectors([0, 2, 3]), 0, 4)
    assert np.allclose(cosines, [[1, 11 / 125**0.5, 0, 0], [0] * 4, [0] * 4])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("high_precision.kv.bin", {"binary": True}),
        ("word2vec_pre_kv_c", {}),
        ("lee_fasttext.vec", {}),
        ("test_glove.txt", {"no_header": True}),
        ("pang_lee_polarity_fasttext.vec", {"unicode_errors": "backslashreplace"}),
    ],
)
def test_files_of_other_tools_read_as_in_gensim(name, options):
    theirs = KeyedVectors.load_word2vec_format(datapath(name), **options)
    ours = read(Path(datapath(name)).read_bytes())
    assert ours.words == theirs.index_to_key
    assert np.array_equal(ours.matrix, theirs.vectors)


@given(st.lists(spellings, min_size=1, max_size=30, unique=True), st.integers(1, 9), st.booleans())
def test_what_is_written_is_read_back_wherever_pieces_end(words, size, binary):
    matrix = np.random.default_rng(len(words)).normal(size=(len(words), size)).astype(np.float32)
    write_vectors("file", words, matrix, binary)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word2vec, "_PIECE_BYTES", 7)
        patch.setattr(word2vec, "_MAX_ROW_BYTES", 7 * 43)
        vectors = load_model("file", "binary" if binary else None)
    assert vectors.words == words
    assert np.allclose(vectors.matrix, matrix, rtol=0, atol=0 if binary else 1e-6)


def cause_of(refusal):
    """The part of a refusal between the file's name and the remedy."""
    remedy = r"If its format was mistaken, set -input-format to text, binary or glove\."
    match = re.fullmatch(rf"(?s)Cannot read file: (.*)\. {remedy}", str(refusal))
    assert match, refusal
    return match[1]


def whole_rows_before(rows, at):
    """How many of `rows`, each with its newline, end by the offset `at` of their file."""
    ends = HEADER_BYTES + np.cumsum([len(row) + 1 for row in rows])
    return int(np.count_nonzero(ends <= at))


@settings(max_examples=300)
@given(
    st.sampled_from([TEXT_ROWS, BINARY_ROWS]),
    st.integers(HEADER_BYTES, len(TEXT)),
    st.integers(0, 9),
    st.binary(max_size=6),
)
@example(TEXT_ROWS, HEADER_BYTES, 0, b"")
@example(BINARY_ROWS, HEADER_BYTES, 0, b"")
def test_damage_spares_the_rows_before_it_and_is_never_blamed_on_them(rows, at, lost, inserted):
    content = TEXT if rows == TEXT_ROWS else BINARY
    damaged = content[:at] + inserted + content[at + lost :]
    intact = len(rows) if damaged == content else whole_rows_before(rows, at)
    try:
        vectors = read(damaged, "text" if rows == TEXT_ROWS else "binary")
    except Fw2vError as refusal:
        assert damaged != content
        # Each cause gives a number, which cannot be less than this if the intact rows were read.
        causes = {
            r"line (\d+) should end in 4 numbers, but has (?!4)\d+: .+": intact + 2,
            r"row (\d+) does not start with a word": intact + 1,
            r"its header promises 6 rows, but it has (?!6)(\d+)": intact,
            r"its header promises 6 rows, but it ends in the middle .+ (\d+) whole ones": intact,
        }
        cause = cause_of(refusal)
        matches = [(re.fullmatch(pattern, cause), least) for pattern, least in causes.items()]
        assert any(match and int(match[1]) >= least for match, least in matches), cause
    else:
        assert len(vectors.words) == len(vectors.matrix) >= max(intact, 1)
        assert vectors.words[:intact] == WORDS[:intact]
        assert np.array_equal(vectors.matrix[:intact], MATRIX[:intact])


@given(st.sampled_from([TEXT, BINARY]), st.integers(0, 120), st.binary(min_size=1, max_size=6))
def test_damage_that_hides_the_format_is_refused_with_a_cause(content, at, inserted):
    try:
        vectors = read(content[:at] + inserted + content[at + len(inserted) :])
    except Fw2vError as refusal:
        causes = [
            r"it is not a word2vec or GloVe file, as its lines do not end in one count of numbers",
            r"its header promises \d+ (rows|numbers a row), but it (has \d+|ends in the middle)",
            r"line \d+ should end in \d+ numbers, but has \d+",
            r"row \d+ does not start with a word",
        ]
        assert re.match("|".join(causes), cause_of(refusal))
    else:
        assert len(vectors.words) == len(vectors.matrix) > 0


def test_a_binary_file_cut_anywhere_says_how_many_rows_are_whole():
    for length in range(HEADER_BYTES, len(BINARY) - 1):
        whole = whole_rows_before(BINARY_ROWS, length + 1)  # A last row needs no newline.
        is_between_rows = (
            whole > whole_rows_before(BINARY_ROWS, length - 1) or length == HEADER_BYTES
        )
        fault = f"has {whole}"
        if not is_between_rows:
            fault = f"ends in the middle of a row, after {whole} whole ones"
        with pytest.raises(CutShortError) as refusal:
            read(BINARY[:length], "binary")
        assert cause_of(refusal.value) == f"its header promises 6 rows, but it {fault}"


@given(st.integers(0, 5), st.integers(1, 4), st.sampled_from([b"x", b"1.2.3", b"--1", b"1e"]))
def test_a_spoilt_number_is_refused_with_its_line(row, column, spoilt):
    fields = TEXT_ROWS[row].split()
    fields[column] = spoilt
    line = b" ".join(fields)
    with pytest.raises(Fw2vError) as refusal:
        read(TEXT.replace(TEXT_ROWS[row], line))
    expected = f"line {row + 2} should end in 4 numbers, but has {4 - column}: {line.decode()!r}"
    assert cause_of(refusal.value) == expected


@pytest.mark.parametrize("binary", [False, True])
def test_a_large_file_is_read_only_as_far_as_the_limit(binary):
    matrix = np.random.default_rng(0).integers(9, size=(30_000, 100)).astype(np.float32)
    write_vectors("file", [f"w{row}" for row in range(len(matrix))], matrix, binary=binary)
    Path("file").write_bytes(Path("file").read_bytes()[:-1000])
    assert np.array_equal(load_model("file", limit=15_000).matrix, matrix[:15_000])
    with pytest.raises(CutShortError):
        load_model("file", limit=len(matrix))
