"""Training from checkpoint to checkpoint, and resuming from one."""

import contextlib
import os
from typing import Any

from fw2v.corpus.vocabulary import Vocabulary, describe_corpus
from fw2v.engine.checkpoint import Checkpoint, write_checkpoint
from fw2v.engine.process_group import ProcessGroup
from fw2v.engine.trainer import Trainer
from fw2v.errors import Fw2vError, SettingError
from fw2v.progress import Listener, Stopwatch, log
from fw2v.settings.files import RunFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import Effect, Origin, flag, typed
from fw2v.settings.text import UNRECORDED
from fw2v.system import signals
from fw2v.system.locks import exclusive
from fw2v.system.outputs import hidden_prefix
from fw2v.system.streams import is_stream
from fw2v.tokens.lists import rules_of_model
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules


def claimed(path: str, processes: ProcessGroup) -> contextlib.AbstractContextManager[None]:
    """Keep other runs from a checkpoint, as each would overwrite the other's."""
    if is_stream(path):
        raise SettingError(f"-checkpoint must be a file that can be read back, not {path}.")
    if not processes.is_root:
        return contextlib.nullcontext()
    return exclusive(
        hidden_prefix(os.path.realpath(path)) + "lock",
        f"Another run is using the checkpoint {path}. Let it end, or name another -checkpoint.",
    )


def _are_of_one_corpus(earlier: Checkpoint, text: dict[str, Any], vocabulary: Vocabulary) -> bool:
    """Return whether the texts agree, but for words that only one run's `-min-count` let in."""
    # Release 0.2 stored only "corpus", which describes the text after any shuffling.
    is_shuffled = earlier.record["settings"].get("shuffle-lines")
    stored = earlier.record.get("text", None if is_shuffled else earlier.record["corpus"])
    if stored and earlier.words == vocabulary.words:  # the counts may be those of -read-vocab
        return bool(stored == text)
    if (counts := earlier.numbers("counts")) is None:  # as in the earliest files
        return False
    then, now = (
        {entry for entry in zip(words, own.tolist(), strict=True) if entry[1]}
        for words, own in ((earlier.words, counts), (vocabulary.words, vocabulary.totals))
    )
    fewer, more = sorted((then, now), key=len)
    rarest = min(count for _, count in fewer)
    return fewer <= more and all(count <= rarest for _, count in more - fewer)


