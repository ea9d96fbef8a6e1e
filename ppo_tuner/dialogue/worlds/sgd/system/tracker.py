"""What the system knows, and the rules by which services are called.

A search is made once its required slots are filled, and again when a value changes. A
transaction is made when the user affirms, and all its values have been confirmed.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import (
    CARRIED,
    DONT_CARE,
    EMPTY,
    MAX_SERVICES,
    MAX_SLOTS,
    NOTHING,
    OPTIONAL,
    REQUIRED,
    Corpus,
)
from ppo_tuner.dialogue.worlds.sgd.system.backend import ANSWER, call_service, use_up

TRACKER = np.dtype(
    [
        ("intent", np.int64),
        ("service_index", np.int64),  # in `services` and `beliefs`
        ("service_count", np.int64),
        ("services", np.int64, (MAX_SERVICES,)),
        ("beliefs", np.int32, (MAX_SERVICES, MAX_SLOTS)),
        ("values", np.int32, (MAX_SLOTS,)),  # the intent's parameters, defaults filled in
        ("missing", np.int64),  # sets of slots
        ("constrained", np.int64),  # with a value other than "dontcare"
        ("confirmed", np.int64),
        ("open", np.int64),  # requested and not told since
        ("told", np.int64),  # of the present row
        ("called", np.int64),  # whether `answer` is about the present values
        ("just_called", np.int64),
        ("answer", ANSWER),
        ("cursor", np.int64),
        ("row", np.int64),  # the result at the cursor
        ("offered", np.int64),
        ("selected", np.int64),
        ("notified", np.int64),
    ]
)


@kernel
def parameters(corpus: Corpus, intent: int) -> int:
    slots: int = corpus.intents[intent].traits[REQUIRED] | corpus.intents[intent].traits[OPTIONAL]
    return slots


@kernel
def _move_cursor(tracker: Record, cursor: int) -> None:
    is_there = tracker.called and cursor < tracker.answer.count
    tracker.cursor, tracker.row = cursor, tracker.answer.results[cursor] if is_there else NOTHING
    tracker.offered = tracker.selected = tracker.notified = tracker.told = 0


@kernel
def _forget_call(tracker: Record) -> None:
    tracker.called = 0
    _move_cursor(tracker, 0)


@kernel
def start_tracker(tracker: Record) -> None:
    tracker.intent = NOTHING
    tracker.service_count = tracker.answer.used_calls = tracker.just_called = 0
    tracker.missing = tracker.constrained = tracker.confirmed = tracker.open = 0
    _forget_call(tracker)


@kernel
def _index_of(tracker: Record, service: int) -> int:
    for index in range(tracker.service_count):
        if tracker.services[index] == service:
            return index
    return NOTHING


@kernel
def effective_value(corpus: Corpus, tracker: Record, intent: int, slot: int) -> int:
    """Return the value that a call would get. No preference means the default, if there is one."""
    index, default = (
        _index_of(tracker, corpus.intents[intent].service),
        corpus.intents[intent].defaults[slot],
    )
    believed = tracker.beliefs[index, slot] if index != NOTHING else EMPTY
    value: int = believed if believed > DONT_CARE else default or believed
    return value


@kernel
def _open_intent(corpus: Corpus, tracker: Record, intent: int) -> None:
    """Make an intent the active one. Values stay from one intent of a service to the next."""
    service = corpus.intents[intent].service
    index = _index_of(tracker, service)
    if index == NOTHING:
        index = min(tracker.service_count, MAX_SERVICES - 1)
        tracker.services[index], tracker.service_count = service, index + 1
        for slot in range(MAX_SLOTS):
            tracker.beliefs[index, slot] = EMPTY
    tracker.intent, tracker.service_index = intent, index
    tracker.confirmed = tracker.open = 0
    for slot in range(MAX_SLOTS):
        tracker.values[slot] = EMPTY
    _forget_call(tracker)


@kernel
def _update_values(corpus: Corpus, tracker: Record) -> int:
    """Recompute the active intent's parameters, and return the slots that changed."""
    intent, changed = corpus.intents[tracker.intent], 0
    tracker.missing = tracker.constrained = 0
    slots = parameters(corpus, tracker.intent)
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        value = effective_value(corpus, tracker, tracker.intent, slot)
        changed |= (value != tracker.values[slot]) << slot
        tracker.values[slot] = value
        tracker.missing |= (value == EMPTY and has(intent.traits[REQUIRED], slot)) << slot
        tracker.constrained |= (value > DONT_CARE) << slot
    return changed


