"""An analogy result as the paper's table, as JSON, or as the C tool's lines."""

import dataclasses

import numpy as np

from fw2v.evaluation.analogy import AnalogyResult, Score
from fw2v.formats.tables import aligned, versioned_json

_C_SEMANTIC_SECTIONS = 5


def as_table(result: AnalogyResult) -> str:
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
    return f"{np.float32(part) / np.float32(whole) * np.float32(100):.2f} %" if whole else "-nan %"


def as_word2vec(result: AnalogyResult) -> str:
    lines = []
    for stop, score in enumerate(result.sections, 1):
        so_far, answered = result.sections[:stop], max(score.answered, 1)
        groups = {
            "Total": so_far,
            "Semantic": so_far[:_C_SEMANTIC_SECTIONS],
            "Syntactic": so_far[_C_SEMANTIC_SECTIONS:],
        }
        sums = [Score.sum(name, scores) for name, scores in groups.items()]
        running = [f"{s.name} accuracy: {_c_percent(s.correct, s.answered)}" for s in sums]
        lines += [
            f"{score.name}:",
            f"ACCURACY TOP1: {_c_percent(score.correct, answered)}  ({score.correct} / {answered})",
            "   ".join(running) + " ",
        ]
    seen, total = result.answered, result.total
    lines.append(f"Questions seen / total: {seen} {total}   {_c_percent(seen, total)} ")
    return "\n".join(lines)


FORMATS = {"table": as_table, "json": as_json, "word2vec": as_word2vec}
