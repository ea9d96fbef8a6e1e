"""Scores a dialogue as ConvLab-2's evaluator does, and for clean success."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel, lowest
from ppo_tuner.dialogue.convlab.simulator.similarity import resembles
from ppo_tuner.dialogue.convlab.simulator.turn import states_a_fact
from ppo_tuner.dialogue.convlab.users.reactions import conflicts
from ppo_tuner.dialogue.convlab.users.scripted import first_unfinished
from ppo_tuner.dialogue.data.multiwoz.database import NO_ROW, Database, cell, next_match
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    AREA,
    ARRIVE_BY,
    BOOK,
    BOOKABLE,
    BOOKING,
    COLUMNS,
    DAY,
    DEPARTURE,
    DESTINATION,
    DOMAINS,
    DURATION,
    FOOD,
    INFORM,
    INTERNET,
    LEAVE_AT,
    NAME,
    NO_DOMAIN,
    OFFER_BOOKED,
    PARKING,
    PHONE,
    POSTCODE,
    PRICE_RANGE,
    REF,
    RESTAURANT,
    SEARCHED,
    SLOTS,
    STARS,
    TICKET,
    TRAIN,
    TRAIN_ID,
    TYPE,
    VENUES,
    bits,
)
from ppo_tuner.dialogue.data.multiwoz.values import DONT_CARE, EMPTY, FIRST_REF, NONE, UNKNOWN
from ppo_tuner.dialogue.simulation.scoring import (
    TURN_COUNTS,
    count_turn,
    finish_verdict,
    reset_counts,
)

# Slots whose values have a format that "none" does not fit.
_FORMATTED = bits(
    [
        AREA,
        DAY,
        LEAVE_AT,
        ARRIVE_BY,
        DURATION,
        TICKET,
        PRICE_RANGE,
        POSTCODE,
        STARS,
        TRAIN_ID,
        PHONE,
    ]
)
# The only slots that cost precision when nobody asked for them.
COSTLY = bits([PHONE, AREA, TYPE, FOOD, INTERNET, PARKING, STARS])

JUDGE = np.dtype(
    [
        ("domain", np.int64),  # the last that either side named
        *TURN_COUNTS,
        ("malformed", np.int64),
        ("named_set", np.int64),
        ("informed", np.int64, (DOMAINS,)),  # sets of slots
        ("booked_row", np.int64, (DOMAINS,)),
    ],
    align=True,
)


@kernel
def start_judge(judge: Record) -> None:
    judge.domain = NO_DOMAIN
    reset_counts(judge)
    judge.malformed = judge.named_set = 0
    for domain in range(DOMAINS):
        judge.informed[domain], judge.booked_row[domain] = 0, NO_ROW


@kernel
def _note_booking(db: Database, judge: Record, act: Record) -> None:
    """The first valid reference of a domain books its row, for good."""
    domain = judge.domain
    by_booking = act.domain == BOOKING and act.intent == BOOK
    by_train = act.domain == TRAIN and act.intent in (INFORM, OFFER_BOOKED)
    if (by_booking or by_train) and domain != NO_DOMAIN and has(BOOKABLE, domain):
        row = act.value - FIRST_REF
        if judge.booked_row[domain] == NO_ROW and 0 <= row < db.size[domain]:
            judge.booked_row[domain] = row


@kernel
def _note_fact(judge: Record, act: Record) -> None:
    if not has(COLUMNS[act.domain], act.slot) or act.value in (EMPTY, DONT_CARE):
        return
    exempt = act.domain == RESTAURANT and act.slot == PHONE
    if act.value == NONE and has(_FORMATTED, act.slot) and not exempt:
        judge.malformed += 1
    else:
        judge.informed[act.domain] |= 1 << act.slot


@kernel
def _note_name(judge: Record, act: Record) -> None:
    is_name = act.slot == NAME and act.value not in (EMPTY, NONE, UNKNOWN, DONT_CARE)
    if is_name and judge.domain != NO_DOMAIN and (states_a_fact(act.intent) or act.intent == BOOK):
        judge.named_set |= 1 << judge.domain


@kernel
def watch_system(db: Database, judge: Record, said: Record) -> None:
    count_turn(judge, said.count, 0)
    for index in range(said.count):
        act = said.items[index]
        if act.domain < DOMAINS:
            judge.domain = act.domain
        if act.slot == REF:
            _note_booking(db, judge, act)
        elif states_a_fact(act.intent):
            _note_fact(judge, act)
        _note_name(judge, act)


@kernel
def watch_user(judge: Record, said: Record) -> None:
    for index in range(said.count):
        act = said.items[index]
        if act.domain < DOMAINS:
            judge.domain = act.domain
        _note_name(judge, act)


@kernel
def false_informs(goal: Record, judge: Record) -> int:
    count: int = judge.malformed
    for domain in range(DOMAINS):
        unasked = judge.informed[domain] & COSTLY & ~goal.requests[domain]
        while unasked:
            slot = lowest(unasked)
            count += goal.constraints[domain, slot] == EMPTY
            unasked &= unasked - 1
    return count


@kernel
def inform_counts(goal: Record, judge: Record) -> tuple[int, int, int]:
    """Return the true positives, false positives and false negatives."""
    given = missed = 0
    for domain in range(DOMAINS):
        given += count_bits(goal.requests[domain] & judge.informed[domain])
        missed += count_bits(goal.requests[domain] & ~judge.informed[domain])
    return given, false_informs(goal, judge), missed


@kernel
def booking_score(db: Database, goal: Record, judge: Record, domain: int) -> float:
    """Return the share of constraints that the booked row meets; a train's route is not checked."""
    row = judge.booked_row[domain]
    if row == NO_ROW:
        return 0.0
    met = total = 0
    for slot in range(SLOTS):
        wanted = goal.constraints[domain, slot]
        if wanted != EMPTY and slot not in (DEPARTURE, DESTINATION):
            total += 1
            met += not conflicts(slot, wanted, cell(db, domain, row, slot))
    return met / total if total else 1.0


