"""Plays a batch of dialogues in which the caller speaks for both sides."""

from collections.abc import Callable

import numpy as np

from ppo_tuner.dialogue.environment import Observation, Step, check_acts
from ppo_tuner.dialogue.worlds.compiled import Record, below, count_bits, entry, kept, kernel
from ppo_tuner.dialogue.worlds.multiwoz import memory as mind
from ppo_tuner.dialogue.worlds.multiwoz.acts import append
from ppo_tuner.dialogue.worlds.multiwoz.database import NO_ROW, Database
from ppo_tuner.dialogue.worlds.multiwoz.features import write_features
from ppo_tuner.dialogue.worlds.multiwoz.judge import give_verdict, watch_system
from ppo_tuner.dialogue.worlds.multiwoz.ontology import BYE, DETAILS, DOMAINS, GENERAL, NO_SLOT
from ppo_tuner.dialogue.worlds.multiwoz.progress import clumsiness
from ppo_tuner.dialogue.worlds.multiwoz.simulator import (
    blank_observation,
    pass_on,
    reseed,
    start_system,
    take_stock,
)
from ppo_tuner.dialogue.worlds.multiwoz.tracker import FILLED, OPEN, USER_REQUESTED, track_system
from ppo_tuner.dialogue.worlds.multiwoz.user import MAX_USER_TURNS
from ppo_tuner.dialogue.worlds.multiwoz.values import NONE
from ppo_tuner.dialogue.worlds.multiwoz.vocabulary import (
    ACT_NAMES,
    pack_acts,
    write_mask,
    write_turn,
)

_NOBODY, _USER, _SYSTEM = range(3)
SEAT = np.dtype([("speaker", np.int64), ("memory", mind.MEMORY)], align=True)


@entry
def pick_goals(goals: np.ndarray, dialogues: np.ndarray, places: np.ndarray) -> None:
    for place in places:
        reseed(dialogues[place])
        dialogues[place].goal = goals[below(dialogues[place].random, len(goals))]


@entry
def _observe_users(
    db: Database, dialogues: np.ndarray, seats: np.ndarray, fresh: np.ndarray, seen: Observation
) -> None:
    for index, dialogue in enumerate(dialogues):
        seat = seats[index]
        if fresh[index]:
            mind.start_memory(dialogue.goal, dialogue.user, seat.memory)
            start_system(db, dialogue)
            seat.speaker, dialogue.steps_done, dialogue.slips_made = _USER, 0, 0
        if seat.speaker == _USER:
            mind.write_features(dialogue.user, seat.memory, seen.features[index])
            mind.write_mask(dialogue.goal, dialogue.user, seat.memory, seen.mask[index])


@kernel
def _score(db: Database, dialogue: Record, step: Step, index: int) -> None:
    done, slips = dialogue.steps_done, dialogue.slips_made
    take_stock(db, dialogue)
    step.progress[index] = dialogue.steps_done - done
    step.slips[index] = dialogue.slips_made - slips


@kernel
def _voiced_met(tracker: Record, judge: Record) -> bool:
    """No request is open, and where details were given, the row now sought is the one booked."""
    for domain in range(DOMAINS):
        booked = judge.booked_row[domain]
        is_booked = booked != NO_ROW and booked == tracker.first_match[domain]
        if tracker.notes[OPEN, domain]:
            return False
        if tracker.notes[FILLED, domain] & DETAILS[domain] and not is_booked:
            return False
    return True


