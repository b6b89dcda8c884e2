"""Write a Zipf corpus with planted word groups to stdout.

The word 042w317 is of group 42, and of the 317th band by frequency. Each line has a group, to which
half of its words belong; band 0 stands for function words, and is drawn freely. One token in 200
is a random string, so a billion tokens hold five million words that occur once.
"""

import argparse
import signal
import sys
from collections.abc import Iterator

import numpy as np

import fw2v

GROUPS = 1000
BANDS = 560
LINE = 25  # tokens
_RARE_FRACTION = 1 / 200
_LINES_AT_ONCE = 2000


def pieces(tokens: int, seed: int, groups: int = GROUPS, bands: int = BANDS) -> Iterator[bytes]:
    """Yield the corpus in pieces of whole lines."""
    rng = np.random.default_rng(seed)
    words = [f"{group:03}w{band:03} " for band in range(bands) for group in range(groups)]
    # A word and its space take eight bytes, so they are copied as one integer.
    spellings = np.array(words, "S8").view(np.uint64)
    total_lines = tokens // LINE
    for start in range(0, total_lines, _LINES_AT_ONCE):
        line_count = min(_LINES_AT_ONCE, total_lines - start)
        shape = (line_count, LINE)
        # Ranks whose logarithms are uniform follow Zipf's law.
        ranks = np.exp(rng.random(shape) * np.log(len(words) + 1)).astype(np.int32) - 1
        planted = (ranks >= groups) & rng.integers(2, size=shape, dtype=bool)
        line_groups = rng.integers(groups, size=(line_count, 1), dtype=np.int32)
        in_group = ranks // groups * groups + line_groups
        text = spellings[np.where(planted, in_group, ranks)].view(np.uint8).reshape(-1, 8)
        rare = rng.integers(len(text), size=round(len(text) * _RARE_FRACTION))
        text[rare, :7] = rng.integers(ord("a"), ord("z") + 1, (len(rare), 7))
        text[LINE - 1 :: LINE, 7] = ord("\n")
        yield text.tobytes()


def recovered(vectors: fw2v.WordVectors, bands: range, samples: int = 300) -> float:
    """Return the fraction of words in `bands` whose nearest neighbour is in their group."""
    words = [word for word in vectors.words if word[4:].isdigit() and int(word[4:]) in bands]
    chosen = np.random.default_rng(0).choice(words, samples).tolist()

    def has_neighbour_in_group(word: str) -> bool:
        neighbour, _ = vectors.nearest(word, top=1)[0]
        return neighbour[:4] == word[:4]

    return float(np.mean([has_neighbour_in_group(word) for word in chosen]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokens", type=float, help="such as 1e9")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.buffer.writelines(pieces(int(options.tokens), options.seed))


if __name__ == "__main__":
    main()
