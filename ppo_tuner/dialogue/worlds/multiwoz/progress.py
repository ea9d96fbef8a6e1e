"""Running signals for reward shaping. No reported metric depends on them."""

from ppo_tuner.dialogue.worlds.compiled import Record, count_bits, has, kernel
from ppo_tuner.dialogue.worlds.multiwoz.database import NO_ROW, Database
from ppo_tuner.dialogue.worlds.multiwoz.judge import booking_score, false_informs
from ppo_tuner.dialogue.worlds.multiwoz.ontology import BOOKING, GENERAL, INFORM, REQUEST, VENUES
from ppo_tuner.dialogue.worlds.multiwoz.tracker import FILLED, OPEN, TOLD, UNMATCHED


@kernel
def steps_done(db: Database, goal: Record, user: Record, judge: Record) -> int:
    """Answers taken, right bookings made, venues named and doomed searches given up."""
    done = count_bits(goal.domain_set & VENUES & judge.named_set)
    done += count_bits(goal.doomed_set & ~user.doomed_set)
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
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
def clumsiness(tracker: Record, said: Record) -> int:
    """1 if the turn strays to another domain, asks what is known or says a thing again.

    No metric counts these, but a person would mind. A cost for each act would teach a new
    policy, whose acts are random, to keep silent. Call it before tracking the turn.
    """
    slips, notes = 0, tracker.notes
    for index in range(said.count):
        act = said.items[index]
        domain = tracker.topic if act.domain == BOOKING else act.domain
        if domain == GENERAL:
            continue
        if domain != tracker.domain:
            slips += 1
        elif act.intent == REQUEST:
            slips += has(notes[FILLED, domain] & ~notes[UNMATCHED, domain], act.slot)
        elif act.intent == INFORM:
            slips += has(notes[TOLD, domain] & ~notes[OPEN, domain], act.slot)
    return min(slips, 1)
