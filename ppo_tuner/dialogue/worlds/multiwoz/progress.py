"""Running signals for reward shaping. No reported metric depends on them."""

from ppo_tuner.dialogue.worlds.compiled import Record, count_bits, has, kernel
from ppo_tuner.dialogue.worlds.multiwoz import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.database import NO_ROW, Database
from ppo_tuner.dialogue.worlds.multiwoz.judge import booking_score, false_informs
from ppo_tuner.dialogue.worlds.multiwoz.tracker import FILLED, OPEN, TOLD, UNMATCHED, USER_REQUESTED

_ROUTE = o.bits([o.DEPARTURE, o.DESTINATION, o.DAY])
_TIMES = o.bits([o.LEAVE_AT, o.ARRIVE_BY])


@kernel
def steps_done(db: Database, goal: Record, user: Record, tracker: Record, judge: Record) -> int:
    """Answers taken, right bookings made, venues named and doomed searches given up."""
    done = count_bits(goal.doomed_set & ~user.doomed_set)
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
        # Not before the user has asked for one, or naming hotels on the off chance would pay.
        done += has(o.VENUES & judge.named_set, domain) and tracker.notes[FILLED, domain] != 0
        done += count_bits(goal.requests[domain] & ~user.unanswered[domain])
        if has(goal.booking_set & ~user.unbooked_set, domain):
            done += booking_score(db, goal, judge, domain) == 1
    return done


@kernel
def slips_made(db: Database, goal: Record, judge: Record) -> int:
    """Facts that cost precision, empty or long turns, and wrong or unwanted bookings."""
    slips: int = false_informs(goal, judge) + judge.unclean_turns
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
        if judge.booked_row[domain] != NO_ROW:
            slips += not has(goal.booking_set, domain) or booking_score(db, goal, judge, domain) < 1
    return slips


@kernel
def _worth_asking(tracker: Record) -> int:
    """Any hotel may be suggested, but a train is of no use until its route and time are known."""
    notes = tracker.notes
    if tracker.domain != o.TRAIN or notes[USER_REQUESTED, o.TRAIN] or not tracker.matches[o.TRAIN]:
        return 0
    filled: int = notes[FILLED, o.TRAIN]
    return _ROUTE & ~filled | (0 if filled & _TIMES else _TIMES)


@kernel
def clumsiness(tracker: Record, said: Record) -> int:
    """Slips that no metric counts, but a person would mind. Call it before tracking the turn.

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
