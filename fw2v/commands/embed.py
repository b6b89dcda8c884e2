from fw2v.commands.console import show_progress
from fw2v.commands.options import path_argument, subcommand
from fw2v.formats.names import format_by_name
from fw2v.progress import log
from fw2v.settings.analysis import EmbedSettings
from fw2v.settings.files import EmbedFiles
from fw2v.settings.rules import FILE
from fw2v.settings.text import AUTO
from fw2v.system.outputs import check_outputs, open_output
from fw2v.tokens.text_rules import TextRules


@subcommand("embed", EmbedFiles, EmbedSettings)
@path_argument("path", metavar="VECTORS")
def command(files: EmbedFiles, settings: EmbedSettings, path: str) -> None:
    """Write one vector for each line or row of some text, in order.

    A model reads the text as it read its corpus. For bare vectors, give the reading flags again.

    \b
    Example:
      fw2v embed model.fw2v -input queries.txt -output queries.npy
      fw2v embed model.fw2v -input reviews.csv -field text -pool sif -output reviews.npy
    """
    from fw2v.formats.exports import write_npy
    from fw2v.sources.line_preserving import LinePreservingSource
    from fw2v.sources.recognising import with_columns_settled
    from fw2v.vectors.word_vectors import load_vectors

    format_by_name(files.output, {".npy": "npy"}, "npy")
    source = LinePreservingSource(files.input, "-input", TextRules.of(files, settings))
    check_outputs({"-output": files.output}, [path, *source.files, *files.named(FILE).values()])
    vectors = load_vectors(path, files.input_format)
    of_model = vectors.record.rules.columns
    settings = settings.defaulting_to(vectors.record.rules.splitting | {"tokenize": AUTO})
    with (
        with_columns_settled(source, of_model, settings.encoding, "unit" in files.given()),
        vectors.embedder.embedding(source, settings, show_progress, 1) as (shape, pieces),
        open_output(files.output) as stream,
    ):
        write_npy(stream, shape, pieces)
    log.info(f"Wrote {shape[0]:,} vectors of size {shape[1]} to {files.output}.")
