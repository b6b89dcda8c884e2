import logging
from dataclasses import dataclass

import click

from fw2v.commands.options import subcommand
from fw2v.errors import SettingError
from fw2v.settings.files import VectorInput, binary_switch
from fw2v.settings.rules import SWITCH, setting
from fw2v.system import machine
from fw2v.system.outputs import check_outputs

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class _Conversion(VectorInput):
    binary: bool = binary_switch()
    header: bool = setting(True, SWITCH, "Start with the ROWS SIZE line; 0 is GloVe's format.")


@subcommand("convert", _Conversion)
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
def command(conversion: _Conversion, source: str, target: str) -> None:
    """Rewrite vectors as word2vec text, word2vec binary or GloVe text.

    \b
    Example:
      fw2v convert glove.6B.100d.txt vectors.bin -binary 1
    """
    from fw2v.io import write_vectors
    from fw2v.vectors import load_vectors

    if conversion.binary and not conversion.header:
        raise SettingError(
            "Other tools cannot read a binary file without its header. Drop -header 0."
        )
    check_outputs({"OUT": target}, [source])
    vectors, threads = load_vectors(source, conversion.input_format), machine.usable_cores()
    write_vectors(
        target, vectors.words, vectors.matrix, conversion.binary, threads, conversion.header
    )
    log.info(f"Wrote {len(vectors):,} vectors of size {vectors.matrix.shape[1]} to {target}.")
