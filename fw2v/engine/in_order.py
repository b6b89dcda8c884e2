"""The strategy of a repeatable run."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError

import numpy as np

from fw2v.engine.dispatcher import Dispatcher, Outcome
from fw2v.engine.trainer import Strategy, Trainer


class InOrder(Strategy):
    """A strategy that records blocks in step order, and lets one wait for those before it."""

    def __init__(self) -> None:
        # This becomes 1 once no more blocks will end. It is an array, so that kernels can read it.
        self.abandoned = np.zeros(1, np.int64)
        self._changed = threading.Condition()
        self._early: dict[int, Outcome] = {}  # by step: blocks that ended before an earlier one

    def dispatch(
        self, trainer: Trainer, dispatcher: Dispatcher, watch: Callable[[], None], deadline: float
    ) -> None:
        self.abandoned[0] = 0
        self._early = {}
        try:
            super().dispatch(trainer, dispatcher, watch, deadline)
        finally:
            # After a failure, threads may be waiting for a block that will never end.
            with self._changed:
                self.abandoned[0] = 1
                self._changed.notify_all()

    def on_done(self, trainer: Trainer, outcome: Outcome) -> None:
        with self._changed:
            if not self.abandoned[0]:
                self._early[outcome.block.step] = outcome
            while trainer.steps_done in self._early:
                trainer.tally(self._early.pop(trainer.steps_done))
            self._changed.notify_all()

    def wait_for(self, trainer: Trainer, steps: int) -> None:
        """Wait until `trainer` has done so many `steps`. Raise CancelledError if it never will."""
        with self._changed:
            while trainer.steps_done < steps:
                if self.abandoned[0]:
                    raise CancelledError
                self._changed.wait()
