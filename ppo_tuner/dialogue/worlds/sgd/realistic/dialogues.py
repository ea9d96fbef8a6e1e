"""The compiled loop of dialogues between realistic users and a system of the full layout."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, entry, has, kernel
from ppo_tuner.dialogue.environment import Observation, Step
from ppo_tuner.dialogue.worlds.habits import Population
from ppo_tuner.dialogue.worlds.records import (
    COMMON_FIELDS,
    ENDED,
    SYSTEM_TURN,
    pick_goal,
    report_totals,
)
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data import corpus as c
from ppo_tuner.dialogue.worlds.sgd.realistic import actions, judge, speaking, tracker
from ppo_tuner.dialogue.worlds.sgd.realistic import frame as f
from ppo_tuner.dialogue.worlds.sgd.realistic.backend import answer_search
from ppo_tuner.dialogue.worlds.sgd.realistic.catalog import Catalog
from ppo_tuner.dialogue.worlds.sgd.realistic.features import write_features
from ppo_tuner.dialogue.worlds.sgd.realistic.hearing import mishear
from ppo_tuner.dialogue.worlds.sgd.realistic.listening import REACTION, listen
from ppo_tuner.dialogue.worlds.sgd.realistic.tasks import USER, start_user
from ppo_tuner.dialogue.worlds.sgd.realistic.vocabulary import HEARD
from ppo_tuner.dialogue.worlds.sgd.system.backend import same_values

DIALOGUE = np.dtype([*COMMON_FIELDS, ("goal", c.GOAL)])
_FRAMES = c.MAX_SERVICES + 1  # the first is for the turns before any service
# The rest of a dialogue, which starts as all zeros.
STATE = np.dtype(
    [
        ("current", np.int64),  # frame
        ("frame_count", np.int64),
        ("services", np.int64, (_FRAMES,)),
        ("rows", np.int64, (_FRAMES,)),  # the number of the row that each holds
        ("frames", f.FRAME, (_FRAMES,)),
        ("system_turn", t.TURN),
        ("user_turn", t.TURN),
        ("heard", HEARD),
        ("user", USER),
        ("reaction", REACTION),
        ("judge", judge.JUDGE),
        ("scratch", np.int32, (c.MAX_SLOTS,)),
        ("no_cells", np.int32, (c.MAX_SLOTS,)),
    ]
)


@entry
def begin(
    corpus: c.Corpus,
    catalog: Catalog,
    population: Population,
    goals: np.ndarray,
    dialogues: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Give each of these dialogues a goal and a user, who opens at once."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        pick_goal(goals, dialogue)
        dialogue.phase, dialogue.progress, dialogue.mistakes = SYSTEM_TURN, 0.0, 0
        f.start_frame(state.frames[0])
        random, user = dialogue.random, state.user
        start_user(random, corpus, catalog, population, dialogue.goal, user)
        speaking.open_dialogue(random, catalog, population.adds_value, user, state.user_turn)


@kernel
def _turn_to(state: Record, service: int) -> None:
    place = 1
    while place <= state.frame_count and state.services[place] != service:
        place += 1
    if place > state.frame_count:
        state.frame_count, state.services[place] = place, service
        f.start_frame(state.frames[place])
    if place != state.current:
        tracker.leave(state.frames[state.current])
        state.current = place


@kernel
def _transact(corpus: c.Corpus, catalog: Catalog, state: Record, frame: Record) -> None:
    """A wanted transaction ends as the goal says. Any other succeeds."""
    task, intent, values = state.user.tasks[state.user.current], frame.transaction, state.scratch
    slots = f.call_values(catalog.intents[intent], frame, values)
    is_wanted = judge.watch_transaction(state.judge, task, state.user_turn, intent, values, slots)
    logged = corpus.tasks[task.logged]
    call = corpus.calls[logged.call]
    if is_wanted and logged.row != c.NOTHING and same_values(call.values, values):
        tracker.take_outcome(catalog.intents, frame, True, corpus.rows[logged.row])
    else:
        succeeds = call.succeeds != 0 or not is_wanted
        tracker.take_outcome(catalog.intents, frame, succeeds, state.no_cells)


@entry
def hear_users(
    corpus: c.Corpus,
    catalog: Catalog,
    dialogues: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Track each user's turn as it is heard, and make the calls that follow from it."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        if dialogue.phase == ENDED:
            continue
        mishear(dialogue.random, catalog, dialogue.mishear_rate, state.user_turn, state.heard)
        if state.heard.turn.intent != c.NOTHING:
            _turn_to(state, catalog.intents[state.heard.turn.intent].service)
        frame, row = state.frames[state.current], state.rows[state.current]
        tracker.track_user(catalog.intents, frame, state.heard)
        if has(frame.calls, f.TRANSACT):
            _transact(corpus, catalog, state, frame)
        elif frame.calls:
            row = answer_search(corpus, catalog, dialogue.goal, frame, row, state.scratch)
            state.rows[state.current] = row


@entry
def show_systems(
    intents: np.ndarray, dialogues: np.ndarray, states: np.ndarray, obs: Observation
) -> None:
    for index, state in enumerate(states):
        write_features(intents, state.frames[state.current], obs.features[index])
        if dialogues[index].phase == SYSTEM_TURN:
            actions.write_mask(intents, state.frames[state.current], obs.mask[index])


@entry
def play_systems(
    intents: np.ndarray, states: np.ndarray, indices: np.ndarray, chosen: np.ndarray
) -> None:
    for index in indices:
        state = states[index]
        actions.write_turn(intents, state.frames[state.current], chosen[index], state.system_turn)
        tracker.track_system(state.frames[state.current], state.system_turn)


@entry
def play_users(
    corpus: c.Corpus,
    catalog: Catalog,
    adds_value: float,
    dialogues: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
    step: Step,
) -> None:
    """Let the users at these indices reply, and judge those who leave."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        user, said, reply, reaction = state.user, state.system_turn, state.user_turn, state.reaction
        row = state.rows[state.current] if state.frames[state.current].has_row else c.NOTHING
        listen(corpus, catalog, user, said, row, reply, reaction)
        judge.watch_system(state.judge, said, reaction)
        leaves = speaking.respond(
            dialogue.random, corpus, catalog, adds_value, user, said, reaction, reply
        )
        mistakes = judge.total_mistakes(user, state.judge)
        report_totals(dialogue, judge.total_progress(user), mistakes, step, index)
        if leaves:
            dialogue.phase, step.ended[index] = ENDED, True
            judge.give_verdict(dialogue.goal, user, state.judge, step.verdicts[index])
