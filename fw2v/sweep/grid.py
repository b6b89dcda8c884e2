"""The runs of a sweep: every combination of the values listed for each flag."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from fw2v.errors import SettingError
from fw2v.progress import log
from fw2v.settings.models import MODELS, FitSettings, TrainSettings
from fw2v.settings.rules import Declared, as_typed, choice, flag, listed, setting, shown_default

_MAX_RUNS = 10_000
_NOT_SWEPT = "encoding", "text_rules", "max_distinct", "memory", "graph", "directed"


def _listed_fields() -> dict[str, Any]:
    """Return a list-valued field per flag, showing the default of the first model that has it."""
    description = "What to train. Each model takes its own flags, and has its own defaults."
    fields = {"model": setting((), listed(choice(*MODELS)), description, TrainSettings.model)}
    for field in itertools.chain(*map(dataclasses.fields, MODELS.values())):
        rule, description = field.metadata["rule"], field.metadata["help"]
        fields.setdefault(field.name, setting((), listed(rule), description, shown_default(field)))
    return fields


_FIELDS = _listed_fields()
Grid = type("Grid", (Declared,), _FIELDS | {"__annotations__": dict.fromkeys(_FIELDS, Any)})


def _combinations(
    kinds: Sequence[type[FitSettings]], lists: Mapping[str, Sequence[Any]]
) -> Iterator[tuple[type[FitSettings], dict[str, Any]]]:
    for kind in kinds:
        axes = {name: values for name, values in lists.items() if name in kind.__dataclass_fields__}
        for values in itertools.product(*axes.values()):
            yield kind, dict(zip(axes, values, strict=True))


def expand(grid: Mapping[str, Sequence[Any]], seeds: int | None) -> list[FitSettings]:
    """Return the grid's runs, ordered by seed so that a partial sweep covers every setting."""
    lists = {name: values for name, values in grid.items() if values}
    kinds = [MODELS[name] for name in lists.pop("model", [TrainSettings.model])]
    for name in lists:
        models = [kind for kind in MODELS.values() if name in kind.__dataclass_fields__]
        if not set(models) & set(kinds):
            raise SettingError(f"{flag(name)} needs -model {models[0].model}.")
    if seeds is not None and "seed" in lists:
        raise SettingError("Give -seeds or -seed, not both.")
    if any(len(set(lists.get(name, ()))) > 1 for name in _NOT_SWEPT):
        raise SettingError(f"{', '.join(map(flag, _NOT_SWEPT))} take one value each.")
    lists = {"seed": range(1, (seeds or 1) + 1)} | lists
    combinations = list(itertools.islice(_combinations(kinds, lists), _MAX_RUNS + 1))
    if len(combinations) > _MAX_RUNS:
        raise SettingError(f"A sweep has at most {_MAX_RUNS:,} runs. Split it into several.")
    runs, errors = [], []
    for kind, flags in combinations:
        try:
            runs.append(kind.declare(flags))
        except SettingError as error:
            errors.append(error)
    if not runs:
        raise errors[0]
    if errors:
        log.warning(f"Left out {len(errors):,} combination(s): {errors[0]}")
    return sorted(dict.fromkeys(runs), key=lambda run: lists["seed"].index(run.seed))


def varying_flags(runs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the flags that have several values among the runs that accept them."""
    names = dict.fromkeys(name for run in runs for name in run)
    return [name for name in names if len({run[name] for run in runs if name in run}) > 1]


def named_flags(flags: Mapping[str, Any], names: Iterable[str]) -> str:
    """Format the named flags as on a command line."""
    return as_typed({name: flags[name] for name in names if name in flags})
