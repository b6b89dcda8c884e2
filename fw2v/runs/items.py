"""Word2vec's vocabulary, which has the words of `-init` and of `-items` too."""

from dataclasses import replace

from fw2v.corpus.vocabulary import Inherited, Vocabulary, encode_counted
from fw2v.errors import SettingError
from fw2v.formats.items import kind_of_lines
from fw2v.formats.records import ModelRecord, Word2vecRecord
from fw2v.items.fitting import fit_items
from fw2v.items.item_table import catalog_of
from fw2v.runs.recipe import SideInputs
from fw2v.settings.models import TEXT, TrainSettings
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
    side_inputs: SideInputs,
    resumed: bool,
) -> Vocabulary:
    """Choose the vocabulary, and fill `spool` with the `tokens` as its ids."""
    init = side_inputs.init
    if init is None:
        record = ModelRecord()
        inherited = Inherited()
    else:
        record = init.record
        inherited = Inherited(words=init.words, counts=record.counts)
    table = side_inputs.table and side_inputs.table.spelt_by(side_inputs.rules)
    items_with_features = []
    if table:
        table.check_covers(counted)
        items_with_features = [item for item, features in table.features.items() if features]
    vocabulary = encode_counted(
        counted,
        tokens,
        spool,
        settings,
        given=side_inputs.given_counts,
        inherited=inherited,
        resumed=resumed,
        listed=items_with_features,
    )
    vocabulary = replace(vocabulary, catalog=catalog_of(vocabulary.words, table, record.catalog))

    earlier = record.items if isinstance(record, Word2vecRecord) else None
    lines = kind_of_lines(settings.lines, side_inputs.rules.columns)
    if lines == TEXT and earlier:
        lines = earlier.lines
    if lines == TEXT:
        return vocabulary
    if settings.freeze and earlier and record.counts is not None:
        # The answers depend on the counts and the repeats, so those must not grow either.
        vocabulary.totals[: len(inherited.words)] = record.counts
        return replace(vocabulary, items=replace(earlier, lines=lines))
    return replace(vocabulary, items=fit_items(lines, spool, vocabulary.totals, earlier))
