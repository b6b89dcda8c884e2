from fw2v.commands.exporting import Export, check_target, write_export
from fw2v.commands.options import path_argument, subcommand
from fw2v.settings.analysis import restrict_flag


class _Options(Export):
    restrict: int = restrict_flag(0)


@subcommand("convert", _Options)
@path_argument("source", metavar="IN")
@path_argument("target", metavar="OUT")
def command(options: _Options, source: str, target: str) -> None:
    """Rewrite vectors or a model in another format.

    \b
    Example:
      fw2v convert glove.6B.100d.txt vectors.bin
      fw2v convert model.fw2v vectors.npy
      fw2v convert model.fw2v projector -output-format projector -restrict 10000
    """
    from fw2v import io

    check_target("OUT", target, options, [source])
    stored = io.read_vectors(source, options.input_format, options.restrict or None)
    write_export(target, stored, options.format_of(target))
