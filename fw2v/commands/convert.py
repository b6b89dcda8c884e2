from fw2v.commands.exporting import Export, check_target, write_export
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import SettingError
from fw2v.progress import log
from fw2v.settings.analysis import restrict_flag
from fw2v.settings.classifier import SupervisedSettings


class _Options(Export):
    restrict: int = restrict_flag(0)


def _format_with_labels(options: Export, target: str) -> str | None:
    """Return the format of `target` if it is one that can hold a classifier."""
    kind = options.format_of(target)
    if kind == "binary" and not options.given().keys() & {"binary", "output_format"}:
        return "fasttext"
    return kind if kind in ("model", "fasttext") else None


@subcommand("convert", _Options)
@path_argument("source", metavar="IN")
@path_argument("target", metavar="OUT")
def command(options: _Options, source: str, target: str) -> None:
    """Rewrite vectors or a model in another format.

    \b
    Example:
      fw2v convert glove.6B.100d.txt vectors.bin
      fw2v convert model.fw2v vectors.npy
      fw2v convert model.fw2v static -output-format model2vec
      fw2v convert topics.fw2v topics.bin -output-format fasttext
      fw2v convert model.fw2v projector -output-format projector -restrict 10000
    """
    from fw2v import io

    check_target("OUT", target, options, [source])
    stored = io.read_vectors(source, options.input_format, options.restrict or None)
    is_classifier = stored.record.report.get("model") == SupervisedSettings.model
    if not (is_classifier and (kind := _format_with_labels(options, target))):
        return write_export(target, stored, options.format_of(target))
    from fw2v.classifier.model import Classifier

    if not stored.record.classifier:
        raise SettingError("A classifier needs all its words. Drop -restrict.")
    Classifier(*stored).save(target, output_format=kind)
    log.info(
        f"Wrote the classifier of {len(stored.record.classifier.labels):,} labels to {target}."
    )
