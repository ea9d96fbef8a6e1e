"""What a realistic user says next: the replies that it owes, or else its next step."""

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest, uniform
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.schema import DONT_CARE, NOTHING
from ppo_tuner.dialogue.simulation import habits as h
from ppo_tuner.dialogue.simulation.frame import above, is_change
from ppo_tuner.dialogue.simulation.tasks import booking_after, prepare_transaction, violations
from ppo_tuner.dialogue.turn import agreeing

_BOOKS_EARLY = 0.2  # the chance of asking for the booking first, where that starts its search


@kernel
def _say(reply: Record, flag: int) -> None:
    reply.flags |= 1 << flag


@kernel
def _give(task: Record, slots: int, reply: Record) -> None:
    task.voiced |= slots
    task.affirmed &= ~slots
    reply.slots[t.INFORM] |= slots
    while slots:
        reply.facts[lowest(slots)] = max(task.wanted[lowest(slots)], DONT_CARE)
        slots &= slots - 1


@kernel
def _ask(task: Record, slots: int, reply: Record) -> None:
    task.pending |= slots
    reply.slots[t.REQUEST] |= slots


@kernel
def _change_mind(task: Record, reply: Record) -> None:
    task.wanted[task.changing] = task.final_value
    task.patience += h.OWN_DELAY
    _give(task, 1 << task.changing, reply)
    task.changing = NOTHING


@kernel
def _relaxes(user: Record, reply: Record) -> bool:
    """Go on from a search that found nothing, with just the values that differ, if any do."""
    task, before = user.tasks[user.current], user.tasks[user.current - 1]
    same = t.agreeing(before.wanted, task.wanted, before.voiced)
    if same != before.voiced:
        task.voiced = same
        _give(task, before.voiced & ~same, reply)
    return bool(same != before.voiced)


@kernel
def _open(random: Record, corpus: Corpus, adds_value: float, user: Record, reply: Record) -> None:
    """Name the present task's intent, with some of its values."""
    task = user.tasks[user.current]
    task.is_open, reply.intent = True, task.intent
    if task.goes_on and not task.is_transaction and _relaxes(user, reply):
        return
    if not has(reply.flags, t.AFFIRM_INTENT):
        _say(reply, t.INFORM_INTENT)
    if h.shows(task, h.WITHHOLDS_DETAILS if task.is_transaction else h.OPENS_WITH_TOPIC):
        return
    _give(task, h.volunteered(random, adds_value, task.values & ~task.voiced), reply)
    if task.is_transaction:
        return
    if h.shows(task, h.ASKS_EARLY):
        _ask(task, task.requests, reply)
    elif h.shows(task, h.ASKS_NAME):
        _ask(task, corpus.intents[task.intent].name & ~task.values, reply)
    nth = booking_after(user, user.current)
    is_first = user.current == 0 or user.tasks[user.current - 1].service != task.service
    if nth != NOTHING and is_first and uniform(random) < _BOOKS_EARLY:
        booking = user.tasks[nth]
        if corpus.intents[booking.intent].bound:
            booking.is_open, reply.intent = True, booking.intent
            if not h.shows(booking, h.WITHHOLDS_DETAILS):
                _give(booking, h.volunteered(random, adds_value, booking.values), reply)


@kernel
def _hear_no_match(corpus: Corpus, task: Record, said: Record, reply: Record) -> None:
    """The notice says what was searched for. The user corrects that, or gives up the search."""
    search = corpus.intents[task.intent]
    searched = above(said.proposals, search.parameters, DONT_CARE)
    wrong = searched & ~agreeing(said.proposals, task.wanted, searched)
    if wrong:
        if said.slots[t.CONFIRM]:
            _say(reply, t.NEGATE)
        _give(task, wrong, reply)
    elif task.changing != NOTHING:
        _change_mind(task, reply)
    else:
        task.row, task.is_done, task.is_met = NOTHING, True, True


@kernel
def _weigh_row(corpus: Corpus, task: Record, reply: Record) -> None:
    """Object to the named row, check it, ask about it, or take it."""
    unheard = task.checked & ~task.told
    owed = violations(corpus, task) | unheard & ~task.voiced
    if owed:
        _give(task, owed, reply)
    elif task.row == task.rejected_row:
        _say(reply, t.REQUEST_ALTS)
    elif unheard:
        _ask(task, unheard, reply)
    elif task.changing != NOTHING:
        _change_mind(task, reply)
    elif not task.values & corpus.intents[task.intent].lookup and h.shows(task, h.ASKS_OTHER):
        task.rejected_row = task.row
        task.patience += h.OWN_DELAY
        _say(reply, t.REQUEST_ALTS)
    elif task.requests & ~task.told:
        _ask(task, task.requests & ~task.told, reply)
    else:
        task.is_done = task.is_met = True
        _say(reply, t.SELECT)


