"""Running signals for reward shaping. No reported metric depends on them."""

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel
from ppo_tuner.dialogue.convlab.basic.tracker import FILLED, OPEN, TOLD, UNMATCHED, USER_REQUESTED
from ppo_tuner.dialogue.convlab.simulator.judge import booking_score, false_informs
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.database import NO_ROW, Database

_ROUTE = o.bits([o.DEPARTURE, o.DESTINATION, o.DAY])
_TIMES = o.bits([o.LEAVE_AT, o.ARRIVE_BY])


@kernel
def total_progress(db: Database, goal: Record, user: Record, tracker: Record, judge: Record) -> int:
    """Count answers taken, right bookings made, venues named and failing searches given up."""
    done = count_bits(goal.failing_set & ~user.failing_set)
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
        # Not before the user has asked for one, or naming hotels on the off chance would pay.
        done += has(o.VENUES & judge.named_set, domain) and tracker.notes[FILLED, domain] != 0
        done += count_bits(goal.requests[domain] & ~user.unanswered[domain])
        if has(goal.booking_set & ~user.unbooked_set, domain):
            done += booking_score(db, goal, judge, domain) == 1
    return done


@kernel
def total_mistakes(db: Database, goal: Record, judge: Record) -> int:
    """Count facts that cost precision, empty or long turns, and wrong or unwanted bookings."""
    mistakes: int = false_informs(goal, judge) + judge.unclean_turns
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
        if judge.booked_row[domain] != NO_ROW:
            mistakes += (
                not has(goal.booking_set, domain) or booking_score(db, goal, judge, domain) < 1
            )
    return mistakes


@kernel
def _worth_asking(tracker: Record) -> int:
    """Any hotel may be suggested, but a train is of no use until its route and time are known."""
    notes = tracker.notes
    if tracker.domain != o.TRAIN or notes[USER_REQUESTED, o.TRAIN] or not tracker.matches[o.TRAIN]:
        return 0
    filled: int = notes[FILLED, o.TRAIN]
    return _ROUTE & ~filled | (0 if filled & _TIMES else _TIMES)


@kernel
def style_mistakes(tracker: Record, said: Record) -> int:
    """Count what no metric sees but a person would mind. Call it before tracking the turn.

    One each for straying to another domain, for needless acts, and for not asking what a train
    needs. A cost for each act would teach a new policy, whose acts are random, to keep silent.
    """
    notes, worth_asking = tracker.notes, _worth_asking(tracker)
    strays = needless = asks = False
    for index in range(said.count):
        act = said.items[index]
        domain = tracker.topic if act.domain == o.BOOKING else act.domain
        if domain != tracker.domain:
            strays |= domain != o.GENERAL
        elif act.intent == o.REQUEST:
            asks |= has(worth_asking, act.slot)
            needless |= has(notes[FILLED, domain] & ~notes[UNMATCHED, domain], act.slot)
        elif act.intent == o.INFORM:
            is_repeat = has(notes[TOLD, domain] & ~notes[OPEN, domain], act.slot)
            needless |= is_repeat or worth_asking != 0
    return strays + needless + (worth_asking != 0 and not asks)


@kernel
def ignored_requests(tracker: Record) -> int:
    """Count the requests of the user's last turn that the system's reply left open."""
    count = 0
    for domain in range(o.DOMAINS):
        count += count_bits(tracker.notes[USER_REQUESTED, domain] & tracker.notes[OPEN, domain])
    return count


@kernel
def voiced_met(tracker: Record, judge: Record) -> bool:
    """Say whether no request is open, and the row now sought is booked wherever details came."""
    for domain in range(o.DOMAINS):
        booked = judge.booked_row[domain]
        is_booked = booked != NO_ROW and booked == tracker.first_match[domain]
        if tracker.notes[OPEN, domain]:
            return False
        if tracker.notes[FILLED, domain] & o.DETAILS[domain] and not is_booked:
            return False
    return True
