"""Named sets of training flags. docs/benchmarks.md says how they were chosen."""

from typing import Any

from fw2v.settings.rules import flag, typed

_BOTH = {"window": 5, "sigma2": 10, "sample": 1e-4, "shuffle_lines": True}
PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"iter": 4, "alpha": 0.06} | _BOTH,
    "best": {"iter": 14, "alpha": 0.025, "negative": 11} | _BOTH,
}


def describe_presets() -> str:
    spelt = (
        f"{preset} is " + " ".join(f"{flag(name)} {typed(name, v)}" for name, v in values.items())
        for preset, values in PRESETS.items()
    )
    return f"A set of flags, over which those that are given win: {'; '.join(spelt)}."
