"""The length of word2vec's blocks, which is a part of what a seed trains."""

from fw2v.settings.models import TrainSettings

_USUAL_LENGTH = 32_768  # tokens
_BLOCK_WORK = 1_500_000_000  # So many multiply-adds take a fifth of a second at most.
# A small corpus gets shorter blocks, so that it is still shuffled and shared among threads.
_FEWEST_BLOCKS = 64
_SHORTEST_OF_SMALL_CORPUS = 256  # tokens

_MOST_LENGTHENING = 8
_LONG_BLOCK_WORK = 4 * _BLOCK_WORK
# With fewer blocks for each thread, those in training at once would differ much in their rates.
_FEWEST_BLOCKS_OF_A_THREAD = 64
# Where only blocks are shuffled, an eighth of this number loses a point of the analogies.
_FEWEST_BLOCKS_OF_ORDERED_LINES = 512


def block_length(spool_length: int, work_per_token: int) -> int:
    """Return a length that lets a run stop promptly, whatever the machine and the threads."""
    affordable = _BLOCK_WORK // work_per_token
    shareable = max(spool_length // _FEWEST_BLOCKS, _SHORTEST_OF_SMALL_CORPUS)
    return max(1, min(_USUAL_LENGTH, affordable, shareable))


def lengthened(length: int, spool_length: int, work_per_token: int, settings: TrainSettings) -> int:
    """Return a multiple of the usual `length`, if the run is long enough for its threads.

    Each block holds the GIL for some hundred microseconds, as its kernel has driven Python out of
    the CPU's caches. That would leave many cores waiting for short blocks.
    """
    fewest_blocks = _FEWEST_BLOCKS if settings.shuffle_lines else _FEWEST_BLOCKS_OF_ORDERED_LINES
    longest = min(
        _MOST_LENGTHENING * length,
        _LONG_BLOCK_WORK // work_per_token,
        spool_length // fewest_blocks,
        spool_length * settings.iter // (_FEWEST_BLOCKS_OF_A_THREAD * settings.threads),
    )
    return length * max(longest // length, 1)