@kernel
def _believe(tracker: Record, slots: int, values: np.ndarray) -> None:
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        if values[slot] != EMPTY:
            tracker.beliefs[tracker.service_index, slot] = values[slot]


@kernel
def counter_offer(corpus: Corpus, said: Record) -> int:
    """Return the parameters of a failed transaction for which the system offers other values."""
    if said.intent == NOTHING or not corpus.intents[said.intent].transactional:
        return 0
    slots: int = said.slots[t.OFFER] & parameters(corpus, said.intent)
    return slots


@kernel
def track_user(corpus: Corpus, goal: Record, tracker: Record, asked: Record, said: Record) -> None:
    """Take the user's turn `said`, which answers `asked`. Only the services see the goal."""
    tracker.just_called = 0
    if has(said.flags, t.SELECT) and tracker.offered:
        _believe(tracker, corpus.intents[tracker.intent].traits[CARRIED], corpus.rows[tracker.row])
        tracker.selected = 1
    intent = said.intent if has(said.flags, t.INFORM_INTENT) else NOTHING
    if has(said.flags, t.AFFIRM_INTENT) and asked.offered_intent != NOTHING:
        intent = asked.offered_intent
    opens = intent != NOTHING and (intent != tracker.intent or tracker.selected or tracker.notified)
    if opens:
        if tracker.selected or tracker.notified:
            use_up(goal, tracker.answer)
        _open_intent(corpus, tracker, intent)
    if tracker.intent == NOTHING or tracker.selected:
        return

    active = corpus.intents[tracker.intent]
    affirms = has(said.flags, t.AFFIRM) and not opens
    accepted = counter_offer(corpus, asked) if affirms else 0
    _believe(tracker, accepted, asked.facts)
    if said.intent != NOTHING and corpus.intents[said.intent].service == active.service:
        _believe(tracker, said.slots[t.INFORM], said.facts)
        tracker.open |= said.slots[t.REQUEST]
    changed = _update_values(corpus, tracker)
    tracker.confirmed = tracker.confirmed & ~changed | accepted
    if changed and (tracker.notified or not active.transactional):
        _forget_call(tracker)

    if active.transactional:
        agreed = affirms and asked.slots[t.CONFIRM] | accepted != 0
        ready = tracker.constrained & ~tracker.confirmed == 0 and (agreed or opens)
    else:
        ready = not tracker.called
    if ready and not tracker.missing:
        call_service(corpus, goal, tracker.intent, tracker.values, tracker.answer)
        tracker.called = tracker.just_called = 1
        _move_cursor(tracker, 0)
        if tracker.answer.succeeded:
            tracker.confirmed = 0
    elif has(said.flags, t.REQUEST_ALTS) and tracker.offered:
        _move_cursor(tracker, tracker.cursor + 1)
        tracker.open = said.slots[t.REQUEST]


@kernel
def agreeing(values: np.ndarray, others: np.ndarray, slots: int) -> int:
    """Return those of the slots in which the two are equal."""
    same = 0
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        same |= (values[slot] == others[slot]) << slot
    return same


@kernel
def _find_offer(corpus: Corpus, tracker: Record, said: Record) -> None:
    """Our policies offer the row at the cursor. Logged systems skip some."""
    count, slots = tracker.answer.count if tracker.called else 0, said.slots[t.OFFER]
    for step in range(count):
        cursor = (tracker.cursor + step) % count
        if agreeing(corpus.rows[tracker.answer.results[cursor]], said.facts, slots) == slots:
            if cursor != tracker.cursor:
                _move_cursor(tracker, cursor)
            tracker.offered = 1
            return


@kernel
def track_system(corpus: Corpus, tracker: Record, said: Record) -> None:
    if tracker.intent == NOTHING:
        return
    if said.slots[t.OFFER] and not corpus.intents[tracker.intent].transactional:
        _find_offer(corpus, tracker, said)
    tracker.told |= said.slots[t.INFORM] | said.slots[t.OFFER]
    tracker.open &= ~(said.slots[t.INFORM] | said.slots[t.OFFER])
    if said.slots[t.CONFIRM]:
        # Logged systems also propose values of their own, from other services.
        novel = ~agreeing(tracker.values, said.proposals, said.slots[t.CONFIRM])
        _believe(tracker, said.slots[t.CONFIRM] & novel, said.proposals)
        _update_values(corpus, tracker)
        tracker.confirmed |= said.slots[t.CONFIRM]
    if has(said.flags, t.NOTIFY_SUCCESS) or has(said.flags, t.NOTIFY_FAILURE):
        tracker.notified = 1
