"""The runs of a sweep: every combination of the values listed for each flag."""

import dataclasses
import itertools
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fw2v.errors import SettingError
from fw2v.rules import Declared, listed, setting, shown_default, typed
from fw2v.settings import TrainSettings

log = logging.getLogger(__name__)

_MOST_RUNS = 10_000
_NOT_SWEPT = ("freeze", "init_rate")  # they need -init

Grid = dataclasses.make_dataclass(
    "Grid",
    [
        (f.name, Any, setting((), listed(f.metadata["rule"]), f.metadata["help"], shown_default(f)))
        for f in dataclasses.fields(TrainSettings)
        if f.name not in _NOT_SWEPT
    ],
    bases=(Declared,),
    frozen=True,
    kw_only=True,
)


def expand(grid: Mapping[str, Sequence[Any]], seeds: int | None) -> list[TrainSettings]:
    """The first seed of every setting comes first, so that a partial sweep covers the grid."""
    lists = {name: values for name, values in grid.items() if values}
    if seeds is not None and "seed" in lists:
        raise SettingError("Give -seeds or -seed, not both.")
    if any(len(lists.get(name, ())) > 1 for name in ("encoding", "max_distinct")):
        raise SettingError("-encoding and -max-distinct take one value each.")
    lists = {"seed": range(1, (seeds or 1) + 1)} | lists
    combinations = list(itertools.islice(itertools.product(*lists.values()), _MOST_RUNS + 1))
    if len(combinations) > _MOST_RUNS:
        raise SettingError(f"A sweep has at most {_MOST_RUNS:,} runs. Split it into several.")
    runs, refusals = [], []
    for values in combinations:
        try:
            runs.append(TrainSettings(**dict(zip(lists, values, strict=True))))
        except SettingError as refusal:
            refusals.append(refusal)
    if not runs:
        raise refusals[0]
    if refusals:
        log.warning(f"Left out {len(refusals):,} combination(s): {refusals[0]}")
    return list(dict.fromkeys(runs))


def varying_flags(runs: Sequence[Mapping[str, Any]]) -> list[str]:
    return [name for name in runs[0] if len({run.get(name) for run in runs}) > 1]


def spelt(flags: Mapping[str, Any], names: Iterable[str]) -> str:
    """As on a command line."""
    return " ".join(f"-{name} {typed(name, flags[name])}" for name in names)
