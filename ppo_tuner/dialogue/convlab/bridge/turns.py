"""Converts between ConvLab-2's acts and the simulator's turns.

Those who speak in such acts never say yes, so the bridge agrees to each read-back for them.
"""

from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, below, has, kernel, lowest
from ppo_tuner.dialogue.convlab.simulator.turn import append
from ppo_tuner.dialogue.data.corpus import MAX_RESULTS, Corpus
from ppo_tuner.dialogue.data.dataset import Stage
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz import values as v
from ppo_tuner.dialogue.data.multiwoz.database import Database, cell
from ppo_tuner.dialogue.data.multiwoz.dataset import MultiWoz
from ppo_tuner.dialogue.data.multiwoz.services import PLACE_OF, SLOT_AT
from ppo_tuner.dialogue.schema import EMPTY, NOTHING
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.search import violated
from ppo_tuner.dialogue.simulation.tracker import take_outcome

# Users' intents for which MultiWOZ has no label, but a host's NLU may.
AFFIRM, NEGATE, REQUEST_ALTS = range(len(o.INTENT_NAMES), len(o.INTENT_NAMES) + 3)
_FLAG_OF = np.full(REQUEST_ALTS + 1, NOTHING)
_FLAG_OF[[o.GREET, o.THANK, o.BYE]] = t.USER_GREET, t.THANK_YOU, t.GOODBYE
_FLAG_OF[[AFFIRM, NEGATE, REQUEST_ALTS]] = t.AFFIRM, t.NEGATE, t.REQUEST_ALTS
_MOST_BOOKED = 9  # people, or nights


class Bridge(NamedTuple):
    """What the conversions need to know of one database."""

    db: Database
    codes: np.ndarray  # [a lexicon's value]: the simulator's
    first_intents: np.ndarray  # [domain]


def make_bridge(dataset: MultiWoz, stage: Stage) -> tuple[Bridge, Stage]:
    """Return the bridge, and the stage with a code for every value that ConvLab's users say."""
    known = dict(dataset.tables.rows.codes)
    texts = map(dataset.lexicon.text, range(len(dataset.lexicon)))
    codes = np.array([known.setdefault(text, len(known)) for text in texts], np.int32)
    numbers = np.pad(stage.corpus.numbers, (0, len(known) - len(stage.corpus.numbers)))
    numbers[codes[v.MIDNIGHT : v.FIRST_LISTED]] = np.arange(v.FIRST_LISTED - v.MIDNIGHT)
    corpus, names = stage.corpus._replace(numbers=numbers), stage.names._replace(values=[*known])
    first_intents = corpus.intents["service"].searchsorted(range(o.DOMAINS))
    return Bridge(dataset.db, codes, first_intents), stage._replace(corpus=corpus, names=names)


@kernel
def _is_possible(domain: int, slot: int, value: int) -> bool:
    """Say whether a slot can take a value. One such as "the same day" must be asked for again."""
    if value == v.DONT_CARE:
        return not has(o.DETAILS[domain], slot)
    if slot == o.DAY:
        return v.MONDAY <= value < v.MONDAY + 7
    if slot == o.PEOPLE or slot == o.STAY:
        return v.DIGIT < value <= v.DIGIT + _MOST_BOOKED
    if slot == o.TIME or slot == o.LEAVE_AT or slot == o.ARRIVE_BY:
        return v.is_time(value)
    return not v.SAME_PEOPLE <= value < v.THE_PLACE


@kernel
def _read_act(bridge: Bridge, corpus: Corpus, act: Record, turn: Record) -> None:
    domain, slot = int(act.domain), int(act.slot)
    place, first = PLACE_OF[domain, slot], corpus.intents[bridge.first_intents[domain]]
    if turn.intent == NOTHING:
        turn.intent = bridge.first_intents[domain]
    if slot == o.NOT_BOOK:
        turn.flags |= 1 << t.NEGATE_INTENT
    elif slot == o.CHOICE:  # any will do, so it wants to hear of one
        turn.slots[t.REQUEST] |= first.name
    elif slot == o.REF and act.intent == o.REQUEST and has(o.BOOKABLE, domain):
        turn.flags |= 1 << t.INFORM_INTENT
        turn.intent = first.follow_up
    elif slot == o.NO_SLOT:
        turn.flags |= 1 << t.INFORM_INTENT
    elif act.intent == o.REQUEST and place != NOTHING and has(first.facts, place):
        turn.slots[t.REQUEST] |= 1 << place
    elif act.intent == o.INFORM and has(o.CONSTRAINTS[domain] | o.DETAILS[domain], slot):
        turn.slots[t.INFORM] |= 1 << place
        turn.facts[place] = (
            bridge.codes[act.value] if _is_possible(domain, slot, act.value) else EMPTY
        )


