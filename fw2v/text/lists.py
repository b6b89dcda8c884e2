"""The files of `-stopwords` and `-phrases`: an entry on each line, and remarks after `# `."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from fw2v.errors import Fw2vError
from fw2v.settings.text import TextSettings
from fw2v.system.outputs import open_output
from fw2v.system.streams import input_name, read_text_lines, warn_of_skipped
from fw2v.text.words import as_in_corpus

FORMAT_VERSION = 1

_REMARK = re.compile(r"#\s")
# From version 2 of the text rules: a remark after an entry, and Snowball's after a bar.
_PHRASE_REMARK = re.compile(r"(?<=\S)\s+#\s+\S.*")
_STOPWORD_REMARK = re.compile(r"(?<=\S)\s+[#|].*|^\s*#\s.*|(?<!\|)\|(?:\s.*|(?<=\s\|).*)")
_VERSION = re.compile(r"# fw2v phrases, version (\d{1,9})\b")
_PASS = re.compile(r"# pass \d+\s*", re.IGNORECASE)

Phrase = list[bytes]


def _words_of(tokens: list[bytes]) -> Phrase:
    return tokens[0].split(b"_") if len(tokens) == 1 else tokens


class WordList(NamedTuple):
    path: str
    lines: list[tuple[int, str]]  # with their numbers

    @classmethod
    def read(cls, path: str | None) -> "WordList | None":
        if path is None:
            return None
        lines = list(read_text_lines(path))
        if any((found := _VERSION.match(x)) and int(found[1]) > FORMAT_VERSION for _, x in lines):
            name = input_name(path)
            raise Fw2vError(f"{name} has a newer format than this fw2v reads. Upgrade fw2v.")
        return cls(path, lines)

    @property
    def digest(self) -> str:
        """Remarks and the way that the file was saved do not change it."""
        meant = (x.strip() for _, x in self.lines if _PASS.fullmatch(x) or not _REMARK.match(x))
        return hashlib.sha256("\n".join(meant).encode()).hexdigest()

    def _entries(
        self, settings: TextSettings, remark: re.Pattern[str]
    ) -> Iterable[tuple[int, str, list[bytes]]]:
        texts = [remark.sub("", x) if settings.text_rules > 1 else x for _, x in self.lines]
        tokens = as_in_corpus(texts, settings)
        return ((*line, own) for line, own in zip(self.lines, tokens, strict=True))

    def as_stopwords(self, settings: TextSettings) -> list[bytes]:
        """In text that is already tokens, an entry with a space is the token that has `_` there."""
        words, skipped = [], []
        for number, line, tokens in self._entries(settings, _STOPWORD_REMARK):
            if _REMARK.match(line) or not tokens:
                continue
            if len(tokens) > 1 and settings.tokenize == "words":
                skipped.append(number)
            else:
                words.append(b"_".join(tokens))
        warn_of_skipped(self.path, skipped, "exactly one word")
        return words

    def as_passes(self, settings: TextSettings) -> list[list[Phrase]]:
        passes: list[list[Phrase]] = [[]]
        skipped = []
        for number, line, tokens in self._entries(settings, _PHRASE_REMARK):
            if _PASS.fullmatch(line):
                passes.append([])
            elif not _REMARK.match(line):
                words = _words_of(tokens)
                if len(words) > 1 and all(words):
                    passes[-1].append(words)
                else:
                    skipped.append(number)
        warn_of_skipped(self.path, skipped, "two or more words")
        return list(filter(None, passes))

    def leading_to(self, vocabulary: Iterable[str], settings: TextSettings) -> "WordList | None":
        """Return only the phrases that are words of `vocabulary`, or parts of one, if any is.

        A list from word2phrase quotes the corpus, and a model must hold none of its rare text.
        """
        needed, kept = {word.encode(errors="surrogatepass") for word in vocabulary}, []
        for number, line, tokens in reversed(list(self._entries(settings, _PHRASE_REMARK))):
            words = _words_of(tokens)
            if _PASS.fullmatch(line) or _VERSION.match(line):
                kept.append((number, line))
            elif not _REMARK.match(line) and b"_".join(words) in needed:
                kept.append((number, line))
                needed.update(words)
        has_phrases = not all(_REMARK.match(line) for _, line in kept)
        return self._replace(lines=kept[::-1]) if has_phrases else None


def write_phrases(path: str, earlier: WordList | None, phrases: Iterable[Phrase]) -> None:
    """The `earlier` list as it stands, and then `phrases` as a further pass."""
    kept = [line for _, line in earlier.lines if not _VERSION.match(line)] if earlier else []
    meant = [line for line in kept if _PASS.fullmatch(line) or not _REMARK.match(line)]
    passes = bool(meant) + sum(bool(_PASS.fullmatch(line)) for line in meant[1:])
    head = [f"# fw2v phrases, version {FORMAT_VERSION}", *kept, f"# pass {passes + 1}"]
    with open_output(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in head)
        # An indent keeps a phrase that starts with # from being a remark.
        stream.writelines(b" " * (words[0] == b"#") + b" ".join(words) + b"\n" for words in phrases)
