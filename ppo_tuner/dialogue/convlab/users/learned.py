"""What a learned user keeps in mind, sees and can say. It has no agenda and no strategy.

It attends to one domain at a time, the first that is unfinished, and its features and acts
are about that one. So what it learns in one domain serves in all.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel, lowest
from ppo_tuner.dialogue.convlab.simulator.turn import append, states_a_fact
from ppo_tuner.dialogue.convlab.users.reactions import conflicts, wanted_value
from ppo_tuner.dialogue.convlab.users.scripted import MAX_USER_TURNS, reset_goal_state
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.values import DONT_CARE, EMPTY, NONE, UNKNOWN, as_answer
from ppo_tuner.dialogue.layout import Layout

# Notes on the last exchange. Each is a set of slots.
_NOTE_KINDS = 5
INFORMED, REQUESTED, _ASKED, _TOLD, _CONTRADICTED = range(_NOTE_KINDS)
_NO_OFFER, _OFFERED_BOOKING, _BOOKED, _ANYTHING_ELSE, _OFF_TOPIC = range(5)
_SIGNALS = ("no_offer", "offered_booking", "booked", "anything_else", "off_topic")

MEMORY = np.dtype(
    [
        ("domain", np.int64),  # NO_DOMAIN once all are finished
        ("opened_set", np.int64),  # domains that it has spoken of
        ("signals", np.int64),  # of the system's last turn
        ("notes", np.int64, (_NOTE_KINDS,)),
        ("unvoiced", np.int64, (o.DOMAINS,)),  # constraints and booking details
        ("unrequested", np.int64, (o.DOMAINS,)),
    ],
    align=True,
)

_SETTABLE = int(np.bitwise_or.reduce(o.CONSTRAINTS | o.DETAILS))
_ASKABLE = int(np.bitwise_or.reduce(o.COLUMNS))
_BY_SLOT = (
    ("user_acts.informed", _SETTABLE),
    ("user_acts.requested", _ASKABLE),
    ("system_acts.asked", _SETTABLE),
    ("system_acts.told", o.bits([o.NAME, o.CHOICE])),
    ("system_acts.contradicted", _SETTABLE),
    ("goal.unvoiced", _SETTABLE),
    ("goal.unanswered", _ASKABLE),
)
_SHOWN = np.array([slots for _, slots in _BY_SLOT])
_FIRST_FEATURE = np.cumsum([0, *(slots.bit_count() for _, slots in _BY_SLOT)])
_FLAGS = (
    "goal.finished", "goal.unopened", "goal.constraints_left", "goal.details_left",
    "goal.requests_left", "goal.unbooked", "goal.doomed", "system_acts.asked", "history.opening",
)  # fmt: skip
FEATURE_NAMES = (
    *(f"{name}.{o.SLOT_NAMES[slot]}" for name, slots in _BY_SLOT for slot in o.members(slots)),
    *(f"goal.domain.{name}" for name in o.DOMAIN_NAMES[: o.DOMAINS]),
    *(f"system_acts.{name}" for name in _SIGNALS),
    *_FLAGS,
)
_DOMAIN_AT = int(_FIRST_FEATURE[-1])
_SIGNALS_AT = _DOMAIN_AT + o.DOMAINS
_FLAGS_AT = _SIGNALS_AT + len(_SIGNALS)

BYE = 0
USER_ACTS = np.array(
    [
        (o.BYE, o.NO_SLOT),
        *((o.INFORM, slot) for slot in (o.NO_SLOT, *o.members(_SETTABLE))),
        *((o.REQUEST, slot) for slot in o.members(_ASKABLE)),
    ]
)
ACT_NAMES = tuple(f"{o.INTENT_NAMES[intent]}.{o.SLOT_NAMES[slot]}" for intent, slot in USER_ACTS)
LAYOUT = Layout.from_names(FEATURE_NAMES, ACT_NAMES)


@kernel
def _wanted_slots(goal: Record, user: Record, domain: int) -> int:
    slots = 0
    for slot in range(o.SLOTS):
        slots |= (wanted_value(goal, user, domain, slot) != EMPTY) << slot
    return slots


@kernel
def focus_on(memory: Record, domain: int) -> None:
    if domain != memory.domain:
        memory.domain = domain
        for kind in range(_NOTE_KINDS):
            memory.notes[kind] = 0


@kernel
def first_open(goal: Record, user: Record, memory: Record) -> int:
    for nth in range(goal.domain_count):
        domain: int = goal.domains[nth]
        if memory.unvoiced[domain] or user.unanswered[domain] or has(user.unbooked_set, domain):
            return domain
    return o.NO_DOMAIN


@kernel
def start_memory(goal: Record, user: Record, memory: Record) -> None:
    reset_goal_state(goal, user)
    memory.opened_set = memory.signals = 0
    for domain in range(o.DOMAINS):
        in_goal = has(goal.domain_set, domain)
        memory.unvoiced[domain] = _wanted_slots(goal, user, domain) if in_goal else 0
        memory.unrequested[domain] = goal.requests[domain]
    memory.domain = o.NO_DOMAIN
    focus_on(memory, goal.domains[0])


@kernel
def _hear_fact(goal: Record, user: Record, memory: Record, slot: int, value: int) -> None:
    domain = memory.domain
    memory.notes[_TOLD] |= 1 << slot
    wanted = wanted_value(goal, user, domain, slot)
    if has(goal.requests[domain], slot):
        user.answers[domain, slot] = as_answer(value)
        user.unanswered[domain] &= ~(1 << slot)
        memory.unrequested[domain] &= ~(1 << slot)
    elif wanted != EMPTY and conflicts(slot, wanted, value):
        memory.notes[_CONTRADICTED] |= 1 << slot


@kernel
def _fall_back(goal: Record, user: Record, memory: Record) -> None:
    """Fall back from failing constraints to the real ones."""
    domain = memory.domain
    user.failing_set &= ~(1 << domain)
    for slot in range(o.SLOTS):
        wanted = goal.constraints[domain, slot]
        if wanted != EMPTY and wanted != goal.failing[domain, slot]:
            memory.unvoiced[domain] |= 1 << slot
    memory.unvoiced[domain] &= _wanted_slots(goal, user, domain)


@kernel
def hear(goal: Record, user: Record, memory: Record, said: Record) -> None:
    """A booking counts only once the user has said all that it wants of it."""
    domain = memory.domain
    memory.signals = memory.notes[_ASKED] = memory.notes[_TOLD] = memory.notes[_CONTRADICTED] = 0
    for index in range(said.count):
        act = said.items[index]
        if act.domain == o.GENERAL:
            memory.signals |= (act.intent == o.REQUEST_MORE) << _ANYTHING_ELSE
        elif domain == o.NO_DOMAIN or (act.domain != o.BOOKING and act.domain != domain):
            memory.signals |= 1 << _OFF_TOPIC
        elif act.intent == o.REQUEST:
            memory.notes[_ASKED] |= 1 << act.slot
        elif act.intent == o.NO_OFFER:
            memory.signals |= 1 << _NO_OFFER
            if has(user.failing_set, domain):
                _fall_back(goal, user, memory)
        elif act.slot == o.REF:
            memory.signals |= 1 << _BOOKED
            if memory.unvoiced[domain] == 0:
                user.unbooked_set &= ~(1 << domain)
        elif states_a_fact(act.intent) and act.slot == o.NO_SLOT:
            memory.signals |= 1 << _OFFERED_BOOKING
        elif states_a_fact(act.intent):
            _hear_fact(goal, user, memory, act.slot, act.value)
    focus_on(memory, first_open(goal, user, memory))


@kernel
def write_features(user: Record, memory: Record, features: np.ndarray) -> None:
    """Set this state's bits in `features`, which must be all zeros."""
    domain = memory.domain
    for sign in range(len(_SIGNALS)):
        features[_SIGNALS_AT + sign] = has(memory.signals, sign)
    if domain == o.NO_DOMAIN:
        features[_FLAGS_AT] = True
        return
    unvoiced = memory.unvoiced[domain]
    for kind in range(len(_SHOWN)):
        of_goal = unvoiced if kind == _NOTE_KINDS else user.unanswered[domain]
        slots = (memory.notes[kind] if kind < _NOTE_KINDS else of_goal) & _SHOWN[kind]
        while slots:
            before = _SHOWN[kind] & ((1 << lowest(slots)) - 1)
            features[_FIRST_FEATURE[kind] + count_bits(before)] = True
            slots &= slots - 1
    features[_DOMAIN_AT + domain] = True
    flags = (
        not has(memory.opened_set, domain),
        unvoiced & o.CONSTRAINTS[domain] != 0,
        unvoiced & o.DETAILS[domain] != 0,
        user.unanswered[domain] != 0,
        has(user.unbooked_set, domain),
        has(user.failing_set, domain),
        memory.notes[_ASKED] != 0,
        user.turns == 0,
    )
    for nth, flag in enumerate(flags):
        features[_FLAGS_AT + 1 + nth] = flag


