"""The compiled steps of a batch of dialogues. A turn is first written, and then taken.

So the script, a policy, a log or a person can each write either side's turn.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import (
    Record,
    count_bits,
    entry,
    has,
    kernel,
)
from ppo_tuner.dialogue.environment import Observation, Step
from ppo_tuner.dialogue.worlds.records import (
    COMMON_FIELDS,
    ENDED,
    SYSTEM_TURN,
    USER_TURN,
    pick_goal,
    report_totals,
)
from ppo_tuner.dialogue.worlds.sgd import judge, progress
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import GOAL, NOTHING, Corpus
from ppo_tuner.dialogue.worlds.sgd.system import actions, features, tracker
from ppo_tuner.dialogue.worlds.sgd.system.hearing import mishear
from ppo_tuner.dialogue.worlds.sgd.user import learned, memory, scripted

_SPARE_TURNS, _TURNS_A_TASK = 8, 12  # of the user

DIALOGUE = np.dtype(
    [
        *COMMON_FIELDS,
        ("turns", np.int64),  # of the user
        ("turn_limit", np.int64),
        ("goal", GOAL),
        ("tracker", tracker.TRACKER),
        ("memory", memory.MEMORY),
        ("judge", judge.JUDGE),
        ("system_turn", t.TURN),
        ("user_turn", t.TURN),
        ("as_heard", t.TURN),
    ]
)


@entry
def pick_goals(goals: np.ndarray, dialogues: np.ndarray, indices: np.ndarray) -> None:
    for index in indices:
        pick_goal(goals, dialogues[index])


@entry
def start(corpus: Corpus, dialogues: np.ndarray, indices: np.ndarray) -> None:
    for index in indices:
        dialogue = dialogues[index]
        tracker.start_tracker(dialogue.tracker)
        judge.start_judge(dialogue.judge)
        memory.start_task(corpus, dialogue.goal, dialogue.tracker, dialogue.memory, 0)
        t.clear(dialogue.system_turn, NOTHING)
        t.clear(dialogue.as_heard, NOTHING)
        dialogue.phase, dialogue.turns, dialogue.progress, dialogue.mistakes = USER_TURN, 0, 0, 0
        dialogue.turn_limit = _SPARE_TURNS + _TURNS_A_TASK * dialogue.goal.task_count


@entry
def show_users(corpus: Corpus, dialogues: np.ndarray, obs: Observation) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.phase == USER_TURN:
            user, heard = dialogue.memory, dialogue.system_turn
            learned.write_features(corpus, user, heard, obs.features[index])
            learned.write_mask(corpus, user, heard, dialogue.turns, obs.mask[index])


@entry
def show_systems(corpus: Corpus, dialogues: np.ndarray, obs: Observation) -> None:
    for index, dialogue in enumerate(dialogues):
        own, heard = dialogue.system_turn, dialogue.as_heard
        features.write_features(corpus, dialogue.tracker, own, heard, obs.features[index])
        if dialogue.phase == SYSTEM_TURN:
            actions.write_mask(corpus, dialogue.tracker, obs.mask[index])


@entry
def script_users(corpus: Corpus, dialogues: np.ndarray) -> None:
    for each in dialogues:
        if each.phase == USER_TURN:
            scripted.respond(each.random, corpus, each.memory, each.system_turn, each.user_turn)


@entry
def write_user_turns(corpus: Corpus, dialogues: np.ndarray, chosen: np.ndarray) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.phase == USER_TURN:
            learned.write_turn(corpus, dialogue.memory, chosen[index], dialogue.user_turn)


@entry
def write_system_turns(corpus: Corpus, dialogues: np.ndarray, chosen: np.ndarray) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.phase == SYSTEM_TURN:
            actions.write_turn(corpus, dialogue.tracker, chosen[index], dialogue.system_turn)


@kernel
def _report(corpus: Corpus, dialogue: Record, step: Step, index: int) -> None:
    done = progress.total_progress(corpus, dialogue.tracker, dialogue.memory, dialogue.judge)
    report_totals(dialogue, done, progress.total_mistakes(dialogue.judge), step, index)


@kernel
def _end(corpus: Corpus, dialogue: Record, verdict: Record) -> None:
    user, state = dialogue.memory, dialogue.tracker
    complete, is_last = user.task == NOTHING, user.finished == dialogue.goal.task_count - 1
    judge.give_verdict(corpus, dialogue.goal, dialogue.judge, complete, verdict)
    verdict.turns = 2 * dialogue.turns
    verdict.goal_voiced = complete or (is_last and user.opened != 0 and user.pending == 0)
    served = state.intent == NOTHING or state.offered != 0 or state.notified != 0
    verdict.voiced_met = served and state.open & actions.known(corpus, state) == 0


@entry
def take_user_turns(corpus: Corpus, dialogues: np.ndarray, step: Step) -> None:
    """Take each written turn of a user, and add its progress and mistakes to `step`."""
    for index, dialogue in enumerate(dialogues):
        if dialogue.phase != USER_TURN:
            continue
        goal, state, said = dialogue.goal, dialogue.tracker, dialogue.user_turn
        dialogue.turns += 1
        if dialogue.turns == dialogue.turn_limit:
            t.clear(said, NOTHING)
            said.flags = 1 << t.GOODBYE
        mishear(dialogue.random, corpus, dialogue.mishear_rate, said, dialogue.as_heard)
        judge.watch_user(corpus, goal, state, dialogue.judge, said)
        tracker.track_user(corpus, goal, state, dialogue.system_turn, dialogue.as_heard)
        judge.watch_call(corpus, state, dialogue.judge)
        memory.remember(corpus, goal, state, dialogue.memory, said)
        _report(corpus, dialogue, step, index)
        step.role_errors[index] = count_bits(said.slots[t.REQUEST]) * count_bits(
            dialogue.memory.pending
        )
        step.ended[index] = has(said.flags, t.GOODBYE)
        dialogue.phase = ENDED if step.ended[index] else SYSTEM_TURN
        if step.ended[index]:
            _end(corpus, dialogue, step.verdicts[index])


@entry
def take_system_turns(corpus: Corpus, dialogues: np.ndarray, step: Step) -> None:
    for index, dialogue in enumerate(dialogues):
        if dialogue.phase != SYSTEM_TURN:
            continue
        goal, state, said = dialogue.goal, dialogue.tracker, dialogue.system_turn
        step.mistakes[index] = progress.style_mistakes(corpus, state, dialogue.memory, said)
        tracker.track_system(corpus, state, said)
        judge.watch_system(corpus, goal, state, dialogue.judge, said)
        memory.hear(corpus, goal, state, dialogue.memory, said)
        _report(corpus, dialogue, step, index)
        step.role_errors[index] = count_bits(state.open & actions.known(corpus, state))
        dialogue.phase = USER_TURN
