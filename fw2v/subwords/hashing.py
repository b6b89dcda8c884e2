"""The hashes of words' n-grams, exactly as fastText and spaCy's floret tables have them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.subwords.scheme import FLORET_SEED, Scheme
from fw2v.types import SENTENCE_END, Bytes, Longs, Thresholds

NO_LIMIT = 1 << 30  # more characters than any word has
_BYTES_AT_ONCE = 1 << 16
FNV_BASIS, FNV_PRIME = 2166136261, 16777619
_SENTENCE_END = tuple(f"<{SENTENCE_END}>".encode())
_C1, _C2 = np.uint64(0x87C37B91114253D5), np.uint64(0x4CF5AD432745937F)


class Spellings(NamedTuple):
    """Words as UTF-8. Word w is `text[starts[w] : starts[w + 1]]`, with `<` and `>` around it."""

    text: Bytes
    starts: Longs
    end_is_word: bool  # whether SENTENCE_END has n-grams, as in fastText's earliest files

    @classmethod
    def parse(cls, listing: bytes, end_is_word: bool = False) -> "Spellings":
        """Parse `listing`, which has a NUL after each word."""
        ends = np.flatnonzero(np.frombuffer(listing, np.uint8) == 0)
        text = np.frombuffer(b"<" + listing.replace(b"\0", b"><"), np.uint8)
        return cls(text, np.append(0, ends + np.arange(2, len(ends) + 2)), end_is_word)

    @classmethod
    def of(cls, words: Sequence[str]) -> "Spellings":
        text = "\0".join([*words, ""])
        if text.count("\0") > len(words):
            text = "".join(word.replace("\0", " ") + "\0" for word in words)
        return cls.parse(text.encode(errors="surrogatepass"))

    @property
    def words(self) -> int:
        return len(self.starts) - 1

    def part(self, words: slice) -> "Spellings":
        return self._replace(starts=self.starts[words.start : words.stop + 1])

    def slices(self) -> Iterator[slice]:
        """Split the words into slices of a few thousand each."""
        marks = np.arange(self.starts[0], self.starts[-1], _BYTES_AT_ONCE)
        cuts = np.unique(np.append(np.searchsorted(self.starts, marks), self.words)).tolist()
        return map(slice, cuts, cuts[1:])


class Hashes(NamedTuple):
    """The n-gram hashes of some words. Word w has `values[starts[w] : starts[w + 1]]`."""

    values: Thresholds
    starts: Longs


@helper
def _rotated(bits: np.uint64, by: int) -> np.uint64:
    return bits << np.uint64(by) | bits >> np.uint64(64 - by)


@helper
def _little_endian(text: Bytes, start: int, stop: int) -> np.uint64:
    bits = np.uint64(0)
    for at in range(min(stop, start + 8) - 1, start - 1, -1):
        bits = bits << np.uint64(8) | np.uint64(text[at])
    return bits


@helper
def _avalanche(bits: np.uint64) -> np.uint64:
    bits = (bits ^ bits >> np.uint64(33)) * np.uint64(0xFF51AFD7ED558CCD)
    bits = (bits ^ bits >> np.uint64(33)) * np.uint64(0xC4CEB9FE1A85EC53)
    return bits ^ bits >> np.uint64(33)


@helper
def _murmur(text: Bytes, start: int, stop: int) -> tuple[np.uint64, np.uint64]:
    """Return MurmurHash3_x64_128 (Appleby 2011) of `text[start:stop]`, as two halves."""
    low = high = np.uint64(FLORET_SEED)
    for at in range(start, stop, 16):
        low ^= _rotated(_little_endian(text, at, stop) * _C1, 31) * _C2
        if at + 16 <= stop:
            low = (_rotated(low, 27) + high) * np.uint64(5) + np.uint64(0x52DCE729)
        high ^= _rotated(_little_endian(text, at + 8, stop) * _C2, 33) * _C1
        if at + 16 <= stop:
            high = (_rotated(high, 31) + low) * np.uint64(5) + np.uint64(0x38495AB5)
    low, high = low ^ np.uint64(stop - start), high ^ np.uint64(stop - start)
    low, high = _avalanche(low + high), _avalanche(low + high + high)
    return low + high, low + high + high


@helper
def _put_floret(
    text: Bytes, start: int, stop: int, hashes: int, values: Thresholds, at: int
) -> int:
    """Store the floret hashes of `text[start:stop]` at `values[at]`, and return the next index."""
    low, high = _murmur(text, start, stop)
    for piece in range(hashes):
        values[at + piece] = (low if piece < 2 else high) >> np.uint64(32 * (piece & 1))
    return at + hashes


@helper
def _is_sentence_end(text: Bytes, start: int, stop: int) -> bool:
    equal = stop - start == len(_SENTENCE_END)
    for k in range(len(_SENTENCE_END)):
        equal = equal and text[start + k] == _SENTENCE_END[k]
    return equal


@helper
def fnv_step(hashed: int, byte: int) -> int:
    # fastText widens each byte with its sign, and every published model depends on it.
    return (hashed ^ int(np.int8(byte))) * FNV_PRIME & 0xFFFFFFFF


@helper
def put_ngrams(
    text: Bytes,
    first: int,
    stop: int,
    scheme: Scheme,
    max_starts: int,
    values: Thresholds,
    filled: int,
) -> int:
    """Store the hashes of the bracketed word `text[first:stop]`, and return the next index."""
    floret, begun = scheme.floret_hashes, 0
    for start in range(first, stop):
        if text[np.uint64(start)] & 0xC0 == 0x80 or begun == max_starts:
            continue
        begun, length, fnv = begun + 1, 0, FNV_BASIS
        for at in range(start, stop):
            fnv = fnv_step(fnv, text[np.uint64(at)])
            if at + 1 < stop and text[np.uint64(at + 1)] & 0xC0 == 0x80:
                continue
            length += 1
            if length > scheme.maxn:
                break
            if length < scheme.minn:
                continue
            if floret:
                filled = _put_floret(text, start, at + 1, floret, values, filled)
            elif length > 1 or (start > first and at + 1 < stop):  # not a lone bracket
                values[np.uint64(filled)] = fnv
                filled += 1
    return filled


@kernel
def _hash_all(spellings: Spellings, scheme: Scheme, max_starts: int, found: Hashes) -> None:
    text, floret, filled = spellings.text, scheme.floret_hashes, 0
    for word in range(len(spellings.starts) - 1):
        first, stop = spellings.starts[word], spellings.starts[word + 1]
        if floret:
            filled = _put_floret(text, first, stop, floret, found.values, filled)
        elif _is_sentence_end(text, first, stop) and not spellings.end_is_word:
            stop = first
        filled = put_ngrams(text, first, stop, scheme, max_starts, found.values, filled)
        found.starts[word + 1] = filled


def hashes_of(spellings: Spellings, scheme: Scheme, max_starts: int = NO_LIMIT) -> Hashes:
    """Hash the n-grams that begin within the first `max_starts` characters of each word."""
    lengths = np.diff(spellings.starts)
    sizes = np.clip(np.minimum(lengths, scheme.maxn) - scheme.minn + 1, 0, None)
    ngrams = int((np.minimum(lengths, max_starts) * sizes + 1).sum())
    capacity = ngrams * max(scheme.floret_hashes, 1)
    found = Hashes(np.empty(capacity, np.uint32), np.zeros(len(spellings.starts), np.int64))
    _hash_all(spellings, scheme, max_starts, found)
    return found._replace(values=found.values[: found.starts[-1]])
