"""The system's turns in MultiWOZ's human dialogues, as examples in the basic layout."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ppo_tuner.dialogue.convlab.basic.text_tracker import TextTracker
from ppo_tuner.dialogue.convlab.simulator.codec import nearest_bits
from ppo_tuner.dialogue.data.multiwoz.logs import labelled_acts, read_logs
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.environment import Demonstrations
from ppo_tuner.errors import InputError


def _turns(start: TextTracker, log: list[dict[str, Any]]) -> Iterator[tuple[np.ndarray, ...]]:
    tracker = start
    said: list[list[str]] = []
    for user, system in zip(log[::2], log[1::2], strict=False):
        tracker = tracker.after(said, labelled_acts(user), system["metadata"])
        features, mask = tracker.obs.features[0], tracker.obs.mask[0]
        chosen = nearest_bits(labelled_acts(system)) & mask
        said = tracker.lexicalise(chosen)
        # The rest are farewells, unlabelled, or at odds with the database.
        if chosen.any():
            yield features, mask, chosen


def read_demonstrations(source: Source, name: str, start: TextTracker) -> Demonstrations:
    turns = read_logs(source, name, lambda dialogue: _turns(start, dialogue["log"]))
    if not turns:
        raise InputError(f"{name} in {source.path} has no dialog_act labels. Use ConvLab-2's copy.")
    return Demonstrations(*map(np.stack, zip(*turns, strict=True)))