@kernel
def _book_rate(db: Database, goal: Record, judge: Record) -> float:
    total = 0.0
    for domain in range(DOMAINS):
        if has(goal.booking_set, domain):
            total += booking_score(db, goal, judge, domain)
    return total / count_bits(goal.booking_set) if goal.booking_set else np.nan


@kernel
def _read_alike(db: Database, answer: int, truth: int) -> bool:
    letters, start = db.letters, db.letters_start
    return resembles(
        letters[start[answer] : start[answer + 1]], letters[start[truth] : start[truth + 1]]
    )


@kernel
def _answers_fit(db: Database, goal: Record, user: Record, domain: int, row: int) -> bool:
    for slot in goal.goal_slots[domain, : goal.goal_slot_count[domain]]:
        answer, truth = user.answers[domain, slot], cell(db, domain, row, slot)
        if answer in (EMPTY, DONT_CARE, truth) or truth in (EMPTY, UNKNOWN):
            continue
        if slot in (LEAVE_AT, ARRIVE_BY):
            if conflicts(slot, answer, truth):
                return False
        elif not _read_alike(db, answer, truth):
            return False
    return True


@kernel
def _domain_matches(db: Database, goal: Record, user: Record, judge: Record, domain: int) -> bool:
    """Say whether one row fits the constraints and the answers, and is the one booked."""
    booked = judge.booked_row[domain] if has(goal.booking_set, domain) else NO_ROW
    row = next_match(db, domain, goal.constraints[domain], NO_ROW)
    if not has(SEARCHED, domain):
        return row != NO_ROW
    while row != NO_ROW:
        if booked in (NO_ROW, row) and _answers_fit(db, goal, user, domain, row):
            return True
        row = next_match(db, domain, goal.constraints[domain], row)
    return False


@kernel
def goal_match(db: Database, goal: Record, user: Record, judge: Record) -> float:
    matched = 0
    for nth in range(goal.domain_count):
        matched += _domain_matches(db, goal, user, judge, goal.domains[nth])
    share: float = matched / goal.domain_count
    return share


@kernel
def give_verdict(db: Database, goal: Record, user: Record, judge: Record, verdict: Record) -> None:
    """Fill in a record of `environment.VERDICT`."""
    given, false, missed = inform_counts(goal, judge)
    verdict.book_rate = _book_rate(db, goal, judge)
    verdict.complete = first_unfinished(goal, user) == NO_DOMAIN
    # NaN, for "undefined", is below nothing.
    verdict.success = (
        missed == 0 and not verdict.book_rate < 1 and goal_match(db, goal, user, judge) == 1
    )
    finish_verdict(judge, given, false, missed, verdict)
    verdict.clean_success &= goal.domain_set & VENUES & ~judge.named_set == 0
    verdict.turns = 2 * user.turns
    verdict.groups = goal.domain_set
