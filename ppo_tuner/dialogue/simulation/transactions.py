"""The bookings and changes of a simulation. A served session asks its back end instead."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation import judge, tracker
from ppo_tuner.dialogue.simulation.search import answer_refusal, places_left
from ppo_tuner.dialogue.simulation.tasks import take_refusal
from ppo_tuner.dialogue.turn import same_values


@kernel
def _places_of(corpus: Corpus, intent: Record, values: np.ndarray) -> float:
    return 1.0 if intent.takes == NOTHING else float(corpus.numbers[values[intent.takes]])


@kernel
def _takes_places(corpus: Corpus, state: Record, frame: Record, values: np.ndarray) -> bool:
    """Say whether a transaction's row has room for it, and if so keep count."""
    intent, at = corpus.intents[frame.transaction], state.current
    if intent.places == NOTHING:
        return True
    row = state.booked_rows[at] if intent.changed != NOTHING else state.rows[at]
    taken = state.taken[at] if row == state.booked_rows[at] else 0.0
    if intent.changed != NOTHING:
        taken -= _places_of(corpus, intent, frame.booked)
    if not f.is_cancelling(corpus.intents, frame):
        taken += _places_of(corpus, intent, values)
    if places_left(corpus, intent, row) < taken:
        return False
    state.booked_rows[at], state.taken[at] = row, taken
    return True


@kernel
def _refuse(corpus: Corpus, goal: Record, state: Record, frame: Record, is_wanted: bool) -> None:
    """Turn a transaction down for want of room. A booking is offered another row, if one has it."""
    intent, at, other = corpus.intents[frame.transaction], state.current, NOTHING
    tracker.take_outcome(corpus.intents, frame, False, state.no_cells)
    if intent.changed == NOTHING:
        room = _places_of(corpus, intent, state.scratch) + state.taken[at] * (
            state.rows[at] == state.booked_rows[at]
        )
        other = answer_refusal(corpus, goal, frame, room, state.scratch)
        if other != NOTHING:
            state.rows[at], state.room[at] = other, room
    if is_wanted:
        take_refusal(corpus, state.user, frame.booked, other != NOTHING)


@kernel
def transact(corpus: Corpus, goal: Record, state: Record, frame: Record) -> None:
    """A wanted transaction ends as the goal says, and any other succeeds, if there is room."""
    task, intent, values = state.user.tasks[state.user.current], frame.transaction, state.scratch
    slots = f.call_values(corpus.intents[intent], frame, values)
    is_wanted = judge.watch_transaction(state.judge, task, state.user_turn, intent, values, slots)
    logged = corpus.tasks[task.logged]
    call = corpus.calls[logged.call]
    succeeds = call.succeeds != 0 or not is_wanted
    if succeeds and not _takes_places(corpus, state, frame, values):
        _refuse(corpus, goal, state, frame, is_wanted)
    elif is_wanted and logged.row != NOTHING and same_values(call.values, values):
        tracker.take_outcome(corpus.intents, frame, True, corpus.rows[logged.row])
    else:
        tracker.take_outcome(corpus.intents, frame, succeeds, state.no_cells)
