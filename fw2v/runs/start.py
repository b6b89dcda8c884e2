"""What a run starts from, besides its corpus."""

from contextlib import ExitStack
from typing import NamedTuple

from fw2v import io
from fw2v.engine.init import Inheritance
from fw2v.engine.resuming import Checkpointer, claimed
from fw2v.engine.team import Team
from fw2v.settings.files import InitFiles, NnlmFiles, RunFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import OUTPUT
from fw2v.system.outputs import check_outputs
from fw2v.text.sources import Reading, Source


class Start(NamedTuple):
    vocabulary: dict[str, int] | None  # -read-vocab
    init: Inheritance | None
    checkpointer: Checkpointer | None
    valid: Source | None

    @classmethod
    def load(
        cls, files: RunFiles, settings: FitSettings, reading: Reading, team: Team, held: ExitStack
    ) -> "Start":
        """All that can be refused without the corpus is refused here. `held` keeps the lock."""
        init = checkpointer = valid = None
        if isinstance(files, NnlmFiles) and files.valid:
            valid = Source([files.valid], "-valid", reading)
            check_outputs(files.named(OUTPUT), valid.files)
        vocabulary = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
        if isinstance(files, InitFiles) and files.init:
            init = Inheritance(files.init, files.input_format, settings.size)
        if files.checkpoint:
            held.enter_context(claimed(files.checkpoint, team))
            checkpointer = Checkpointer(
                files, settings, reading, init.checksum if init else None, team
            )
        return cls(vocabulary, init, checkpointer, valid)
