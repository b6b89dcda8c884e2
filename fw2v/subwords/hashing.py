"""The hashes of words' n-grams, exactly as fastText and spaCy's floret tables have them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.subwords.scheme import FLORET_SEED, FNV_BASIS, FNV_PRIME, Scheme
from fw2v.types import SENTENCE_END, Bytes, Longs, Thresholds

NO_LIMIT = 1 << 30  # more characters than any word has
_BYTES_AT_ONCE = 1 << 16
# These, and the other numbers in `_murmur` and `_avalanche`, are those of MurmurHash3.
_C1 = np.uint64(0x87C37B91114253D5)
_C2 = np.uint64(0x4CF5AD432745937F)
_SENTENCE_END = tuple(f"<{SENTENCE_END}>".encode())


class Spellings(NamedTuple):
    """Words as UTF-8. Word w is `text[starts[w] : starts[w + 1]]`, with `<` and `>` around it."""

    text: Bytes
    starts: Longs
    end_is_word: bool  # whether SENTENCE_END has n-grams, as in fastText's earliest files

    @classmethod
    def parse(cls, listing: bytes, end_is_word: bool = False) -> "Spellings":
        """Parse `listing`, which has a NUL after each word."""
        nuls = np.flatnonzero(np.frombuffer(listing, np.uint8) == 0)
        text = np.frombuffer(b"<" + listing.replace(b"\0", b"><"), np.uint8)
        # The first bracket adds one byte, and so does each NUL, which becomes two brackets.
        stops = nuls + np.arange(2, len(nuls) + 2)
        return cls(text, starts=np.append(0, stops), end_is_word=end_is_word)

    @classmethod
    def of(cls, words: Sequence[str]) -> "Spellings":
        """Encode `words`. A NUL within a word becomes a space."""
        listing = "\0".join([*words, ""])
        if listing.count("\0") > len(words):
            listing = "".join(word.replace("\0", " ") + "\0" for word in words)
        return cls.parse(listing.encode(errors="surrogatepass"))

    @property
    def words(self) -> int:
        """The number of words."""
        return len(self.starts) - 1

    def part(self, words: slice) -> "Spellings":
        """Return a view of some consecutive `words`. The slice must have a start and a stop."""
        return self._replace(starts=self.starts[words.start : words.stop + 1])

    def slices(self) -> Iterator[slice]:
        """Split the words into slices of a few thousand each."""
        offsets = np.arange(self.starts[0], self.starts[-1], _BYTES_AT_ONCE)
        first_words = np.searchsorted(self.starts, offsets)
        cuts = np.unique(np.append(first_words, self.words)).tolist()
        return map(slice, cuts, cuts[1:])


class Hashes(NamedTuple):
    """The n-gram hashes of some words. Word w has `values[starts[w] : starts[w + 1]]`."""

    values: Thresholds
    starts: Longs


@helper
def _rotated(bits: np.uint64, by: int) -> np.uint64:
    return (bits << np.uint64(by)) | (bits >> np.uint64(64 - by))


@helper
def _little_endian(text: Bytes, start: int, stop: int) -> np.uint64:
    """Return the eight bytes from `start` as a number, with zeros for any from `stop` on."""
    bits = np.uint64(0)
    for at in range(min(stop, start + 8) - 1, start - 1, -1):
        bits = (bits << np.uint64(8)) | np.uint64(text[at])
    return bits


@helper
def _avalanche(bits: np.uint64) -> np.uint64:
    """Mix the bits by MurmurHash3's finalizer, fmix64."""
    bits = (bits ^ (bits >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    bits = (bits ^ (bits >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return bits ^ (bits >> np.uint64(33))


@helper
def _murmur(text: Bytes, start: int, stop: int) -> tuple[np.uint64, np.uint64]:
    """Return MurmurHash3_x64_128 (Appleby 2011) of `text[start:stop]`, as two halves."""
    low = high = np.uint64(FLORET_SEED)
    for at in range(start, stop, 16):
        is_whole_block = at + 16 <= stop  # A shorter tail is mixed in with fewer steps.
        low ^= _rotated(_little_endian(text, at, stop) * _C1, 31) * _C2
        if is_whole_block:
            low = (_rotated(low, 27) + high) * np.uint64(5) + np.uint64(0x52DCE729)
        high ^= _rotated(_little_endian(text, at + 8, stop) * _C2, 33) * _C1
        if is_whole_block:
            high = (_rotated(high, 31) + low) * np.uint64(5) + np.uint64(0x38495AB5)
    low ^= np.uint64(stop - start)
    high ^= np.uint64(stop - start)
    low += high
    high += low
    low = _avalanche(low)
    high = _avalanche(high)
    low += high
    high += low
    return low, high


@helper
def _put_floret(
    text: Bytes, start: int, stop: int, hashes: int, values: Thresholds, at: int
) -> int:
    """Store the floret hashes of `text[start:stop]` at `values[at]`, and return the next index."""
    low, high = _murmur(text, start, stop)
    for piece in range(hashes):  # Each hash is the next 32 of the 128 bits.
        half = low if piece < 2 else high
        values[at + piece] = half >> np.uint64(32 * (piece & 1))
    return at + hashes


@helper
def _is_sentence_end(text: Bytes, start: int, stop: int) -> bool:
    equal = stop - start == len(_SENTENCE_END)
    for k in range(len(_SENTENCE_END)):
        equal = equal and text[start + k] == _SENTENCE_END[k]
    return equal


@helper
def _continues_character(text: Bytes, at: int) -> bool:
    """Return whether `text[at]` is a continuation byte of UTF-8."""
    # The index is unsigned, as Numba checks a signed one for being negative.
    return bool((text[np.uint64(at)] & 0xC0) == 0x80)


@helper
def fnv_step(hashed: int, byte: int) -> int:
    """Return the FNV-1a hash of some bytes and then `byte`, if those bytes have `hashed`."""
    # fastText widens each byte with its sign, and every published model depends on it.
    return ((hashed ^ int(np.int8(byte))) * FNV_PRIME) & 0xFFFFFFFF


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
    """Store the n-gram hashes of the bracketed word `text[first:stop]`.

    :param max_starts: Hash only the n-grams that begin within so many first characters.
    :param values, filled: The hashes are written from `values[filled]` on.
    :return: The index after the last hash.
    """
    floret_hashes = scheme.floret_hashes
    starts_used = 0
    for start in range(first, stop):
        if _continues_character(text, start) or starts_used == max_starts:
            continue
        starts_used += 1
        length = 0  # in characters
        fnv = FNV_BASIS
        for at in range(start, stop):
            fnv = fnv_step(fnv, text[np.uint64(at)])
            if at + 1 < stop and _continues_character(text, at + 1):
                continue
            length += 1
            if length > scheme.maxn:
                break
            if length < scheme.minn:
                continue
            if floret_hashes:
                filled = _put_floret(text, start, at + 1, floret_hashes, values, filled)
            elif length > 1 or (start > first and at + 1 < stop):  # fastText skips a lone bracket.
                values[np.uint64(filled)] = fnv
                filled += 1
    return filled


@helper
def put_hashes(
    text: Bytes,
    first: int,
    stop: int,
    scheme: Scheme,
    max_starts: int,
    end_is_word: bool,
    values: Thresholds,
    filled: int,
) -> int:
    """Do as `put_ngrams` does, with floret's hashes of the whole word, and fastText's sentence end.

    :param end_is_word: Whether SENTENCE_END has n-grams.
    """
    if scheme.floret_hashes:
        # floret has no word rows, and hashes the whole word into the table instead.
        filled = _put_floret(text, first, stop, scheme.floret_hashes, values, filled)
    elif _is_sentence_end(text, first, stop) and not end_is_word:
        stop = first  # It has no n-grams.
    return put_ngrams(text, first, stop, scheme, max_starts, values, filled)


@kernel
def _hash_all(spellings: Spellings, scheme: Scheme, max_starts: int, hashes: Hashes) -> None:
    """Fill `hashes` with those of every word."""
    text, starts, end_is_word = spellings
    filled = 0
    for word in range(len(starts) - 1):
        first = starts[word]
        stop = starts[word + 1]
        filled = put_hashes(
            text, first, stop, scheme, max_starts, end_is_word, hashes.values, filled
        )
        hashes.starts[word + 1] = filled


def most_hashes(spellings: Spellings, scheme: Scheme, max_starts: int = NO_LIMIT) -> int:
    """Return a bound on the number of hashes, by counting each byte as a character."""
    lengths = np.diff(spellings.starts)
    ngrams_per_start = np.clip(np.minimum(lengths, scheme.maxn) - scheme.minn + 1, 0, None)
    ngrams = np.minimum(lengths, max_starts) * ngrams_per_start + 1  # The 1 is the whole word.
    return int(ngrams.sum()) * max(scheme.floret_hashes, 1)


def hashes_of(spellings: Spellings, scheme: Scheme, max_starts: int = NO_LIMIT) -> Hashes:
    """Hash the n-grams that begin within the first `max_starts` characters of each word."""
    hashes = Hashes(
        values=np.empty(most_hashes(spellings, scheme, max_starts), np.uint32),
        starts=np.zeros(len(spellings.starts), np.int64),
    )
    _hash_all(spellings, scheme, max_starts, hashes)
    return hashes._replace(values=hashes.values[: hashes.starts[-1]])