@kernel
def read_user_turn(bridge: Bridge, corpus: Corpus, acts: Record, turn: Record) -> None:
    """Write `acts`, which must be about one domain at most, into `turn`."""
    t.clear(turn, NOTHING)
    for index in range(acts.count):
        act = acts.items[index]
        if _FLAG_OF[act.intent] != NOTHING:
            turn.flags |= 1 << _FLAG_OF[act.intent]
        elif act.domain < o.DOMAINS:
            _read_act(bridge, corpus, act, turn)
    if has(turn.flags, t.NEGATE_INTENT):  # to ask for a waived detail would reopen the booking
        turn.slots[t.INFORM] = f.above(turn.facts, turn.slots[t.INFORM], EMPTY)


@kernel
def agree(random: Record, corpus: Corpus, state: Record) -> None:
    """Make the transaction that the system has just read back, and have its turn say so."""
    frame, said = state.frames[state.current], state.system_turn
    if not has(said.flags, t.READ_BACK):
        return
    booking = corpus.intents[corpus.intents[frame.transaction].first_intent]
    if booking.transactional:  # a ride is given a car
        state.rows[state.current] = booking.first_row + below(
            random, booking.end_row - booking.first_row
        )
    take_outcome(corpus.intents, frame, True, corpus.rows[state.rows[state.current]])
    frame.system_flags = said.flags = said.flags & ~(1 << t.READ_BACK) | 1 << t.BOOKED
    frame.system_confirmed = said.slots[t.CONFIRM] = 0
    said.slots[t.INFORM] |= frame.facts if booking.transactional else 0  # it has no reference
    frame.told, frame.open = frame.told | said.slots[t.INFORM], frame.open & ~said.slots[t.INFORM]


@kernel
def _count(corpus: Corpus, state: Record) -> int:
    """The simulator's searches stop counting at ten."""
    frame, count = state.frames[state.current], 0
    if frame.count < MAX_RESULTS:
        return int(frame.count)
    search = corpus.intents[frame.search]
    slots = f.call_values(search, frame, state.scratch)
    for row in range(search.first_row, search.end_row):
        count += not violated(corpus, search, corpus.rows[row], state.scratch, slots)
    return count


@kernel
def _write_about(bridge: Bridge, corpus: Corpus, state: Record, acts: Record) -> None:
    """Booking acts come first: the evaluator credits them to the domain that was named last."""
    said = state.system_turn
    frame = state.frames[state.current]
    domain = state.services[state.current]
    row = state.rows[state.current] - corpus.intents[bridge.first_intents[domain]].first_row
    # Whoever gives the details of its booking again has missed the reference.
    details = (
        frame.informed
        & corpus.intents[frame.intent].parameters
        & ~f.constraint_slots(corpus.intents, frame)
    )
    reminds = frame.has_booking and frame.transaction == NOTHING and details != 0
    if (has(said.flags, t.BOOKED) or reminds) and has(o.BOOKABLE, domain):
        append(acts, o.BOOKING, o.BOOK, o.REF, v.FIRST_REF + row)
    if has(said.flags, t.OFFER_INTENT):
        append(acts, o.BOOKING, o.INFORM, o.NO_SLOT, v.NONE)
    if has(said.flags, t.NO_MATCH):
        append(acts, domain, o.NO_OFFER, o.NO_SLOT, v.NONE)
    if has(said.flags, t.INFORM_COUNT) or has(said.flags, t.NO_OTHER):
        append(acts, domain, o.INFORM, o.CHOICE, v.FIRST_COUNT + _count(corpus, state))
    places = said.slots[t.OFFERED] | said.slots[t.INFORM]
    while places:
        slot, places = SLOT_AT[domain, lowest(places)], places & (places - 1)
        if has(o.COLUMNS[domain], slot):  # the police have no name there
            append(acts, domain, o.INFORM, slot, cell(bridge.db, domain, row, slot) or v.UNKNOWN)
    places = said.slots[t.REQUEST] | t.singly_confirmed(said)  # it answers only questions
    while places:
        slot, places = SLOT_AT[domain, lowest(places)], places & (places - 1)
        append(
            acts, o.BOOKING if has(o.DETAILS[domain], slot) else domain, o.REQUEST, slot, v.UNKNOWN
        )


@kernel
def write_system_turn(bridge: Bridge, corpus: Corpus, state: Record, acts: Record) -> None:
    """Write the nearest of ConvLab-2's acts to the system's last turn."""
    flags, acts.count = state.system_turn.flags, 0
    if state.system_turn.intent != NOTHING and flags != 1 << t.REPEAT:
        _write_about(bridge, corpus, state, acts)
    if has(flags, t.GREET):
        append(acts, o.GENERAL, o.GREET, o.NO_SLOT, v.NONE)
    if has(state.frames[state.current].user_flags, t.GOODBYE):
        append(acts, o.GENERAL, o.BYE, o.NO_SLOT, v.NONE)
    elif has(flags, t.REQ_MORE) or (flags and not acts.count):
        append(acts, o.GENERAL, o.REQUEST_MORE, o.NO_SLOT, v.NONE)
