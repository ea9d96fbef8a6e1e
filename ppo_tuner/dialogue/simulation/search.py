"""The searches of a simulation. A served session asks its caller's back end instead."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.data.corpus import MAX_RESULTS, Corpus
from ppo_tuner.dialogue.schema import EMPTY, NOTHING
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation import tracker
from ppo_tuner.dialogue.turn import same_values


@kernel
def violated(
    corpus: Corpus, search: Record, cells: np.ndarray, values: np.ndarray, slots: int
) -> int:
    """Return those of the slots in which a row fails the values. An empty cell fails all."""
    failed = 0
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        cell, value = cells[slot], values[slot]
        fits = cell == value
        if value >= corpus.first_wish:
            fits = has(corpus.admitted[value - corpus.first_wish, cell >> 3], cell & 7)
        elif has(search.at_most, slot) and cell != EMPTY:
            fits = corpus.numbers[cell] <= corpus.numbers[value]
        elif has(search.at_least, slot) and cell != EMPTY:
            fits = corpus.numbers[cell] >= corpus.numbers[value]
        failed |= (not fits) << slot
    return failed


@kernel
def places_left(corpus: Corpus, intent: Record, row: int) -> float:
    """Return infinity, or NaN for an empty cell, where nothing limits them."""
    if intent.places == NOTHING:
        return np.inf
    return float(corpus.numbers[corpus.rows[row, intent.places]])


@kernel
def _first_at_least(corpus: Corpus, search: Record, slot: int, value: int) -> int:
    low, high = search.first_row, search.end_row
    while low < high:
        middle = (low + high) // 2
        if corpus.rows[corpus.order[slot, middle], slot] < value:
            low = middle + 1
        else:
            high = middle
    return int(low)


@kernel
def _shortest_list(
    corpus: Corpus, search: Record, values: np.ndarray, slots: int
) -> tuple[int, int, int]:
    """Return the slot whose value the fewest rows have, and their span in its index."""
    best, first, end = NOTHING, search.first_row, search.end_row
    slots &= ~(search.at_most | search.at_least)
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        if values[slot] >= corpus.first_wish:
            continue
        low = _first_at_least(corpus, search, slot, values[slot])
        high = _first_at_least(corpus, search, slot, values[slot] + 1)
        if high - low < end - first:
            best, first, end = slot, low, high
    return best, first, end


@kernel
def _logged_call(corpus: Corpus, goal: Record, intent: int, values: np.ndarray) -> int:
    """Find the goal's own call with results. A balance is personal, and the tables have gaps."""
    for nth in range(goal.first_call, goal.first_call + goal.call_count):
        call = corpus.calls[nth]
        if call.count and call.intent == intent and same_values(call.values, values):
            return nth
    return NOTHING


@kernel
def _scan(
    corpus: Corpus, goal: Record, frame: Record, row: int, room: float, values: np.ndarray
) -> tuple[int, int, bool, int]:
    """Return the count (to ten or more), the first match, whether `row` is one, and the next."""
    search = corpus.intents[frame.search]
    slots = f.call_values(search, frame, values)
    call = _logged_call(corpus, goal, frame.search, values)
    slot, start, end = _shortest_list(corpus, search, values, slots)
    fits = row != NOTHING and not violated(corpus, search, corpus.rows[row], values, slots)
    if call != NOTHING:
        start, end, slots, fits = 0, corpus.calls[call].count, 0, False
    count, first, following, is_past = 0, NOTHING, NOTHING, False
    for at in range(start, end):
        other = at if slot == NOTHING else corpus.order[slot, at % len(corpus.rows)]
        other = other if call == NOTHING else corpus.calls[call].results[at]
        if violated(corpus, search, corpus.rows[other], values, slots):
            continue
        if places_left(corpus, search, other) < room:
            continue
        count += 1
        first = other if first == NOTHING else first
        following = other if is_past and following == NOTHING else following
        is_past |= other == row
        if count >= MAX_RESULTS and (following != NOTHING or not has(frame.calls, f.NEXT_ROW)):
            break
    return count, first, fits or is_past, following


@kernel
def answer_search(
    corpus: Corpus, goal: Record, frame: Record, row: int, room: float, scratch: np.ndarray
) -> int:
    """Answer the frame's search calls. `row` is the one that it holds; return the new one.

    Rows with fewer than `room` places are passed over.
    """
    row = row if frame.has_row else NOTHING
    count, first, stays, following = _scan(corpus, goal, frame, row, room, scratch)
    if count == 0 and tracker.falls_back_on_name(corpus.intents, frame):
        count, first, stays, following = _scan(corpus, goal, frame, row, room, scratch)
    tracker.take_results(frame, count)
    if count == 0:
        return NOTHING
    new = row if stays else first
    if stays and has(frame.calls, f.NEXT_ROW):
        if following == NOTHING and (count == 1 or not frame.exhausted):
            tracker.take_no_other(frame)
        else:
            new = first if following == NOTHING else following
    if new != row:
        tracker.take_row(corpus.intents, frame, corpus.rows[new])
    return new


@kernel
def answer_refusal(
    corpus: Corpus, goal: Record, frame: Record, room: float, scratch: np.ndarray
) -> int:
    """Turn from a row with too few places to one that has them. Return that, or NOTHING."""
    count, first, _, _ = _scan(corpus, goal, frame, NOTHING, room, scratch)
    if count:
        tracker.take_results(frame, count)
        tracker.take_row(corpus.intents, frame, corpus.rows[first])
    return first
