import pytest

from fw2v.settings.models import TrainSettings
from fw2v.word2vec.blocks import block_length, lengthened

USUAL = 32_768


@pytest.mark.parametrize(
    ("tokens", "work", "flags", "factor"),
    [
        (20e6, 20_000, {"threads": 1}, 8),
        (20e6, 20_000, {"threads": 16}, 2),
        (20e6, 20_000, {"threads": 64}, 1),
        (1e9, 20_000, {"threads": 64}, 8),
        (1e9, 45_000, {"threads": 64}, 4),
        (20e6, 20_000, {"threads": 1, "shuffle_lines": False}, 1),
        (1e9, 20_000, {"threads": 1, "shuffle_lines": False}, 8),
        (3e6, 20_000, {"threads": 1, "iter": 50}, 1),
    ],
)
def test_blocks_grow_only_where_a_run_keeps_enough_of_them(tokens, work, flags, factor):
    settings = TrainSettings(**{"iter": 5, "shuffle_lines": True} | flags)
    length = block_length(int(tokens), work)
    assert length == USUAL
    assert lengthened(length, int(tokens), work, settings) == factor * USUAL
