"""The command `test`, which scores a classifier on labelled texts."""

from dataclasses import replace
from typing import Any

from fw2v.commands.console import print_result
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import Fw2vError, SettingError
from fw2v.formats.tables import aligned, versioned_json
from fw2v.settings.classifier import LABEL_PREFIX, InputSettings, Selection, TestFiles
from fw2v.settings.declared import Declared, setting
from fw2v.settings.rules import choice
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import input_name
from fw2v.tokens.text_rules import Columns

_MEASURES = ("precision", "recall", "f1")


class _Options(Declared):
    format: str = setting("table", choice("table", "json"), "How the result is printed.")


def _row(name: str, scores: dict[str, Any], count: int) -> list[str]:
    figures = [f"{scores[measure]:.4f}" for measure in _MEASURES]
    return [name, *figures, str(count)]


def _table(scores: dict[str, Any]) -> str:
    """Return a table with a row for each label, and a last one for all of them."""
    rows = [["label", *_MEASURES, "count"]]
    total_count = 0
    for label_scores in scores["labels"]:
        rows.append(_row(label_scores["label"], label_scores, label_scores["count"]))
        total_count += label_scores["count"]
    rows.append(_row(f"all, in {scores['examples']:,} examples", scores, total_count))
    return aligned(rows)


def _columns(of_flags: Columns, of_model: Columns) -> Columns:
    """Return the columns that the flags name. If they lack texts or labels, take the model's."""
    if not of_flags.names:
        return of_flags
    columns = replace(
        of_flags,
        fields=of_flags.fields or of_model.fields,
        labels=of_flags.labels or of_model.labels,
    )
    if not (columns.fields and columns.labels):
        raise SettingError("A table needs both -field for its texts and -label-field.")
    return columns


@subcommand("test", TestFiles, Selection, _Options, InputSettings)
@path_argument("path", metavar="MODEL")
def command(
    files: TestFiles, selection: Selection, options: _Options, settings: InputSettings, path: str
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

    check_outputs(outputs={}, inputs=[path, *files.input])
    classifier = load_model(path)
    if not isinstance(classifier, Classifier):
        raise Fw2vError(
            f"{input_name(path)} is no classifier, as it holds {classifier.record.kind}. Give a "
            "model of fw2v supervised, or a supervised one of fastText's."
        )
    model_columns = classifier.record.rules.columns
    rules = replace(
        classifier.record.rules,
        columns=_columns(of_flags=Columns.of(files), of_model=model_columns),
        labels_start_with=files.label or classifier.parts.prefix or LABEL_PREFIX,
    )
    examples = ExampleSource(files.input, "-input", rules)
    with open_source(
        examples, model_columns, settings.encoding, unit_is_given=not model_columns
    ) as source:
        scores = evaluate(classifier, source.examples(settings), selection, settings.threads)
    print_result(versioned_json(scores) if options.format == "json" else _table(scores))
