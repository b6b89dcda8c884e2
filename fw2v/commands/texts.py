"""Opening the `-input` of the commands that apply a model to new texts."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fw2v.settings.classifier import PredictFiles
from fw2v.settings.files import EmbedFiles, LayoutFiles
from fw2v.settings.text import TextSettings
from fw2v.sources.line_preserving import LinePreservingSource
from fw2v.sources.opening import AnySource, open_source
from fw2v.system.outputs import check_outputs
from fw2v.vectors.word_vectors import WordVectors


@contextlib.contextmanager
def with_layout_of(
    model: WordVectors, source: AnySource, files: LayoutFiles, settings: TextSettings
) -> Iterator[AnySource]:
    """Give `source` with the columns and the splitting of the `model`, where no flag has others."""
    unit_is_given = "unit" in files.given()
    with open_source(source, model.input_columns, settings.encoding, unit_is_given) as opened:
        rules = opened.rules
        if not opened.has_text:  # The items of a group are tokens already.
            rules = replace(rules, tokenize="none")
        yield opened.with_rules(rules.with_given_splitting(settings))


@contextlib.contextmanager
def open_texts(
    model: WordVectors,
    paths: Sequence[str],
    files: EmbedFiles | PredictFiles,
    settings: TextSettings,
) -> Iterator[LinePreservingSource]:
    """Open the texts at `paths`, with the rules of the `model` wherever no flag gives others."""
    source = LinePreservingSource(paths, "-input", model.text_rules.with_layout(files))
    check_outputs({"-output": files.output}, source.files)
    with with_layout_of(model, source, files, settings) as opened:
        yield opened
