"""Running signals for reward shaping. No reported metric depends on them."""

from ppo_tuner.dialogue.worlds.compiled import Record, count_bits, has, kernel
from ppo_tuner.dialogue.worlds.multiwoz.database import NO_ROW, Database
from ppo_tuner.dialogue.worlds.multiwoz.judge import booking_score, false_informs
from ppo_tuner.dialogue.worlds.multiwoz.ontology import VENUES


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
