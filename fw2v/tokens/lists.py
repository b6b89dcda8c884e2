"""The entries of `-stopwords` and `-phrases` as tokens, and writing a list of phrases."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fw2v.system.outputs import open_output
from fw2v.system.streams import warn_of_skipped
from fw2v.tokens.splitting import split_lines
from fw2v.tokens.text_rules import (
    PASS_LINE,
    PHRASES_VERSION,
    REMARK_LINE,
    VERSION_LINE,
    TextRules,
    WordList,
)

# From version 2 of the text rules, a remark may follow an entry. In a list of stop words it may
# also follow a bar, as in Snowball's lists.
_PHRASE_REMARK = re.compile(r"(?<=\S)\s+#\s+\S.*")
_STOPWORD_REMARK = re.compile(r"(?<=\S)\s+[#|].*|^\s*#\s.*|(?<!\|)\|(?:\s.*|(?<=\s\|).*)")

Phrase = list[bytes]


def _entries(
    listed: WordList, rules: TextRules, remark: re.Pattern[str]
) -> Iterator[tuple[int, str, list[bytes]]]:
    """Yield each line's number, its text and its tokens."""
    texts = [line for _, line in listed.lines]
    if rules.version > 1:
        texts = [remark.sub("", text) for text in texts]
    for (number, line), tokens in zip(listed.lines, split_lines(texts, rules), strict=True):
        yield number, line, tokens


def _words_of(tokens: list[bytes]) -> Phrase:
    """Return the words of a phrase, which may be listed with spaces or with `_`."""
    return tokens[0].split(b"_") if len(tokens) == 1 else tokens


def stopwords_of(rules: TextRules) -> list[bytes]:
    """Return the stop words. For tokenized text, an entry's spaces stand for `_`."""
    if rules.stopwords is None:
        return []
    words = []
    skipped = []
    for number, line, tokens in _entries(rules.stopwords, rules, _STOPWORD_REMARK):
        if REMARK_LINE.match(line) or not tokens:
            continue
        if len(tokens) > 1 and rules.tokenize == "words":
            skipped.append(number)
        else:
            words.append(b"_".join(tokens))
    warn_of_skipped(rules.stopwords.path, skipped, "exactly one word")
    return words


def phrase_passes(rules: TextRules) -> list[list[Phrase]]:
    """Return the phrases of each pass of the list, in the order in which they are joined."""
    if rules.phrases is None:
        return []
    passes: list[list[Phrase]] = [[]]
    skipped = []
    for number, line, tokens in _entries(rules.phrases, rules, _PHRASE_REMARK):
        if PASS_LINE.fullmatch(line):
            passes.append([])
        elif not REMARK_LINE.match(line):
            words = _words_of(tokens)
            if len(words) > 1 and all(words):
                passes[-1].append(words)
            else:
                skipped.append(number)
    warn_of_skipped(rules.phrases.path, skipped, "two or more words")
    return list(filter(None, passes))


def rules_of_model(rules: TextRules, vocabulary: Iterable[str]) -> TextRules:
    """Return `rules` with only the phrases that are words of `vocabulary`, or parts of one.

    A list from word2phrase quotes the corpus, and a model must hold none of its rare text.
    """
    if rules.phrases is None:
        return rules
    needed = {word.encode(errors="surrogatepass") for word in vocabulary}
    entries = list(_entries(rules.phrases, rules, _PHRASE_REMARK))
    kept = []
    # A phrase needs those of earlier passes that are its words, so the list is read backwards.
    for number, line, tokens in reversed(entries):
        words = _words_of(tokens)
        if PASS_LINE.fullmatch(line) or VERSION_LINE.match(line):
            kept.append((number, line))
        elif not REMARK_LINE.match(line) and b"_".join(words) in needed:
            kept.append((number, line))
            needed.update(words)
    if all(REMARK_LINE.match(line) for _, line in kept):
        return replace(rules, phrases=None)
    return replace(rules, phrases=WordList(path=rules.phrases.path, lines=kept[::-1]))


def _pass_count(word_list: WordList) -> int:
    """Return the number of passes in a list, of which the first needs no line to start it."""
    lines = word_list.without_remarks()
    if not lines:
        return 0
    return 1 + sum(1 for line in lines[1:] if PASS_LINE.fullmatch(line))


def write_phrases(path: str, earlier: WordList | None, phrases: Iterable[Phrase]) -> None:
    """Write the `earlier` list as it stands, and then `phrases` as a further pass."""
    head = [f"# fw2v phrases, version {PHRASES_VERSION}"]
    earlier_passes = 0
    if earlier:
        head += [line for _, line in earlier.lines if not VERSION_LINE.match(line)]
        earlier_passes = _pass_count(earlier)
    head.append(f"# pass {earlier_passes + 1}")
    with open_output(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in head)
        for words in phrases:
            # An indent keeps a phrase that starts with # from being a remark.
            indent = b" " if words[0] == b"#" else b""
            stream.write(indent + b" ".join(words) + b"\n")
