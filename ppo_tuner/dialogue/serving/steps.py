"""The tracker's kernels for one frame, as calls from Python. Each array holds one record."""

import numpy as np

from ppo_tuner.dialogue.compiled import entry
from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.simulation import actions, features, tracker

# What a back end's answer does to the frame:
KEEP_ROW, NEW_ROW, NO_OTHER_ROW, SUCCEEDED, FAILED = range(5)


@entry
def hear(intents: np.ndarray, frame: np.ndarray, heard: np.ndarray) -> None:
    tracker.track_user(intents, frame[0], heard[0])


@entry
def take_answer(
    intents: np.ndarray, frame: np.ndarray, effect: int, count: int, cells: np.ndarray
) -> None:
    if effect >= SUCCEEDED:
        tracker.take_outcome(intents, frame[0], effect == SUCCEEDED, cells)
        return
    tracker.take_results(frame[0], count)
    if effect == NEW_ROW:
        tracker.take_row(intents, frame[0], cells)
    elif effect == NO_OTHER_ROW:
        tracker.take_no_other(frame[0])


@entry
def fall_back_on_name(intents: np.ndarray, frame: np.ndarray) -> int:
    return tracker.falls_back_on_name(intents, frame[0])


@entry
def show(intents: np.ndarray, frame: np.ndarray, obs: Observation) -> None:
    features.write_features(intents, frame[0], obs.features[0])
    actions.write_mask(intents, frame[0], obs.mask[0])


@entry
def speak(intents: np.ndarray, frame: np.ndarray, chosen: np.ndarray, said: np.ndarray) -> None:
    actions.write_turn(intents, frame[0], chosen[0], said[0])
    tracker.track_system(frame[0], said[0])
