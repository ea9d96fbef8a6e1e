"""The compiled loop of dialogues with realistic users, or with the system that serves them.

Each record of `multiwoz.dialogues` has a `STATE` beside it. The agenda user's turns are left to
that module's loop, so it is compiled once, and nobody compiles this one without using it.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, below, entry, kernel, mix, to_uniform
from ppo_tuner.dialogue.environment import Observation, Step
from ppo_tuner.dialogue.worlds.habits import Population
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.ontology import BOOK, DETAILS, TAXI
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import AGENDA_USER, REALISTIC_USER
from ppo_tuner.dialogue.worlds.multiwoz.realistic import judge, shaping, speaking
from ppo_tuner.dialogue.worlds.multiwoz.realistic.actions import take_turn, write_mask
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import write_features
from ppo_tuner.dialogue.worlds.multiwoz.realistic.hearing import HEARD, mishear
from ppo_tuner.dialogue.worlds.multiwoz.realistic.listening import REACTION, listen
from ppo_tuner.dialogue.worlds.multiwoz.realistic.tasks import USER, start_user
from ppo_tuner.dialogue.worlds.multiwoz.realistic.tracker import (
    SYSTEM_ASKED,
    TRACKER,
    USER_INFORMED,
    start_tracker,
    track_user,
)
from ppo_tuner.dialogue.worlds.multiwoz.turn import ACTS
from ppo_tuner.dialogue.worlds.records import ENDED, NEW, SYSTEM_TURN, report_totals

STATE = np.dtype(
    [
        ("tracker", TRACKER),
        ("said", ACTS),  # by the system
        ("heard", HEARD),
        ("user", USER),
        ("reaction", REACTION),
        ("judge", judge.JUDGE),
    ],
    align=True,
)


@entry
def begin(
    db: Database,
    population: Population,
    realistic_share: float,
    dialogues: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Give each new goal a user. A realistic one opens at once."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        start_tracker(db, state.tracker)
        # A hash, and no draw, so that an agenda user is the one that the seed always gives.
        if to_uniform(mix(dialogue.seed, 3)) >= realistic_share:
            dialogue.user_kind, dialogue.phase = AGENDA_USER, NEW
            continue
        dialogue.user_kind, dialogue.phase = REALISTIC_USER, SYSTEM_TURN
        dialogue.progress, dialogue.mistakes = 0.0, 0
        random, user = dialogue.random, state.user
        start_user(random, db, population, dialogue.goal, user)
        state.tracker.row[TAXI] = below(random, db.size[TAXI])
        state.reaction.digest = 0
        judge.start_judge(state.judge)
        speaking.open_dialogue(random, population.adds_value, user, dialogue.user_turn)


@entry
def play_systems(db: Database, states: np.ndarray, indices: np.ndarray, chosen: np.ndarray) -> None:
    """Say the chosen acts, which the mask must allow."""
    for index in indices:
        take_turn(db, states[index].tracker, chosen[index], states[index].said)


@kernel
def _play_user(db: Database, adds_value: float, dialogue: Record, state: Record) -> bool:
    user, reaction, reply = state.user, state.reaction, dialogue.user_turn
    task = user.tasks[user.current]
    reference, row = task.reference, task.row
    listen(db, task, state.said, state.tracker.row[task.domain], reply, reaction)
    judge.watch_system(state.judge, task, reference, row, state.said, state.tracker)
    state.judge.lapses += int(reaction.repetitive) + int(reaction.irrelevant)
    state.judge.lapses += shaping.lapses(state.tracker)
    return speaking.respond(dialogue.random, db, adds_value, dialogue.goal, user, reaction, reply)


@entry
def play_users(
    db: Database,
    adds_value: float,
    dialogues: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
    step: Step,
) -> None:
    """Let the realistic users at these indices reply, and judge those who leave."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        leaves = _play_user(db, adds_value, dialogue, state)
        mistakes = shaping.total_mistakes(state.user, state.judge)
        report_totals(dialogue, shaping.total_progress(state.user), mistakes, step, index)
        step.mistakes[index] += shaping.booking_risk(state.tracker, dialogue.mishear_rate)
        if leaves:
            dialogue.phase, step.ended[index] = ENDED, True
            judge.give_verdict(dialogue.goal, state.user, state.judge, step.verdicts[index])


@entry
def mishear_users(
    db: Database, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray
) -> None:
    for index in indices:
        dialogue = dialogues[index]
        mishear(dialogue.random, db, dialogue.mishear_rate, dialogue.user_turn, states[index].heard)


@entry
def start_trackers(db: Database, states: np.ndarray, indices: np.ndarray) -> None:
    for index in indices:
        start_tracker(db, states[index].tracker)


@entry
def track_users(db: Database, states: np.ndarray, indices: np.ndarray) -> None:
    for index in indices:
        track_user(db, states[index].tracker, states[index].heard)


def track_person(db: Database, states: np.ndarray) -> None:
    """Track a real user's turn, in the only state.

    A simulated user who volunteers a booking's first details says that it wants one. People leave
    that unsaid, and a policy that has hardly met such a turn may pass it over.
    """
    tracker = states[0]["tracker"]
    wanted = int(tracker["booking_set"])
    track_users(db, states, np.zeros(1, np.int64))
    if tracker["booking_set"] & ~wanted:
        notes = tracker["notes"][:, (domain := int(tracker["domain"]))]
        if notes[USER_INFORMED] & DETAILS[domain] & ~notes[SYSTEM_ASKED]:
            tracker["user_intents"] |= 1 << BOOK


@entry
def show_systems(states: np.ndarray, obs: Observation) -> None:
    for index, state in enumerate(states):
        write_features(state.tracker, obs.features[index])
        write_mask(state.tracker, obs.mask[index])