@kernel
def write_mask(goal: Record, user: Record, memory: Record, mask: np.ndarray) -> None:
    """It can say what its goal holds, and when asked, that it has no preference."""
    domain = memory.domain
    mask[BYE] = user.turns > 0
    if domain == o.NO_DOMAIN:
        return
    asked = memory.notes[_ASKED] & (o.CONSTRAINTS[domain] | o.DETAILS[domain])
    informs = _wanted_slots(goal, user, domain) | asked | 1 << o.NO_SLOT
    for act in range(BYE + 1, len(USER_ACTS)):
        slots = informs if USER_ACTS[act, 0] == o.INFORM else goal.requests[domain]
        mask[act] = has(slots, USER_ACTS[act, 1])


@kernel
def say(goal: Record, user: Record, memory: Record, chosen: np.ndarray, turn: Record) -> None:
    """Give the chosen acts, which the mask must allow, their values from the goal."""
    domain = memory.domain
    turn.count = memory.notes[INFORMED] = memory.notes[REQUESTED] = 0
    for act in range(BYE + 1, len(USER_ACTS)):
        if not chosen[act]:
            continue
        intent, slot = USER_ACTS[act, 0], USER_ACTS[act, 1]
        if intent == o.REQUEST:
            memory.notes[REQUESTED] |= 1 << slot
            value = UNKNOWN
        else:
            memory.notes[INFORMED] |= 1 << slot
            value = wanted_value(goal, user, domain, slot) if slot != o.NO_SLOT else NONE
        append(turn, domain, intent, slot, value if value != EMPTY else DONT_CARE)
    if turn.count:
        # After a new constraint, the earlier answers may be about another row.
        if memory.notes[INFORMED] & memory.unvoiced[domain] & o.CONSTRAINTS[domain]:
            user.unanswered[domain] = goal.requests[domain]
        memory.opened_set |= 1 << domain
        memory.unvoiced[domain] &= ~memory.notes[INFORMED]
        memory.unrequested[domain] &= ~memory.notes[REQUESTED]


@kernel
def respond(goal: Record, user: Record, memory: Record, chosen: np.ndarray, turn: Record) -> bool:
    """Write the user's next turn, and return whether it leaves, by choice or at the turn limit."""
    user.turns += 1
    if chosen[BYE] or user.turns == MAX_USER_TURNS:
        turn.count = 0
        append(turn, o.GENERAL, o.BYE, o.NO_SLOT, NONE)
        return True
    say(goal, user, memory, chosen, turn)
    return False


@kernel
def premature_requests(memory: Record) -> int:
    """Count each request of the last turn, for each constraint that is still unvoiced."""
    if memory.domain == o.NO_DOMAIN:
        return 0
    unvoiced = memory.unvoiced[memory.domain] & o.CONSTRAINTS[memory.domain]
    return count_bits(memory.notes[REQUESTED]) * count_bits(unvoiced)


@kernel
def all_voiced(memory: Record) -> bool:
    left = 0
    for domain in range(o.DOMAINS):
        left |= memory.unvoiced[domain] | memory.unrequested[domain]
    return left == 0
