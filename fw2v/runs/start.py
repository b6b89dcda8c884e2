"""What a run starts from, besides its corpus."""

import logging
from contextlib import ExitStack
from typing import NamedTuple, TypeVar

from fw2v import io
from fw2v.engine.init import Pretrained
from fw2v.engine.process_group import ProcessGroup
from fw2v.engine.resuming import Checkpointer, claimed
from fw2v.formats.model import MODEL
from fw2v.settings.files import InitFiles, RunFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import OUTPUT, flag, typed
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import input_name
from fw2v.text.sources import Reading, Source
from fw2v.vectors.query_tokenizer import splitting_flags
from fw2v.vectors.word_vectors import WordVectors

log = logging.getLogger(__name__)
Settings = TypeVar("Settings", bound=FitSettings)


def following(init: WordVectors | None, settings: Settings, source: Source) -> Settings:
    """A model's size, n-grams and rules for reading text hold unless others are given."""
    if init is not None and init.model.subwords:
        scheme = init.model.subwords.scheme.as_settings()
        settings = settings.defaulting_to(scheme | {"size": init.size})
    if init is None or init.model.kind is not MODEL:
        return settings
    source.reading = source.reading.with_lists_of(init.model.rules)
    flags = splitting_flags(init.model)
    if not source.has_text:
        del flags["tokenize"]
    summed = bool(init.model.settings.get("add-context"))
    shape = {"size": init.size, "add_context": summed, "center": init.model.centre is not None}
    settings = settings.defaulting_to(flags | shape)
    for name, was in flags.items():
        if getattr(settings, name) != was and name != "text_rules":  # which is given on purpose
            log.warning(
                f"The model of -init was trained with {flag(name)} {typed(name, was)}, so its "
                "words may be spelt otherwise than this corpus's."
            )
    return settings


class Start(NamedTuple):
    vocabulary: dict[str, int] | None  # -read-vocab
    init: Pretrained | None
    checkpointer: Checkpointer | None
    valid: Source | None

    @classmethod
    def load(
        cls,
        files: RunFiles,
        settings: FitSettings,
        reading: Reading,
        vectors: WordVectors | None,
        processes: ProcessGroup,
        held: ExitStack,
    ) -> "Start":
        """All that can be refused without the corpus is refused here. `held` keeps the lock."""
        init = checkpointer = valid = None
        if isinstance(files, InitFiles) and files.valid:
            valid = Source([files.valid], "-valid", reading)
            check_outputs(files.named(OUTPUT) if processes.is_root else {}, valid.files)
        vocabulary = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
        if isinstance(files, InitFiles) and files.init and vectors is not None:
            init = Pretrained(vectors, input_name(files.init), settings.size)
        if files.checkpoint:
            held.enter_context(claimed(files.checkpoint, processes))
            checkpointer = Checkpointer(
                files, settings, reading, init.checksum if init else None, processes
            )
        return cls(vocabulary, init, checkpointer, valid)
