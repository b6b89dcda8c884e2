"""What a run starts from besides its corpus, and the settings that follow from it."""

import logging
from typing import NamedTuple, TypeVar

from fw2v.engine.init import Pretrained
from fw2v.engine.resuming import Checkpointer
from fw2v.formats.model import MODEL
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import flag, typed
from fw2v.settings.text_rules import TextRules
from fw2v.text.sources import Source
from fw2v.vectors.word_vectors import WordVectors

log = logging.getLogger(__name__)
Settings = TypeVar("Settings", bound=FitSettings)


class Start(NamedTuple):
    """The content of `-read-vocab`, `-init`, `-checkpoint` and `-valid`."""

    vocabulary: dict[str, int] | None
    init: Pretrained | None
    checkpointer: Checkpointer | None
    valid: Source | None


def settings_following(init: WordVectors | None, settings: Settings, has_text: bool) -> Settings:
    """Return `settings` with the size, n-grams and text rules of `init` where none were given."""
    if init is not None and init.model.subwords:
        scheme = init.model.subwords.scheme.as_settings()
        settings = settings.defaulting_to(scheme | {"size": init.size})
    if init is None or init.model.kind is not MODEL:
        return settings
    flags = init.model.rules.splitting
    if not has_text:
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


def rules_following(init: WordVectors | None, rules: TextRules, settings: FitSettings) -> TextRules:
    """Return `rules` under the resolved `settings`, with the lists of `init` if none were given."""
    rules = rules.with_splitting(settings)
    return rules if init is None else rules.with_lists_of(init.model.rules)
