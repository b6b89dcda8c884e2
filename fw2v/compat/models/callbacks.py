"""The base class for code that runs during training."""

from typing import Any


class CallbackAny2Vec:
    """A callback that does nothing. A subclass replaces the methods that it needs."""

    def on_train_begin(self, model: Any) -> None:
        """Run once, before the first epoch.

        :param model: The model that is being trained.
        """

    def on_epoch_begin(self, model: Any) -> None:
        """Run before each epoch.

        :param model: The model that is being trained.
        """

    def on_epoch_end(self, model: Any) -> None:
        """Run after each epoch.

        :param model: The model that is being trained.
        """

    def on_train_end(self, model: Any) -> None:
        """Run once, after the last epoch.

        :param model: The model that is being trained.
        """
