from fw2v.commands.console import show_progress
from fw2v.commands.options import path_argument, subcommand
from fw2v.formats.names import format_by_name
from fw2v.progress import ignore, log
from fw2v.settings.analysis import NeighborSettings
from fw2v.settings.files import VectorInput
from fw2v.settings.rules import OUTPUT, choice, optional, setting
from fw2v.system.outputs import check_outputs, open_output

_FORMATS = {".tsv": "tsv", ".txt": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class _Options(VectorInput):
    format: str | None = setting(
        None,
        optional(choice("tsv", "jsonl", "solr"), "auto"),
        "Lines of word, neighbour and cosine; JSON for each word; or a synonyms file.",
        "tsv, or jsonl for an -output with that ending",
    )
    output: str = setting("-", OUTPUT, "Where the list goes.")


@subcommand("neighbors", NeighborSettings, _Options)
@path_argument("path", metavar="VECTORS")
def command(settings: NeighborSettings, options: _Options, path: str) -> None:
    """List the nearest words of every word, exactly.

    \b
    Example:
      fw2v neighbors model.fw2v -top 5 -restrict 30000 -output neighbors.tsv
      fw2v neighbors model.fw2v -format solr -output synonyms.txt
    """
    from fw2v.formats.neighbors import NEIGHBOR_FORMATS
    from fw2v.vectors.neighbors import neighbors_of_all
    from fw2v.vectors.synonyms import as_search_terms, sure_synonyms
    from fw2v.vectors.word_vectors import load_vectors

    kind = options.format or format_by_name(options.output, _FORMATS, "tsv", ", or add -format")
    check_outputs({"-output": options.output}, [path])
    vectors = load_vectors(path, options.input_format, settings.restrict or None)
    vectors = as_search_terms(vectors) if kind == "solr" else vectors
    is_filtered = kind == "solr" and settings.min_similarity is None
    listed = sure_synonyms if is_filtered else neighbors_of_all
    as_lines, found, words = NEIGHBOR_FORMATS[kind], 0, 0
    names = vectors.name if vectors.record.item_names else None
    with open_output(options.output) as stream:
        listener = ignore if stream.isatty() else show_progress
        for word, near in listed(vectors, settings, listener):
            stream.write(as_lines(word, near, names).encode())
            found, words = found + len(near), words + bool(near)
    log.info(f"Listed {found:,} neighbours of {words:,} words.")
    if not found:
        log.warning("No word has a neighbour. Give a low -min-similarity, or raise -restrict.")
