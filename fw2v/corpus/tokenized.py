"""Writing a corpus as training would see it: the command `tokenize`."""

import itertools
from collections.abc import Iterator

import numpy as np

from fw2v.corpus.vocabulary import EMPTY_CORPUS, check_encoding, valid_words
from fw2v.errors import Fw2vError
from fw2v.formats.names import check_text_name
from fw2v.progress import Listener, Progress, log
from fw2v.settings.files import TokenizeFiles
from fw2v.settings.graph import WalkSettings
from fw2v.settings.rules import FILE
from fw2v.sources.graph.source import as_corpus
from fw2v.sources.recognising import recognised
from fw2v.sources.source import Source
from fw2v.system.outputs import check_outputs, open_output
from fw2v.tokens.inspection import warn_if_not_split
from fw2v.tokens.reader import TextReader
from fw2v.tokens.spelling import write_lines
from fw2v.tokens.spool import Spool

_MOST_CHUNKS = 256  # A part ends at the first line end after so many chunks.
_GROWTH = 16  # Up to then, each part has so many times the chunks of the one before.


def _in_parts(chunks: Iterator[bytes]) -> Iterator[Iterator[bytes]]:
    """Yield ever longer runs of whole lines, so that output starts at once in bounded memory."""
    # This holds the start of the next part, and is empty once the text has ended.
    next_start = list(itertools.islice(chunks, 1))

    def part(min_chunks: int) -> Iterator[bytes]:
        for number, chunk in enumerate(itertools.chain([next_start.pop()], chunks), 1):
            if number >= min_chunks:
                cut = 1 + max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
                if cut:
                    next_start.append(chunk[cut:])
                    yield chunk[:cut]
                    return
            yield chunk

    min_chunks = 1
    while next_start:
        yield part(min_chunks)
        min_chunks = min(_GROWTH * min_chunks, _MOST_CHUNKS)


def write_tokenized(files: TokenizeFiles, settings: WalkSettings, listener: Listener) -> None:
    """Write the lines that training would see, before it leaves out rare words."""
    source = as_corpus(Source.of(files, settings), settings)
    check_text_name(files.output)
    check_outputs({"-output": files.output}, [*source.files, *files.named(FILE).values()])
    if settings.graph:
        with open_output(files.output) as stream:
            stream.writelines(source.pieces(settings))
        return
    source = recognised(source, files, settings)
    reader = TextReader(source.rules)
    token_count = line_count = invalid_count = 0
    with reader.reporting(), open_output(files.output) as stream:
        for part in _in_parts(source.chunks(settings)):
            with Spool() as spool:
                counted = reader.read(part, spool, settings)
                if not token_count:
                    warn_if_not_split(counted, settings)
                # Only the whole text can tell whether too many tokens are invalid.
                is_valid = valid_words(counted, may_refuse=False)
                invalid_count += counted.leave_out(np.flatnonzero(~is_valid), spool)
                write_lines(stream, spool.pieces(0, spool.length), counted)
                token_count += spool.tokens
                line_count += spool.lines
            if not stream.isatty():
                listener(Progress("Reading", token_count))
        check_encoding(invalid_count, token_count + invalid_count)
        if not token_count:
            raise Fw2vError(EMPTY_CORPUS)
    log.info(f"Wrote {token_count:,} tokens in {line_count:,} lines.")
