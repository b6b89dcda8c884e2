import dataclasses
from dataclasses import MISSING, dataclass

import click

from fw2v.commands.options import subcommand
from fw2v.errors import SettingError
from fw2v.settings.analysis import MapSettings
from fw2v.settings.files import VectorInput
from fw2v.settings.rules import FILE, setting
from fw2v.system.outputs import check_outputs


@dataclass(frozen=True, kw_only=True)
class _Files(VectorInput):
    output: str = setting(MISSING, FILE, "The figure: .png, .svg or .pdf.")


@subcommand("plot", _Files, MapSettings)
@click.argument("vectors")
@click.argument("more_words", nargs=-1, metavar="")
def command(
    files: _Files, settings: MapSettings, vectors: str, more_words: tuple[str, ...]
) -> None:
    """Draw a 2-D map of chosen words with their neighbours, or of the most frequent words.

    \b
    Example:
      fw2v plot vectors.bin -output map.png -words france guitar physics
    """
    from fw2v.analysis.maps import draw_map
    from fw2v.vectors import load_vectors

    if more_words and not settings.words:
        raise SettingError(f"Put -words before {more_words[0]}.")
    settings = dataclasses.replace(settings, words=settings.words + more_words)
    check_outputs({"-output": files.output}, [vectors])
    draw_map(files.output, lambda: load_vectors(vectors, files.input_format), settings)
