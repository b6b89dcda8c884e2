"""What a model remembers of the corpora that it has counted."""

from collections.abc import Sequence
from typing import NamedTuple

from fw2v.formats.archive import Archive
from fw2v.formats.members import Members


class CorpusDigest(NamedTuple):
    """One corpus, as far as it consists of words that the model had once it had taken it.

    :param rows: The number of those words. They stay the first, as an update only adds rows.
    :param tokens: How often they occurred in the corpus.
    :param digest: A hash of the corpus's lines, which have those rows in place of the words.
    """

    rows: int
    tokens: int
    digest: str


Corpora = tuple[CorpusDigest, ...]


def within_rows(corpora: Corpora, rows: int) -> Corpora:
    """Return the digests that depend on only the first `rows` words."""
    return tuple(corpus for corpus in corpora if corpus.rows <= rows)


def corpus_members(corpora: Sequence[CorpusDigest]) -> Members:
    """Return what the digests add to an archive."""
    return Members({"corpora": [corpus._asdict() for corpus in corpora]} if corpora else {})


def corpora_in(archive: Archive) -> Corpora:
    """Return the digests in an archive, the oldest first."""
    corpora = tuple(CorpusDigest(**entry) for entry in archive.record.get("corpora", ()))
    for corpus in corpora:
        has_right_types = tuple(map(type, corpus)) == (int, int, str)
        if not (has_right_types and 0 < corpus.rows <= len(archive.words)):
            raise ValueError("its digests of corpora do not fit")
    return corpora
