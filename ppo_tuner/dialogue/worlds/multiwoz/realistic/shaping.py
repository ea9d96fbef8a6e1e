"""Running signals for the training reward with realistic users. No metric depends on them."""

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel, lowest
from ppo_tuner.dialogue.worlds.confidence import chance_of_error
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import NO_ROW
from ppo_tuner.dialogue.worlds.multiwoz.realistic import tracker as t
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.realistic.judge import false_facts, is_served
from ppo_tuner.dialogue.worlds.multiwoz.realistic.tasks import is_done

# What each counts as, in mistakes. A wrong booking must outweigh the many confirmations that it
# takes to prevent one.
_UNCLEAN_TURN, _LOST_USER, _WRONG_BOOKING = 4, 10, 6
_EXPECTED_WRONG_BOOKING = 70


@kernel
def total_progress(user: Record) -> int:
    """Count rows accepted, answers taken, right bookings and finished tasks."""
    done = 0
    for nth in range(user.task_count):
        task = user.tasks[nth]
        done += int(task.row != NO_ROW or task.rejected_row != NO_ROW) + int(is_served(task))
        done += count_bits(task.requests & task.told) + int(task.is_open and is_done(task))
    return done


@kernel
def _discourtesies(tracker: Record) -> int:
    """Count a courtesy that is missing or out of place, and a repeat asked of what was heard."""
    heard, said = tracker.user_intents, tracker.system_intents
    is_cold = has(heard, o.GREET) and not has(said, o.GREET)
    is_deaf = has(said, v.REPEAT) and heard != 0
    is_abrupt = said != 1 << o.BYE if heard == 1 << o.THANK else has(said, o.BYE)
    return int(is_cold) + int(is_abrupt) + int(is_deaf)


@kernel
def lapses(tracker: Record) -> int:
    """Count what a person would mind in the system's last turn, though a simulated one may not."""
    domain, notes, said = tracker.domain, tracker.notes, tracker.system_intents
    if domain == o.NO_DOMAIN or has(said, v.REPEAT):
        return _discourtesies(tracker)
    name, constraints = v.NAME_SLOT[domain], o.CONSTRAINTS[domain]
    asked, informed = notes[t.SYSTEM_ASKED, domain], notes[t.USER_INFORMED, domain]
    names, is_open = has(notes[t.SYSTEM_TOLD, domain], name), tracker.matches[domain] > 0
    is_vague = constraints != 0 and notes[t.FILLED, domain] & constraints == 0
    guesses = is_vague and asked == 0 and notes[t.USER_REQUESTED, domain] == 0
    is_silent = not (names or asked or notes[t.SYSTEM_CONFIRMED, domain] or name == o.NO_SLOT)
    ignores_wish = informed & constraints != 0 and is_open and is_silent
    admits = has(said, o.NO_OFFER) or notes[t.SYSTEM_CONFIRMED, domain] != 0
    hides_failure = informed & constraints != 0 and not (is_open or admits)
    is_due = is_open and informed & o.DETAILS[domain] != 0 and not t.is_as_booked(tracker, domain)
    awaits_answer = asked or notes[t.SYSTEM_CONFIRMED, domain]
    is_ready = t.missing_details(tracker, domain) == 0
    stalls = is_due and not (awaits_answer or (is_ready and names))
    is_first_of_many = names and tracker.turns == 0 and tracker.matches[domain] > 1
    hides_choice = is_first_of_many and not has(notes[t.SYSTEM_TOLD, domain], o.CHOICE)
    can_name = is_open and not is_vague and t.missing_route(tracker, domain) == 0
    hides_name = can_name and has(notes[t.USER_REQUESTED, domain], name) and not names
    faults: int = hides_name + guesses + ignores_wish + stalls + hides_choice + hides_failure
    return _discourtesies(tracker) + faults


@kernel
def booking_risk(tracker: Record, mishear_rate: float) -> float:
    """Return the mistakes to expect of the last turn's booking or taxi, by its confidences.

    Bookings that do go wrong are too rare to teach where doubt begins.
    """
    domain, said, slots = tracker.domain, tracker.system_intents, 0
    if has(said, o.BOOK) or has(said, v.AMEND):
        slots = o.DETAILS[domain]
    elif domain == o.TAXI and tracker.notes[t.SYSTEM_TOLD, domain] and not has(said, v.REPEAT):
        slots = tracker.notes[t.FILLED, domain] & ~tracker.notes[t.INDIFFERENT, domain]
    risk = 0.0
    if slots:  # a yes leaves too little doubt to be worth a user's patience
        slots &= ~tracker.notes[t.AFFIRMED, domain]
    while slots:
        risk += chance_of_error(tracker.confidence[domain, lowest(slots)], mishear_rate)
        slots &= slots - 1
    return _EXPECTED_WRONG_BOOKING * risk


@kernel
def total_mistakes(user: Record, judge: Record) -> int:
    """Count what the measure or the user minds."""
    slips = judge.lapses + false_facts(user) + _UNCLEAN_TURN * judge.unclean_turns
    mistakes: int = slips + _WRONG_BOOKING * judge.wrong_bookings + _LOST_USER * user.has_left
    return mistakes
