from dataclasses import MISSING

from fw2v.commands.exporting import Export, check_target, write_export
from fw2v.commands.options import path_argument, subcommand
from fw2v.progress import log
from fw2v.settings.analysis import AlignSettings
from fw2v.settings.rules import OUTPUT, setting, with_default


class _Options(Export):
    output: str = setting(MISSING, OUTPUT, "Where OTHER goes, once it is rotated.")
    output_format: str | None = with_default(
        Export, "output_format", None, "by the name's ending, or else model if OTHER is one"
    )


@subcommand("align", AlignSettings, _Options)
@path_argument("base")
@path_argument("other")
def command(settings: AlignSettings, options: _Options, base: str, other: str) -> None:
    """Rotate OTHER into the space of BASE, so that their vectors compare.

    \b
    Example:
      fw2v align 1900.fw2v 2000.fw2v -output 2000-aligned.fw2v
    """
    from fw2v.runs.kinds import load_model
    from fw2v.vectors.alignment import align

    check_target("-output", options.output, options, [base, other])
    fixed, moving = (load_model(path, options.input_format) for path in (base, other))
    found = align(fixed, moving, settings)
    log.info(
        f"{len(found.anchors):,} words anchor the rotation, with a mean cosine of "
        f"{found.cosine:.3f}, or {found.held_out_cosine:.3f} when they are held out."
    )
    default = "model" if moving.record.file_format else "text"
    output_format = options.format_of(found.vectors, options.output, default)
    write_export(options.output, found.vectors, output_format)
