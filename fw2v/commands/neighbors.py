import logging
from dataclasses import dataclass

from fw2v.commands.console import show_progress
from fw2v.commands.options import path_argument, subcommand
from fw2v.progress import ignore
from fw2v.settings.analysis import NeighborSettings
from fw2v.settings.files import VectorInput
from fw2v.settings.rules import OUTPUT, choice, setting
from fw2v.system.outputs import check_outputs, open_output

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class _Listing(VectorInput):
    format: str = setting(
        "tsv",
        choice("tsv", "jsonl", "solr"),
        "Lines of word, neighbour and cosine; JSON for each word; or a synonyms file.",
    )
    output: str = setting("-", OUTPUT, "Where the list goes.")


@subcommand("neighbors", NeighborSettings, _Listing)
@path_argument("path", metavar="VECTORS")
def command(settings: NeighborSettings, listing: _Listing, path: str) -> None:
    """List the nearest words of every word, exactly.

    \b
    Example:
      fw2v neighbors model.fw2v -top 5 -restrict 30000 -output neighbors.tsv
      fw2v neighbors model.fw2v -min-similarity 0.8 -format solr -output synonyms.txt
    """
    from fw2v.analysis.neighbors import as_search_terms, neighbors_of_all
    from fw2v.formats.neighbors import NEIGHBOR_FORMATS
    from fw2v.vectors import load_vectors

    check_outputs({"-output": listing.output}, [path])
    vectors = load_vectors(path, listing.input_format, settings.restrict or None, verify=True)
    if listing.format == "solr":
        vectors = as_search_terms(vectors)
    as_lines, found = NEIGHBOR_FORMATS[listing.format], 0
    with open_output(listing.output) as stream:
        listener = ignore if stream.isatty() else show_progress
        for word, near in neighbors_of_all(vectors, settings, listener):
            stream.write(as_lines(word, near).encode())
            found += len(near)
    log.info(f"Listed {found:,} neighbours of {len(vectors):,} words.")
    if not found:
        log.warning("No word has a neighbour. Lower -min-similarity, or raise -restrict.")