@kernel
def _check(task: Record, slots: int, said: Record, reply: Record) -> None:
    """Answer a confirmation of single values. One that is wrong makes the whole answer a no."""
    wrong = slots & ~agreeing(said.proposals, task.wanted, slots)
    task.affirmed |= slots
    _give(task, wrong, reply)
    if wrong:
        reply.flags = reply.flags & ~(1 << t.AFFIRM) | 1 << t.NEGATE
    elif slots and not has(reply.flags, t.NEGATE):
        _say(reply, t.AFFIRM)


@kernel
def _answer_in_search(corpus: Corpus, user: Record, said: Record, reply: Record) -> None:
    task, asks, doubts = user.tasks[user.current], said.slots[t.REQUEST], t.singly_confirmed(said)
    constraints = corpus.intents[task.intent].parameters
    booking = booking_after(user, user.current)
    if has(said.flags, t.NO_MATCH):
        _hear_no_match(corpus, task, said, reply)
    elif (asks | doubts) & constraints:
        _check(task, doubts & constraints, said, reply)
        _give(task, asks & constraints, reply)
    elif task.row != NOTHING:
        _weigh_row(corpus, task, reply)
    if (asks | doubts) & ~constraints and not task.is_done:
        if booking == NOTHING:
            _say(reply, t.NEGATE_INTENT)
        else:
            _check(user.tasks[booking], doubts & ~constraints, said, reply)
            _give(user.tasks[booking], asks & ~constraints, reply)


@kernel
def _answer_read_back(corpus: Corpus, task: Record, said: Record, reply: Record) -> None:
    slots = said.slots[t.CONFIRM] | task.values
    wrong = slots & ~agreeing(said.proposals, task.wanted, slots)
    if wrong:
        bound = corpus.intents[task.intent].bound
        _say(reply, t.NEGATE)
        _give(task, wrong | (above(task.wanted, bound, DONT_CARE) if wrong & bound else 0), reply)
    elif h.shows(task, h.BACKS_OUT):
        task.is_dropped = task.is_done = task.is_met = True
        _say(reply, t.NEGATE_INTENT)
    elif task.changing != NOTHING:
        _say(reply, t.NEGATE)
        _change_mind(task, reply)
    else:
        task.has_affirmed = True
        _say(reply, t.AFFIRM)


@kernel
def _answer_in_transaction(corpus: Corpus, task: Record, said: Record, reply: Record) -> None:
    bound = above(task.wanted, corpus.intents[task.intent].bound, DONT_CARE)
    offered = said.slots[t.OFFERED] & bound
    if task.is_notified:
        if has(said.flags, t.NOT_BOOKED):
            task.requests = 0
        _ask(task, task.requests & ~task.told, reply)
        task.is_done = task.requests & ~task.told == 0
    elif has(said.flags, t.READ_BACK):
        _answer_read_back(corpus, task, said, reply)
    elif has(said.flags, t.NO_MATCH) or agreeing(said.facts, task.wanted, offered) != offered:
        _give(task, bound, reply)
    else:
        asks = said.slots[t.REQUEST]
        if asks and is_change(corpus.intents, task.intent):  # it says what should differ
            asks = task.values if asks & task.values else asks | task.values
        _check(task, t.singly_confirmed(said), said, reply)
        _give(task, asks, reply)


@kernel
def _pursue(random: Record, corpus: Corpus, adds_value: float, task: Record, reply: Record) -> None:
    """Press on with an open task, about which the system's turn called for nothing."""
    unvoiced = task.values & ~task.voiced
    if task.is_transaction or not unvoiced:
        _say(reply, t.INFORM_INTENT)
    _give(task, h.volunteered(random, adds_value, unvoiced) if unvoiced else task.values, reply)
    if not (task.is_transaction or unvoiced):
        _ask(task, corpus.intents[task.intent].name, reply)


@kernel
def _next_task(corpus: Corpus, user: Record, other_than: int) -> int:
    """Return the task to turn to, outside the service `other_than`. A service's next goes first."""
    service = user.tasks[user.current].service
    for step in range(user.task_count + 1):
        nth = step - 1 if step else min(user.current + 1, user.task_count - 1)
        task = user.tasks[nth]
        if task.is_done or task.service == other_than or (step == 0 and task.service != service):
            continue
        if task.is_transaction:
            prepare_transaction(corpus, user, nth)
        if not task.is_done:
            return nth
    return NOTHING


