"""An analogy result as the paper's table, as JSON, or as the C tool's lines."""

import dataclasses

import numpy as np

from fw2v.evaluation.analogy import AnalogyResult, Score
from fw2v.formats.tables import aligned, versioned_json

_C_SEMANTIC_SECTIONS = 5  # The C tool counts the first five as semantic, whatever their names.


def as_table(result: AnalogyResult) -> str:
    """Return a row for each section and each sum, with the coverage and the settings below."""

    def cells(score: Score) -> list[str]:
        accuracy = f"{score.correct / score.answered:.2%}" if score.answered else "-"
        return [score.name, str(score.correct), str(score.answered), accuracy]

    rows = [["section", "correct", "nMAX", "accuracy"]]
    rows += map(cells, result.sections + result.summary())
    settings = result.settings
    return (
        f"{aligned(rows)}\n\n"
        f"Answered {result.answered} of {result.total} questions "
        f"({result.answered / result.total:.1%} coverage) over the first {result.candidates} "
        f"words\n(-restrict {settings.restrict} -protocol {settings.protocol} "
        f"-method {settings.method})."
    )


def as_json(result: AnalogyResult) -> str:
    """Return the counts, in total and by section, with the settings."""
    semantic, syntactic, _ = result.summary()
    record = {
        "correct": result.correct,
        "answered": result.answered,
        "total": result.total,
        "accuracy": result.accuracy,
        "sections": [dataclasses.asdict(score) for score in result.sections],
        "semantic": dataclasses.asdict(semantic),
        "syntactic": dataclasses.asdict(syntactic),
        "candidates": result.candidates,
        **result.settings.as_flags(),
    }
    return versioned_json(record)


def _c_percent(part: int, whole: int) -> str:
    """Format a percentage as C does: in single precision, with x86 glibc's -nan for 0 / 0."""
    if not whole:
        return "-nan %"
    return f"{np.float32(part) / np.float32(whole) * np.float32(100):.2f} %"


def _c_running_totals(sections: list[Score]) -> str:
    """Return the line of the C tool that sums up the `sections` so far."""
    sums = [
        Score.sum("Total", sections),
        Score.sum("Semantic", sections[:_C_SEMANTIC_SECTIONS]),
        Score.sum("Syntactic", sections[_C_SEMANTIC_SECTIONS:]),
    ]
    cells = [f"{each.name} accuracy: {_c_percent(each.correct, each.answered)}" for each in sums]
    return "   ".join(cells) + " "


def as_word2vec(result: AnalogyResult) -> str:
    """Return the lines that the C tool's compute-accuracy prints, down to their spaces."""
    lines = []
    for number, score in enumerate(result.sections, 1):
        answered = max(score.answered, 1)  # The C tool prints 0 / 1 for a section without answers.
        lines += [
            f"{score.name}:",
            f"ACCURACY TOP1: {_c_percent(score.correct, answered)}  ({score.correct} / {answered})",
            _c_running_totals(result.sections[:number]),
        ]
    coverage = _c_percent(result.answered, result.total)
    lines.append(f"Questions seen / total: {result.answered} {result.total}   {coverage} ")
    return "\n".join(lines)


FORMATS = {"table": as_table, "json": as_json, "word2vec": as_word2vec}
