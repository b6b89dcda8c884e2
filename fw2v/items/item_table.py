"""The table of `-items`, and its join with a vocabulary."""

import functools
import hashlib
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fw2v.errors import Fw2vError, SettingError, needing_extra
from fw2v.formats.items import Catalog, folded
from fw2v.progress import log
from fw2v.settings.files import ItemFiles
from fw2v.settings.text import TextSettings
from fw2v.sources import rows as row_text
from fw2v.system.streams import decode_argument, examples, input_name
from fw2v.tokens.case import cased
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.text_rules import TextRules
from fw2v.tokens.tokenizer import UNKNOWN
from fw2v.types import BETWEEN_TOKENS, SENTENCE_END


def _as_tokens(keys: Sequence[str]) -> list[str]:
    """Return the token that each key would be in a log."""
    return (
        row_text.as_token_lines(key.replace(SENTENCE_END, "") for key in keys).decode().split("\n")
    )


def _features_in(column: str, cell: str) -> list[str]:
    values = map(folded, cell.split(BETWEEN_TOKENS))
    return [f"{folded(column)}\t{value}" for value in values if value]


@dataclass(frozen=True)
class ItemTable:
    """Each item's name and features. A feature is a column and a value, with a tab between them."""

    origin: str  # for messages
    feature_columns: list[str]
    name_column: str | None
    names: dict[str, str]
    features: dict[str, list[str]]

    @classmethod
    def read(
        cls, files: ItemFiles, rules: TextRules, settings: TextSettings, earlier: Catalog | None
    ) -> "ItemTable":
        """Read the columns that `files` name, or else those that an `earlier` model read."""
        assert files.items
        columns = list(dict.fromkeys(map(decode_argument, files.item_features)))
        name_column = files.item_name and decode_argument(files.item_name)
        if earlier:
            columns, name_column = (
                columns or earlier.feature_columns,
                name_column or earlier.name_column,
            )
        if not (columns or name_column):
            raise SettingError("-items needs -item-features A,B or -item-name COLUMN, or both.")
        with needing_extra("tables", "-items"):
            from fw2v.sources.tables.attributes import read_attributes

        wanted = [*columns, *filter(None, [name_column])]
        key, rows = read_attributes(files.items, rules.columns.fields, wanted, settings)
        origin = f"the column {examples([key])} of {input_name(files.items)}"
        table, renamed = cls(origin, columns, name_column, {}, {}), []
        features_in = functools.cache(_features_in)
        for item, (_, *cells) in zip(_as_tokens([row[0] for row in rows]), rows, strict=False):
            if not item:
                continue
            own = table.features.setdefault(item, [])  # an item may have a row for each value
            for column, cell in zip(columns, cells, strict=False):
                own += features_in(column, cell)
            name = name_column and cells[-1].replace(BETWEEN_TOKENS, " ")
            if name and table.names.setdefault(item, name) != name:
                renamed.append(item)
        if renamed:
            log.warning(
                f"{len(renamed):,} row(s) of -items give an item a second name, as for "
                f"{examples(renamed)}. Each keeps its first."
            )
        return table

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.features).encode()).hexdigest()

    def spelt_by(self, rules: TextRules) -> "ItemTable":
        """Return the table with its items in the case that the corpus is read in."""
        if not rules.lowercase:
            return self
        spellings = {item: cased(item, rules) for item in self.features}
        names = {spellings[item]: name for item, name in self.names.items()}
        features = {spellings[item]: values for item, values in self.features.items()}
        return replace(self, names=names, features=features)

    def check_covers(self, counted: WordCounts) -> None:
        """Refuse a table that has none of the corpus's items, and warn if it lacks most."""
        is_listed = counted.positions_in(list(self.features)) != UNKNOWN
        share = counted.counts[is_listed].sum() / max(counted.tokens, 1)
        if share >= 0.5 or not counted.tokens:
            return
        missing = counted.words(np.argsort(-counted.counts * ~is_listed, kind="stable")[:3])
        found = (
            f"The items are read from {self.origin}, which has {examples(self.features, 3)}, but "
            f"lacks {examples((word.decode(errors='replace') for word in missing), 3)}."
        )
        if not share:
            raise Fw2vError(
                f"No item of the corpus is in -items. {found} Put the ids in its first column, or "
                "name their column as -field does."
            )
        log.warning(f"-items covers only {share:.0%} of the corpus's tokens. {found}")


def catalog_of(
    words: Sequence[str], table: ItemTable | None, earlier: Catalog | None
) -> Catalog | None:
    """Return the attributes of `words`: the table's, or else those of an `earlier` model.

    That model's words and features come first, and keep their rows.
    """
    if not (latest := table or earlier):
        return None
    names, features = [""] * len(words), dict[str, int]()
    lengths, rows = np.zeros(len(words), np.int64), np.empty(0, np.int32)
    if earlier:
        names[: len(earlier.names)], rows = earlier.names, earlier.rows
        features = dict(zip(earlier.features, itertools.count()))
        lengths[: len(earlier.names)] = np.diff(earlier.starts)
    if table:
        names = list(map(table.names.get, words, names))
        is_listed = np.array([word in table.features for word in words])
        listed = [dict.fromkeys(table.features[w]) for w in itertools.compress(words, is_listed)]
        new = [features.setdefault(feature, len(features)) for own in listed for feature in own]
        kept = rows[~np.repeat(is_listed, lengths)]
        lengths[is_listed] = list(map(len, listed))
        rows, is_new = np.empty(lengths.sum(), np.int32), np.repeat(is_listed, lengths)
        rows[is_new], rows[~is_new] = new, kept
    starts = np.append(0, np.cumsum(lengths))
    return Catalog(latest.feature_columns, latest.name_column, names, list(features), rows, starts)