@kernel
def _takes_detour(corpus: Corpus, user: Record, said: Record) -> bool:
    """Leave a half-made booking for another service, if that is the user's habit."""
    task = user.tasks[user.current]
    is_half_made = task.is_transaction and said.slots[t.REQUEST] and task.values & task.voiced
    if not is_half_made or task.is_done or not h.shows(task, h.TAKES_DETOUR):
        return False
    nth = _next_task(corpus, user, task.service)
    if nth != NOTHING:
        task.patience += h.OWN_DELAY
        user.current = nth
    return nth != NOTHING


@kernel
def _move_on(
    random: Record,
    corpus: Corpus,
    adds_value: float,
    user: Record,
    said: Record,
    reply: Record,
) -> bool:
    """Follow up a task that is done. Return whether the user should now open `user.current`."""
    task, has_spoken = user.tasks[user.current], not t.is_silent(reply)
    is_own = said.intent != NOTHING and corpus.intents[said.intent].service == task.service
    asks = said.slots[t.REQUEST] | t.singly_confirmed(said) if is_own else 0
    asks &= ~corpus.intents[task.intent].parameters if not task.is_transaction else asks
    is_under_way = asks != 0 or (is_own and has(said.flags, t.READ_BACK))
    is_invited = is_under_way or (is_own and has(said.flags, t.OFFER_INTENT))
    if has(reply.flags, t.NEGATE_INTENT):
        return False
    nth = _next_task(corpus, user, NOTHING)
    if nth == NOTHING or nth != booking_after(user, user.current):
        if is_invited and task.patience > 0:
            _say(reply, t.NEGATE_INTENT)
        if nth == NOTHING or not t.is_silent(reply):
            return False
    elif has_spoken and not is_invited and uniform(random) >= adds_value:
        return False
    user.current, task = nth, user.tasks[nth]
    if is_under_way and said.intent == task.intent:
        task.is_open, reply.intent = True, task.intent
        _answer_in_transaction(corpus, task, said, reply)
        return False
    if said.offered_intent == task.intent:
        _say(reply, t.AFFIRM_INTENT)
    return True


@kernel
def _greets_first(user: Record, reply: Record) -> bool:
    """Begin the first turn. Return whether it is only a greeting."""
    t.clear(reply, NOTHING)
    user.turns = 1
    if not h.shows(user, h.GREETS):
        return False
    _say(reply, t.USER_GREET)
    waits = h.shows(user, h.WAITS_FOR_GREETING)
    user.tasks[0].patience += waits
    return waits


@kernel
def open_dialogue(
    random: Record, corpus: Corpus, adds_value: float, user: Record, reply: Record
) -> None:
    if not _greets_first(user, reply):
        _open(random, corpus, adds_value, user, reply)


@kernel
def respond(
    random: Record,
    corpus: Corpus,
    adds_value: float,
    user: Record,
    said: Record,
    reaction: Record,
    reply: Record,
) -> bool:
    """Replace the user's last turn in `reply` with its next, and return whether it leaves."""
    user.turns += 1
    task = user.tasks[user.current]
    if task.goes_on:
        task.patience, task.goes_on = task.patience + user.tasks[user.current - 1].patience, False
    task.patience -= h.patience_spent(reaction.repetitive != 0, reaction.irrelevant != 0)
    if said.flags == 1 << t.REPEAT and task.patience > 0:
        return False
    t.clear(reply, task.intent)
    task.pending = 0
    opens = not task.is_open or _takes_detour(corpus, user, said)
    if reaction.understood and not (opens or task.is_done):
        if task.is_transaction:
            _answer_in_transaction(corpus, task, said, reply)
        else:
            _answer_in_search(corpus, user, said, reply)
    user.has_left = task.patience <= 0 and not task.is_done
    if user.has_left:
        t.clear(reply, NOTHING)
    elif task.is_done:
        opens = _move_on(random, corpus, adds_value, user, said, reply)
    elif not opens and t.is_silent(reply):
        if not reaction.understood:
            _say(reply, t.INFORM_INTENT)
            _give(task, task.values & task.voiced, reply)
        _pursue(random, corpus, adds_value, task, reply)
    if opens and not user.has_left:
        _open(random, corpus, adds_value, user, reply)
    if not t.is_silent(reply):
        return False
    thanks = not user.has_left and h.shows(user, h.THANKS)
    reply.intent = NOTHING
    _say(reply, t.THANK_YOU if thanks else t.GOODBYE)
    return not thanks
