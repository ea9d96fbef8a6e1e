"""Finds and reads MultiWOZ's human dialogues."""

import logging
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.errors import InputError

_log = logging.getLogger(__name__)

_Item = TypeVar("_Item")

TRAINING_FILE, VALIDATION_FILE = "train.json.zip", "val.json.zip"
LIMIT = 1024  # MiB; the training dialogues unpack to a fifth of it


def choose_file(source: Source) -> str:
    if TRAINING_FILE in source:
        return TRAINING_FILE
    if VALIDATION_FILE not in source:
        raise InputError(
            f"Cloning needs {TRAINING_FILE} or {VALIDATION_FILE}, and {source.path} has neither. "
            "`ppo-tuner data fetch multiwoz` gets them."
        )
    _log.warning("%s lacks %s, so cloning uses %s.", source.path, TRAINING_FILE, VALIDATION_FILE)
    return VALIDATION_FILE


def labelled_acts(turn: dict[str, Any]) -> list[list[str]]:
    return [
        [label.partition("-")[2], label.partition("-")[0], slot, value]
        for label, pairs in turn.get("dialog_act", {}).items()
        for slot, value in pairs
    ]


def read_logs(source: Source, name: str, read: Callable[[Any], Iterable[_Item]]) -> list[_Item]:
    """Return all that `read` makes of each dialogue."""
    dialogues = source.read_json(name, LIMIT)
    try:
        return [item for dialogue in dialogues.values() for item in read(dialogue)]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} in {source.path} is not in MultiWOZ's format ({error!r}). "
            "`ppo-tuner data fetch multiwoz` gets the right file."
        ) from None
