"""The migration of the models that users pickled with release 0.3.0.

Such a pickle names classes by their modules, and restores their attributes as they were then. Its
record of any model was one class, `fw2v.formats.model.Model`.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fw2v.formats.records import GENSIM, ClassifierRecord, ModelRecord, Word2vecRecord
from fw2v.settings.models import TrainSettings


def _migrated(state: dict[str, Any]) -> ModelRecord:
    """Return the record of its kind for the attributes of a `Model` of 0.3.0."""
    items = state["items"]
    catalog = vars(items).pop("catalog") if items else None  # It was a part of `Items` then.
    common = ModelRecord(
        file_format=state["kind"],
        report=state["report"],
        rules=state["rules"],
        knows_rules=state["kind"] not in (None, GENSIM),
        counts=state["counts"],
        subwords=state["subwords"],
        catalog=catalog,
        notes=state["notes"],
    )
    if parts := state["classifier"]:
        parts = replace(parts, link=np.append(parts.link, 0))  # It had no share of the gap.
        rules = replace(common.rules, labels_start_with=parts.prefix)
        return ClassifierRecord.extending(common, parts=parts, rules=rules)
    if common.report.get("model") == TrainSettings.model:
        return Word2vecRecord.extending(
            common, matrices=state["matrices"], centre=state["centre"], items=items
        )
    return common


class Model:
    """Becomes the record of its kind of model as it is unpickled."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The pickle has already put this very object in place, so it cannot be exchanged.
        record = _migrated(state)
        vars(self).update(vars(record))
        self.__class__ = type(record)  # type: ignore[assignment]