class Checkpointer:
    """Reads, checks and writes the file of `-checkpoint`."""

    def __init__(self, files: RunFiles, processes: ProcessGroup) -> None:
        assert files.checkpoint is not None
        self.path, self._interval = files.checkpoint, files.checkpoint_every
        self._processes, self._rules = processes, TextRules()
        self._record: dict[str, Any] = {}
        self.failure: str | None = None  # why the latest checkpoint could not be written
        self._replaced: Checkpoint | None = None  # a finished one, which this run starts over
        self._earlier: Checkpoint | None = None
        # The earlier run's own choices hold, as another release may have made them otherwise.
        self.chosen: dict[str, Any] = {}
        self.plan: dict[str, Any] | None = None
        if not (os.path.exists(self.path) and (files.resume or os.path.getsize(self.path))):
            return
        earlier = Checkpoint(self.path)
        if files.resume:
            self._earlier, self.plan = earlier, earlier.record["progress"].get("update")
        elif earlier.record["finished"]:
            self._replaced = earlier
        else:
            raise Fw2vError(
                f"{self.path} holds an unfinished run. Add -resume 1 to continue it, or "
                "remove it to start afresh."
            )

    @property
    def resumes(self) -> bool:
        return self._earlier is not None

    @property
    def resumed_record(self) -> dict[str, Any] | None:
        """The JSON record of the checkpoint that this run goes on from, if there is one."""
        return self._earlier.record if self._earlier else None

    def check_run(self, settings: FitSettings, rules: TextRules, init: int | None) -> None:
        """Refuse to resume a run of other settings or rules, or another checksum of `-init`."""
        self._rules = rules
        self._record = {"model": settings.model, "reading": rules.layout_flags(), "init": init}
        if self._earlier:
            self._refuse(self._other_settings(self._earlier, settings))

    def check_corpus(self, spool: Spool, vocabulary: Vocabulary) -> None:
        """Refuse to replace the finished checkpoint of another corpus."""
        replaced, self._replaced = self._replaced, None
        text = self._record["text"] = describe_corpus(spool, vocabulary)
        if replaced and not _are_of_one_corpus(replaced, text, vocabulary):
            raise Fw2vError(
                f"{self.path} holds the finished run of another corpus, which would be lost. "
                "Name another -checkpoint, or remove it to start afresh."
            )

    def _other_settings(self, earlier: Checkpoint, settings: FitSettings) -> list[str]:
        kind = type(settings)
        if earlier.model != kind.model:
            return [f"it trains {earlier.model}, not {kind.model}"]
        # A flag that is newer than the checkpoint had its default then.
        was = kind().as_flags() | UNRECORDED | earlier.record["settings"]
        if undecided := settings.undecided():
            if was.get("preset") != (preset := settings.as_flags().get("preset")):
                then, now = typed("preset", was["preset"]), typed("preset", preset)
                return [f"-preset was {then} and is now {now}"]
            self.chosen = {name: was[flag(name)[1:]] for name in undecided}
            settings = settings.filled(self.chosen, Origin.CHOSEN)
        differences = [
            f"-{name} was {typed(name, was[name])} and is now {typed(name, now)}"
            for name, now in kind.affecting(settings.as_flags(), Effect.DIRECT).items()
            if was[name] != now
        ]
        old, new = earlier.record.get("reading", {}), self._record["reading"]
        names = (old | new).keys() - {"-date-order"}  # the corpus's checksum covers the order
        differences += [f"{x} differs" for x in sorted(names) if old.get(x) != new.get(x)]
        if earlier.record["init"] != self._record["init"]:
            differences.append("the vectors of -init differ")
        return differences

    def _refuse(self, differences: list[str]) -> None:
        if differences:
            raise Fw2vError(
                f"Cannot resume from {self.path}: {'; '.join(differences)}.\n"
                "Repeat the earlier command, or name another -checkpoint to start afresh."
            )

    def _restore(self, trainer: Trainer, earlier: Checkpoint) -> None:
        was, now = earlier.record["corpus"], self._record["corpus"]
        if was != now:
            then, today = (f"{c['tokens']:,} tokens of {c['words']:,} words" for c in (was, now))
            today = "as many, but not the same in the same order" if today == then else today
            self._refuse([f"the corpus or its vocabulary differs (it had {then}, and has {today})"])
        for name, matrix in trainer.matrices.items():
            matrix[:] = earlier.matrix(name)
        trainer.restore(earlier.record["progress"])
        log.info(f"Resuming from {self.path} at {trainer.fraction_done:.1%}.")

    def train(
        self, trainer: Trainer, vocabulary: Vocabulary, listener: Listener, clock: Stopwatch
    ) -> None:
        """Train to the end or to a signal, from the earlier checkpoint if there is one."""
        self._record["settings"] = trainer.settings.as_flags()
        self._record["rules"] = rules_of_model(self._rules, vocabulary.words).record()
        with clock.phase("checkpoints"):
            self._record["corpus"] = self._record["text"]
            if self._record["settings"].get("shuffle-lines"):
                self._record["corpus"] = describe_corpus(trainer.spool, vocabulary)
            if self._earlier:
                self._restore(trainer, self._earlier)
                self._earlier = None  # while mapped, it would keep its room on the disk
            if len(set(self._processes.gather(trainer.fraction_done))) > 1:
                raise Fw2vError(f"Not every rank sees {self.path}. Put it on a shared disk.")
        with clock.phase("training"):
            trainer.compile()
        with signals.deferred() as received:
            while not (self._processes.stopping(received) or trainer.finished):
                with clock.phase("training"):
                    trainer.run(listener, self._interval)
                with clock.phase("checkpoints"):
                    if self._processes.is_root:
                        self._save(trainer, vocabulary)
            if received and not self.failure:
                log.warning(
                    f"Saved {self.path} at {trainer.fraction_done:.1%}; -resume 1 continues."
                )

    def _save(self, trainer: Trainer, vocabulary: Vocabulary) -> None:
        """Write the checkpoint. A failure does not end the run, whose vectors may still fit."""
        record = self._record | {"finished": trainer.finished, "progress": trainer.progress()}
        try:
            write_checkpoint(self.path, record, vocabulary, trainer)
        except Fw2vError as error:
            self.failure = str(error)
            log.warning(f"There is no checkpoint at {trainer.fraction_done:.1%}. {error}")
        else:
            self.failure = None
