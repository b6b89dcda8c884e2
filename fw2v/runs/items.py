"""Word2vec's vocabulary, which has the words of `-init` and of `-items` too."""

from dataclasses import replace

from fw2v.corpus.vocabulary import Inherited, Vocabulary, encode_counted
from fw2v.errors import SettingError
from fw2v.formats.items import Items, kind_of_lines
from fw2v.formats.model import ModelRecord
from fw2v.items.item_table import catalog_of
from fw2v.items.repeats import count_repeats
from fw2v.runs.recipe import SideInputs
from fw2v.settings.models import BASKETS, SESSIONS, TEXT, TrainSettings
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.spool import Spool


def check_features(settings: TrainSettings, columns: list[str]) -> None:
    """Refuse the settings that cannot train items with these feature `columns`."""
    for name in ("maxn", "softmax", "plain"):
        if columns and getattr(settings, name):
            raise SettingError(f"-item-features does not go with -{name}. Drop one.")


def encode_with_items(
    counted: WordCounts,
    tokens: Spool,
    spool: Spool,
    settings: TrainSettings,
    side: SideInputs,
    resumed: bool,
) -> Vocabulary:
    """Choose the vocabulary, and fill `spool` with the `tokens` as its ids."""
    words, model = ((), ModelRecord()) if side.init is None else (side.init.words, side.init.record)
    table, listed = side.table and side.table.spelt_by(settings), []
    if table:
        table.check_covers(counted)
        listed = [item for item, features in table.features.items() if features]
    inherited = Inherited(words, model.counts, model.rare)
    chosen_from = side.given, inherited, resumed, listed
    vocabulary = encode_counted(counted, tokens, spool, settings, *chosen_from)

    earlier = model.items or Items(BASKETS if table else TEXT, spool.tokens / spool.lines)
    if (lines := kind_of_lines(settings.as_flags(), side.columns)) == TEXT:
        lines = earlier.lines
    if lines == TEXT:
        return vocabulary
    repeats = earlier.repeats
    if settings.freeze and model.items and model.counts is not None:
        # The answers depend on the counts, so those must not grow either.
        vocabulary.totals[: len(words)] = model.counts
    elif lines == SESSIONS:
        repeats = count_repeats(spool, vocabulary.totals, repeats)
    catalog = catalog_of(vocabulary.words, table, earlier.catalog)
    return replace(vocabulary, items=Items(lines, earlier.mean_length, repeats, catalog))
