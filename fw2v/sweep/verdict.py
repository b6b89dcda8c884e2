"""A sweep's conclusions, in words."""

from collections.abc import Sequence
from statistics import mean

from fw2v.sweep.grid import named_flags
from fw2v.sweep.table import Column, baselines, differences, margin, scale_of_all


def _outcome(gaps: list[float]) -> str | None:
    if (width := margin(gaps)) is None:
        return None
    return "better" if mean(gaps) > width else "worse" if mean(gaps) < -width else "same"


def _listed(numbers: list[int]) -> str:
    *others, last = map(str, numbers)
    return f"columns {', '.join(others)} and {last}" if others else f"column {last}"


def verdict(columns: Sequence[Column], baseline: int | None = None) -> str:
    scored = {k: column for k, column in enumerate(columns) if column.scored}
    if not scored:
        return "Verdict: every run diverged."
    means = {k: mean(column.scores.values()) for k, column in scored.items()}
    best, name = max(means, key=means.__getitem__), scale_of_all(columns).row.removesuffix(" %")
    if len(scored) == 1:
        lines = [f"Verdict: the {name} is {means[best]:.2f}%, with nothing to compare it with."]
    else:
        flags = named_flags(columns[best].flags, columns[best].flags)
        lines = [f"Verdict: column {best + 1} ({flags}) has the best {name}, {means[best]:.2f}%."]
        lines += _against_others(scored, best, baselines(columns, baseline))
    commonest = [run.get("commonest_hit_rate", 0) for run in columns[best].scored]
    if any(commonest) and 100 * mean(commonest) >= means[best]:
        lines.append("Always naming the commonest words does at least as well.")
    return "\n".join(lines)


def _against_others(scored: dict[int, Column], best: int, bases: Sequence[int]) -> list[str]:
    leads = {p + 1: _outcome(differences(scored[best], c)) for p, c in scored.items() if p != best}
    if not any(leads.values()):
        return ["One seed cannot tell a gain from noise. Add -seeds 3."]
    close = [number for number, outcome in leads.items() if outcome != "better"]
    lines = [
        f"Its lead over {_listed(close)} cannot be told from the noise of seeds."
        if close
        else "It beats every other column by more than the noise of seeds."
    ]
    outcomes = {
        k + 1: _outcome(differences(column, scored[bases[k]]))
        for k, column in scored.items()
        if bases[k] != k and bases[k] in scored
    }
    for outcome, label in (
        ("better", "Better than the baseline"),
        ("worse", "Worse than the baseline"),
        ("same", "No clear difference from the baseline"),
    ):
        if numbers := [number for number, found in outcomes.items() if found == outcome]:
            lines.append(f"{label}, at 95%: {_listed(numbers)}.")
    return lines
