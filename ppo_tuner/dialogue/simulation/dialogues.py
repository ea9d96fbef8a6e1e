"""The compiled loop of a batch of dialogues. A step takes the indices of those it is for."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, entry, has, kernel
from ppo_tuner.dialogue.data import corpus as c
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.environment import Observation, Step
from ppo_tuner.dialogue.schema import MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.simulation import actions, judge, shaping, speaking, tracker
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.error_table import ErrorTable
from ppo_tuner.dialogue.simulation.features import write_features
from ppo_tuner.dialogue.simulation.habits import Population
from ppo_tuner.dialogue.simulation.hearing import mishear
from ppo_tuner.dialogue.simulation.listening import REACTION, listen
from ppo_tuner.dialogue.simulation.records import (
    COMMON_FIELDS,
    ENDED,
    SYSTEM_TURN,
    pick_goal,
    report_totals,
)
from ppo_tuner.dialogue.simulation.search import answer_search
from ppo_tuner.dialogue.simulation.tasks import USER, start_user
from ppo_tuner.dialogue.simulation.transactions import transact
from ppo_tuner.dialogue.turn import HEARD

DIALOGUE = np.dtype([*COMMON_FIELDS, ("goal", c.GOAL)])
_FRAMES = c.MAX_SERVICES + 1  # the first is for the turns before any service
# The rest of a dialogue, which starts as all zeros.
STATE = np.dtype(
    [
        ("current", np.int64),  # frame
        ("frame_count", np.int64),
        ("services", np.int64, (_FRAMES,)),
        ("rows", np.int64, (_FRAMES,)),  # the number of the row that each holds
        ("room", np.float64, (_FRAMES,)),  # that its rows must have, once one had too little
        ("booked_rows", np.int64, (_FRAMES,)),  # the last in which it has taken places
        ("taken", np.float64, (_FRAMES,)),  # there
        ("frames", f.FRAME, (_FRAMES,)),
        ("system_turn", t.TURN),
        ("user_turn", t.TURN),
        ("heard", HEARD),
        ("user", USER),
        ("reaction", REACTION),
        ("judge", judge.JUDGE),
        ("scratch", np.int32, (MAX_SLOTS,)),
        ("no_cells", np.int32, (MAX_SLOTS,)),
    ]
)


@entry
def begin(
    corpus: Corpus,
    population: Population,
    goals: np.ndarray,
    dialogues: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
    is_scripted: bool,
) -> None:
    """Give each of these dialogues a goal and a user. A scripted one opens at once."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        pick_goal(goals, dialogue)
        dialogue.phase, dialogue.progress, dialogue.mistakes = SYSTEM_TURN, 0.0, 0
        f.start_frame(state.frames[0])
        random, user = dialogue.random, state.user
        start_user(random, corpus, population, dialogue.goal, user)
        if is_scripted:
            speaking.open_dialogue(random, corpus, population.adds_value, user, state.user_turn)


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


@entry
def hear_users(
    corpus: Corpus,
    errors: ErrorTable,
    dialogues: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Write each user's turn as it is heard."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        if dialogue.phase != ENDED:
            rate, frame = dialogue.mishear_rate, state.frames[state.current]
            mishear(dialogue.random, corpus, errors, rate, frame, state.user_turn, state.heard)


@entry
def track_users(
    corpus: Corpus, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray
) -> None:
    """Track the turns that were heard, and make the calls that follow from them."""
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        if dialogue.phase == ENDED:
            continue
        if state.heard.turn.intent != NOTHING:
            _turn_to(state, corpus.intents[state.heard.turn.intent].service)
        frame, row = state.frames[state.current], state.rows[state.current]
        tracker.track_user(corpus.intents, frame, state.heard)
        if has(frame.calls, f.TRANSACT):
            transact(corpus, dialogue.goal, state, frame)
        elif frame.calls:
            row = answer_search(
                corpus,
                dialogue.goal,
                frame,
                row,
                max(state.room[state.current], 1.0),
                state.scratch,
            )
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
    intents: np.ndarray, states: np.ndarray, indices: np.ndarray, chosen: np.ndarray, step: Step
) -> None:
    for index in indices:
        frame, said = states[index].frames[states[index].current], states[index].system_turn
        actions.write_turn(intents, frame, chosen[index], said)
        step.mistakes[index] += shaping.lapses(intents, frame, said)
        tracker.track_system(frame, said)


@kernel
def deliver_system_turn(corpus: Corpus, state: Record) -> None:
    """Bring the system's turn to the user and the judge."""
    row = state.rows[state.current] if state.frames[state.current].has_row else NOTHING
    listen(corpus, state.user, state.system_turn, row, state.user_turn, state.reaction)
    judge.watch_system(state.judge, state.system_turn, state.reaction)


@kernel
def report(dialogue: Record, state: Record, step: Step, index: int) -> None:
    mistakes = shaping.total_mistakes(state.user, state.judge)
    report_totals(dialogue, shaping.total_progress(state.user), mistakes, step, index)


@entry
def play_users(
    corpus: Corpus,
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
        deliver_system_turn(corpus, state)
        leaves = speaking.respond(dialogue.random, corpus, adds_value, user, said, reaction, reply)
        report(dialogue, state, step, index)
        if leaves:
            dialogue.phase, step.ended[index] = ENDED, True
            judge.give_verdict(dialogue.goal, user, state.judge, step.verdicts[index])
