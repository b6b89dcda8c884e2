from dataclasses import replace
from typing import Any

from fw2v.commands.console import print_result
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import Fw2vError, SettingError
from fw2v.formats.tables import aligned, versioned_json
from fw2v.settings.classifier import LABEL_PREFIX, InputSettings, Selection, TestFiles
from fw2v.settings.rules import Declared, choice, setting
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import input_name
from fw2v.tokens.text_rules import Columns


class _Options(Declared):
    format: str = setting("table", choice("table", "json"), "How the result is printed.")


def _table(scores: dict[str, Any]) -> str:
    def cells(name: str, own: dict[str, Any], count: int) -> list[str]:
        return [name, *(f"{own[x]:.4f}" for x in ("precision", "recall", "f1")), str(count)]

    rows = [cells(own["label"], own, own["count"]) for own in scores["labels"]]
    total = cells(f"all, in {scores['examples']:,} examples", scores, sum(int(x[-1]) for x in rows))
    return aligned([["label", "precision", "recall", "f1", "count"], *rows, total])


def _columns(given: Columns, of_model: Columns) -> Columns:
    """Return the `given` columns. If they lack the texts or the labels, take the model's."""
    if not given.names:
        return given
    columns = Columns(
        fields=given.fields or of_model.fields, labels=given.labels or of_model.labels
    )
    if not (columns.fields and columns.labels):
        raise SettingError("A table needs both -field for its texts and -label-field.")
    return columns


@subcommand("test", TestFiles, Selection, _Options, InputSettings)
@path_argument("path", metavar="MODEL")
def command(
    files: TestFiles, asked: Selection, options: _Options, settings: InputSettings, path: str
) -> None:
    """Give a classifier's precision and recall on labelled texts, in all and by label.

    MODEL is a file of supervised, or of fastText. A table is read by the model's columns, unless
    flags name others.

    \b
    Example:
      fw2v test topics.fw2v -input test.txt
      fw2v test tags.fw2v -input test.txt -top 0 -threshold 0.5 -format json
    """
    from fw2v.classifier.model import Classifier
    from fw2v.classifier.testing import evaluate
    from fw2v.runs.kinds import load_model
    from fw2v.sources.examples import ExampleSource
    from fw2v.sources.opening import open_source

    check_outputs({}, [path, *files.input])
    classifier = load_model(path)
    if not isinstance(classifier, Classifier):
        raise Fw2vError(
            f"{input_name(path)} is no classifier, as it holds {classifier.record.kind}. Give a "
            "model of fw2v supervised, or a supervised one of fastText's."
        )
    of_model = classifier.record.rules.columns
    rules = replace(
        classifier.record.rules,
        columns=_columns(Columns.of(files), of_model),
        labels_start_with=files.label or classifier.parts.prefix or LABEL_PREFIX,
    )
    examples = ExampleSource(files.input, "-input", rules)
    with open_source(examples, of_model, settings.encoding, unit_is_given=not of_model) as source:
        scores = evaluate(classifier, source.examples(settings), asked, settings.threads)
    print_result(versioned_json(scores) if options.format == "json" else _table(scores))
