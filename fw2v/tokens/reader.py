"""Turning text into training's tokens: split, normalise, drop stop words and join phrases."""

import functools
import itertools
from collections.abc import Iterable

from fw2v.progress import Listener, ignore, log
from fw2v.settings.text import TextSettings
from fw2v.system.streams import examples, input_name
from fw2v.tokens.counting import WordCounts, count_corpus
from fw2v.tokens.joining import join_listed
from fw2v.tokens.lists import Phrase, phrase_passes, stopwords_of
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.tokens.words import as_in_corpus, normalized
from fw2v.types import LINE_END


class Reader:
    """Applies `rules` to text. After the splitting, it works only on distinct words or on ids.

    As a context manager, it logs what its lists did, unless it is left by an error.
    """

    def __init__(self, rules: TextRules, settings: TextSettings) -> None:
        self._rules, self._settings, self._stopped, self._joined = rules, settings, 0, 0
        self._stopwords, self._passes = stopwords_of(rules), phrase_passes(rules)
        self._left_out = stopped = set(self._stopwords)
        if lost := [p for p in self.phrases if not stopped.isdisjoint(p)]:
            log.warning(
                f"{len(lost):,} phrase(s) cannot occur, as -stopwords are left out first: "
                + examples((b" ".join(phrase).decode() for phrase in lost), 3)
            )

    @property
    def phrases(self) -> Iterable[Phrase]:
        return itertools.chain.from_iterable(self._passes)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for listed, count, outcome in (
            (self._rules.stopwords, self._stopped, "Left out {:,} tokens"),
            (self._rules.phrases, self._joined, "Joined {:,} phrases"),
        ):
            if listed and not failure:
                name = input_name(listed.path)
                if count:
                    log.info(f"{outcome.format(count)} listed in {name}.")
                else:
                    log.warning(
                        f"Nothing in {name} occurs in the corpus. Put one entry on each line, and "
                        "check -lowercase and -tokenize."
                    )

    def read(
        self, chunks: Iterable[bytes], spool: Spool, listener: Listener, may_prune: bool = True
    ) -> WordCounts:
        """Fill `spool` with the ids of the tokens in `chunks`, and return their counts."""
        counted = count_corpus(chunks, spool, self._rules, self._settings, listener, may_prune)
        if self._rules.tokenize == "words":
            counted.respell(functools.partial(normalized, rules=self._rules), spool)
        if self._stopwords:
            self._stopped += counted.leave_out(counted.ids_of(self._stopwords), spool)
        if self._passes:
            self._joined += sum(join_listed(phrases, counted, spool) for phrases in self._passes)
            counted.forget_unused(spool)
        return counted

    def tokens_of(self, line: str) -> list[bytes]:
        """Return the tokens that one short line, such as a query, would give in the corpus."""
        tokens = [t for t in as_in_corpus([line], self._rules)[0] if t not in self._left_out]
        if len(tokens) < 2 or not self._passes:
            return tokens
        with Spool() as spool:
            counted = self.read([b" ".join(tokens) + b"\n"], spool, ignore)
            ids = spool.read(0, spool.length)
        return counted.words(ids[ids != LINE_END].astype(int))