@entry
def _step_users(
    db: Database, dialogues: np.ndarray, seats: np.ndarray, chosen: np.ndarray, step: Step
) -> None:
    for index, dialogue in enumerate(dialogues):
        seat, goal, user = seats[index], dialogue.goal, dialogue.user
        if seat.speaker != _USER:
            continue
        user.turns += 1
        leaves = chosen[index, mind.BYE] or user.turns == MAX_USER_TURNS
        if leaves:
            dialogue.user_turn.count = 0
            append(dialogue.user_turn, GENERAL, BYE, NO_SLOT, NONE)
        else:
            mind.say(goal, user, seat.memory, chosen[index], dialogue.user_turn)
            step.lapses[index] = mind.hasty_requests(seat.memory)
        pass_on(db, dialogue)
        _score(db, dialogue, step, index)
        seat.speaker = _NOBODY if leaves else _SYSTEM
        if leaves:
            step.ended[index], verdict = True, step.verdicts[index]
            give_verdict(db, goal, user, dialogue.judge, verdict)
            verdict.goal_voiced = mind.all_voiced(seat.memory)
            verdict.voiced_met = _voiced_met(dialogue.tracker, dialogue.judge)


@entry
def _observe_systems(dialogues: np.ndarray, seats: np.ndarray, seen: Observation) -> None:
    for index, dialogue in enumerate(dialogues):
        write_features(dialogue.tracker, seen.features[index])
        if seats[index].speaker == _SYSTEM:
            write_mask(dialogue.tracker, seen.mask[index])


@entry
def _step_systems(
    db: Database, dialogues: np.ndarray, seats: np.ndarray, packed: np.ndarray, step: Step
) -> None:
    for index, dialogue in enumerate(dialogues):
        seat, tracker, said = seats[index], dialogue.tracker, dialogue.system_turn
        if seat.speaker != _SYSTEM:
            continue
        write_turn(db, tracker, packed[index], said)
        clumsy = clumsiness(tracker, said)
        watch_system(db, dialogue.judge, said)
        track_system(tracker, said)
        mind.hear(dialogue.goal, dialogue.user, seat.memory, said)
        _score(db, dialogue, step, index)
        step.slips[index] += clumsy
        for domain in range(DOMAINS):
            ignored = tracker.notes[USER_REQUESTED, domain] & tracker.notes[OPEN, domain]
            step.lapses[index] += count_bits(ignored)
        seat.speaker = _USER


def blank_user_observation(size: int) -> Observation:
    features = np.zeros((size, len(mind.FEATURE_NAMES)), bool)
    return Observation(features, np.zeros((size, len(mind.ACT_NAMES)), bool))


class UserSide:
    """An `environment.Environment`. `set_goals(dialogues, places)` gives those places new goals."""

    def __init__(
        self,
        db: Database,
        dialogues: np.ndarray,
        set_goals: Callable[[np.ndarray, np.ndarray], None],
    ) -> None:
        self.db, self.dialogues, self.seats = db, dialogues, np.zeros(len(dialogues), SEAT)
        self._set_goals, self._mask = set_goals, blank_user_observation(len(dialogues)).mask

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        size = len(self.dialogues)
        fresh = (self.seats["speaker"] == _NOBODY) & ~kept(keep, size)
        self._set_goals(self.dialogues, np.flatnonzero(fresh))
        seen = blank_user_observation(size)
        _observe_users(self.db, self.dialogues, self.seats, fresh, seen)
        self._mask = seen.mask
        return seen

    def step(self, chosen: np.ndarray) -> Step:
        check_acts(chosen, *self._mask.shape)
        step, allowed = Step.blank(len(chosen)), np.logical_and(chosen, self._mask)
        _step_users(self.db, self.dialogues, self.seats, allowed, step)
        return step


class SystemSide:
    """An `environment.Environment`."""

    def __init__(self, user: UserSide) -> None:
        self._db, self._dialogues, self._seats = user.db, user.dialogues, user.seats

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        seen = blank_observation(len(self._dialogues))
        _observe_systems(self._dialogues, self._seats, seen)
        return seen

    def step(self, chosen: np.ndarray) -> Step:
        check_acts(chosen, len(self._dialogues), len(ACT_NAMES))
        step = Step.blank(len(chosen))
        _step_systems(self._db, self._dialogues, self._seats, pack_acts(chosen), step)
        return step
