import logging
from typing import TYPE_CHECKING

from fw2v.commands.console import show_progress
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import SettingError
from fw2v.settings.analysis import EmbedSettings
from fw2v.settings.files import EmbedFiles
from fw2v.settings.rules import FILE
from fw2v.system.outputs import check_outputs, open_output

if TYPE_CHECKING:
    from fw2v.text.sources import Source

log = logging.getLogger(__name__)


def _settle_columns(source: "Source", of_model: list[str]) -> None:
    """A table that is read as lines would give a vector for its header, and shift all the rest."""
    if source.reading.columns or not source.named_as_tables:
        return
    if not of_model:
        raise SettingError(
            f"{source.named_as_tables[0]} looks like a table. Name its column with -field, or give "
            "it on standard input to embed its lines."
        )
    source.reading = source.reading._replace(columns=tuple(of_model))
    flags = (f"{flag} {name}" for flag, name in source.reading.column_flags().items())
    log.info(f"Reading {' '.join(flags)}, as the model did.")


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
    from fw2v.queries.wording import splitting_flags
    from fw2v.text.marking import MarkedSource
    from fw2v.text.sources import Reading
    from fw2v.vectors import load_vectors

    source = MarkedSource(files.input, "-input", Reading.of(files))
    check_outputs({"-output": files.output}, [path, *source.files, *files.named(FILE).values()])
    vectors = load_vectors(path, files.input_format)
    _settle_columns(source, vectors.model.rules.get("columns", []))
    settings = settings.defaulting_to(splitting_flags(vectors.model))
    with (
        vectors.embedder.embedding(source, settings, show_progress, 1) as (shape, pieces),
        open_output(files.output) as stream,
    ):
        write_npy(stream, shape, pieces)
    log.info(f"Wrote {shape[0]:,} vectors of size {shape[1]} to {files.output}.")
