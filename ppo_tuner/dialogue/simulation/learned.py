"""What a learned user sees and can say, and how far that takes it with its goal.

It has the scripted user's record, and attends to its tasks in order.
"""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, count_bits, entry, has, kernel, lowest
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.environment import Observation, Step
from ppo_tuner.dialogue.layout import Layout, names_by_slot
from ppo_tuner.dialogue.schema import DONT_CARE, EMPTY, EXISTS, MAX_SLOTS, NOTHING, OPTIONAL
from ppo_tuner.dialogue.simulation.dialogues import deliver_system_turn, report
from ppo_tuner.dialogue.simulation.frame import above
from ppo_tuner.dialogue.simulation.judge import give_verdict
from ppo_tuner.dialogue.simulation.records import ENDED, SYSTEM_TURN, USER_TURN
from ppo_tuner.dialogue.simulation.search import violated
from ppo_tuner.dialogue.simulation.tasks import prepare_transaction, violations

_SPARE_TURNS, _TURNS_A_TASK = 8, 12  # after which it leaves
_FAILURES = 1 << t.NOT_BOOKED | 1 << t.NO_MATCH | 1 << t.NO_OTHER

# In the order of `_write_features`.
_STATE = (
    "goal.finished", "system_acts.INFORM_COUNT", "system_acts.OFFER_INTENT",
    "system_acts.NOTIFY_SUCCESS", "system_acts.NOTIFY_FAILURE", "system_acts.REQ_MORE",
    "schema.transactional", "goal.unopened", "goal.pending", "goal.unheard", "goal.row_suits",
    "goal.row_does_not_suit", "goal.intent_offered", "system_acts.asked", "system_acts.proposed",
    "system_acts.contradicted", "history.executed", "history.notified",
)  # fmt: skip
_SLOT_STATE = (
    "schema.exists", "schema.required", "schema.optional", "goal.constraint", "goal.pending",
    "goal.unheard", "system_acts.asked", "system_acts.proposed", "system_acts.contradicted",
)  # fmt: skip
_FLAGS, _KINDS = t.USER_GREET, 2  # it never greets
_SHARED, _WIDTH = len(_STATE), len(_SLOT_STATE)
LAYOUT = Layout.from_names(
    names_by_slot(_STATE, _SLOT_STATE, MAX_SLOTS),
    names_by_slot([*map(str.upper, t.USER_FLAGS[:_FLAGS])], ("INFORM", "REQUEST"), MAX_SLOTS),
)


def as_bits(turns: np.ndarray) -> np.ndarray:
    """Return an array of users' turns as acts of this layout."""
    shared = turns["flags"][:, None] >> np.arange(_FLAGS)
    own = turns["slots"][:, None, :_KINDS] >> np.arange(MAX_SLOTS)[:, None]
    bits: np.ndarray = np.concatenate([shared, own.reshape(len(turns), -1)], 1) & 1 == 1
    return bits


@kernel
def believed(corpus: Corpus, state: Record, intent: int, slot: int) -> int:
    """Return the value that a call would get. No preference means the default, if there is one."""
    value = EMPTY
    for place in range(1, state.frame_count + 1):
        if state.services[place] == corpus.intents[intent].service:
            value = state.frames[place].belief[slot]
    return int(value if value > DONT_CARE else corpus.intents[intent].defaults[slot] or value)


@kernel
def _begin_task(corpus: Corpus, state: Record) -> None:
    """What was settled earlier in the same service need not be said again."""
    task = state.user.tasks[state.user.current]
    task.is_open, task.voiced = False, 0
    for slot in range(MAX_SLOTS):
        task.voiced |= (believed(corpus, state, task.intent, slot) == task.wanted[slot]) << slot


@kernel
def _finish_task(corpus: Corpus, state: Record) -> None:
    user = state.user
    user.tasks[user.current].is_done = True
    if user.current + 1 < user.task_count:
        user.current += 1
        if user.tasks[user.current].is_transaction:
            prepare_transaction(corpus, user, user.current)


@kernel
def _pending(corpus: Corpus, task: Record) -> int:
    """Return the slots whose wanted value the system does not have yet."""
    slots: int = corpus.intents[task.intent].parameters & ~task.voiced
    return slots


@kernel
def _put_to(corpus: Corpus, task: Record, said: Record) -> tuple[int, int, int]:
    """Return the slots that the system asked for, that it proposed, and that it had wrong."""
    if task.is_done or said.intent != task.intent:
        return 0, 0, 0
    proposed = said.slots[t.CONFIRM]
    wrong = proposed & ~t.agreeing(said.proposals, task.wanted, proposed)
    wrong |= violations(corpus, task) if task.row != NOTHING else 0
    return said.slots[t.REQUEST], proposed, wrong


@kernel
def _write_features(corpus: Corpus, task: Record, said: Record, features: np.ndarray) -> None:
    intent, (asked, proposed, wrong) = corpus.intents[task.intent], _put_to(corpus, task, said)
    pending, unheard = _pending(corpus, task), task.requests & ~task.told
    suits = task.row == corpus.tasks[task.logged].row
    heard = (
        task.is_done != 0,
        has(said.flags, t.INFORM_COUNT),
        has(said.flags, t.OFFER_INTENT),
        has(said.flags, t.BOOKED),
        said.flags & _FAILURES != 0,
        has(said.flags, t.REQ_MORE),
    )
    for nth, holds in enumerate(heard):
        features[nth] = holds
    if task.is_done:
        return
    state = (
        task.is_transaction != 0,
        task.is_open == 0,
        pending != 0,
        unheard != 0,
        task.row != NOTHING and suits,
        task.row != NOTHING and not suits,
        said.offered_intent == task.intent,
        asked != 0,
        proposed != 0,
        wrong != 0,
        task.is_notified != 0,
        task.is_notified != 0,
    )
    for nth, holds in enumerate(state):
        features[len(heard) + nth] = holds
    slots, wanted = intent.traits[EXISTS], above(task.wanted, intent.parameters, DONT_CARE)
    schema = slots, intent.required, intent.traits[OPTIONAL]
    slot_state = (*schema, wanted, pending, unheard, asked, proposed, wrong)
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        for nth, some in enumerate(slot_state):
            features[_SHARED + slot * _WIDTH + nth] = has(some, slot)


@kernel
def _write_mask(corpus: Corpus, user: Record, said: Record, mask: np.ndarray) -> None:
    """It can answer only what was put to it, and speak only of its present task."""
    task = user.tasks[user.current]
    intent, proposed = corpus.intents[task.intent], _put_to(corpus, task, said)[1]
    mask[t.THANK_YOU], mask[t.GOODBYE] = True, user.turns > 0
    mask[t.NEGATE_INTENT] = said.offered_intent != NOTHING
    mask[t.NEGATE] = proposed != 0 or has(said.flags, t.REQ_MORE)
    if task.is_done:
        return
    mask[t.INFORM_INTENT], mask[t.AFFIRM] = True, proposed != 0
    mask[t.AFFIRM_INTENT] = said.offered_intent == task.intent
    mask[t.SELECT] = mask[t.REQUEST_ALTS] = task.row != NOTHING
    for slot in range(MAX_SLOTS):
        mask[_FLAGS + slot * _KINDS + t.INFORM] = has(intent.parameters, slot)
        mask[_FLAGS + slot * _KINDS + t.REQUEST] = has(intent.facts, slot)


@entry
def start_users(
    corpus: Corpus, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray
) -> None:
    for index in indices:
        dialogues[index].phase = USER_TURN
        t.clear(states[index].system_turn, NOTHING)
        _begin_task(corpus, states[index])


@entry
def show_users(corpus: Corpus, dialogues: np.ndarray, states: np.ndarray, obs: Observation) -> None:
    for index, state in enumerate(states):
        if dialogues[index].phase == USER_TURN:
            user, said = state.user, state.system_turn
            if not user.tasks[user.current].is_open:
                _begin_task(corpus, state)
            _write_features(corpus, user.tasks[user.current], said, obs.features[index])
            _write_mask(corpus, user, said, obs.mask[index])


@entry
def write_turns(states: np.ndarray, indices: np.ndarray, chosen: np.ndarray) -> None:
    """Give the chosen acts, which the mask must allow, their values from the goal."""
    for index in indices:
        user, said = states[index].user, states[index].user_turn
        task = user.tasks[user.current]
        t.clear(said, NOTHING if task.is_done else task.intent)
        t.read_bits(chosen[index], _FLAGS, _KINDS, MAX_SLOTS, said)
        t.copy_slots(task.wanted, said.facts, said.slots[t.INFORM])


@kernel
def _remember(corpus: Corpus, state: Record) -> None:
    """Note the user's own turn."""
    task, said = state.user.tasks[state.user.current], state.user_turn
    task.pending = said.slots[t.REQUEST]
    if has(said.flags, t.SELECT) and task.row != NOTHING:
        search = corpus.intents[task.intent]
        fits = not violated(corpus, search, task.cells, task.wanted, task.checked)
        task.is_met = fits and task.requests & ~task.told == 0
        _finish_task(corpus, state)
    elif said.intent == task.intent:  # in logs, it may be about another
        informed = said.slots[t.INFORM]
        task.voiced = task.voiced & ~informed | t.agreeing(said.facts, task.wanted, informed)
        task.is_open |= informed != 0 or said.flags & ~(t.COURTESIES | 1 << t.NEGATE) != 0
        task.has_affirmed |= has(said.flags, t.AFFIRM)


@entry
def take_turns(
    corpus: Corpus, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray, step: Step
) -> None:
    """Take each user's written turn, and judge those who leave."""
    for index in indices:
        dialogue, state, user = dialogues[index], states[index], states[index].user
        user.turns += 1
        if user.turns == _SPARE_TURNS + _TURNS_A_TASK * user.task_count:
            t.clear(state.user_turn, NOTHING)
            state.user_turn.flags = 1 << t.GOODBYE
        if not user.tasks[user.current].is_done:
            _remember(corpus, state)
        report(dialogue, state, step, index)
        task, frame = user.tasks[user.current], state.frames[state.current]
        pending = 0 if task.is_done else _pending(corpus, task)
        step.role_errors[index] = count_bits(state.user_turn.slots[t.REQUEST]) * count_bits(pending)
        step.ended[index] = has(state.user_turn.flags, t.GOODBYE)
        dialogue.phase = ENDED if step.ended[index] else SYSTEM_TURN
        if step.ended[index]:
            verdict, is_last = step.verdicts[index], user.current == user.task_count - 1
            give_verdict(dialogue.goal, user, state.judge, verdict)
            verdict.goal_voiced = is_last and task.is_open != 0 and pending == 0
            is_served = frame.named or frame.notices or frame.intent == NOTHING
            is_served = is_served and (frame.transaction == NOTHING or frame.failed)
            verdict.voiced_met = is_served and frame.open & frame.facts == 0


@kernel
def _is_over(corpus: Corpus, task: Record, said: Record) -> bool:
    """Say whether the system's turn ends a task. A search is met if it was bound to fail."""
    has_failed = said.flags & _FAILURES != 0
    if task.is_transaction:
        task.requests *= not has(said.flags, t.NOT_BOOKED)
        return bool(task.is_notified and task.requests & ~task.told == 0)
    if has_failed and corpus.tasks[task.logged].row == NOTHING and not _pending(corpus, task):
        task.row, task.is_met = NOTHING, True
    return bool(task.is_met)


@entry
def hear_systems(
    corpus: Corpus, dialogues: np.ndarray, states: np.ndarray, indices: np.ndarray, step: Step
) -> None:
    for index in indices:
        dialogue, state = dialogues[index], states[index]
        task, said = state.user.tasks[state.user.current], state.system_turn
        deliver_system_turn(corpus, state)
        _, proposed, wrong = _put_to(corpus, task, said)
        task.voiced = (task.voiced | proposed) & ~(proposed & wrong)
        if task.is_open and not task.is_done and said.flags != 1 << t.REPEAT:
            task.is_open = state.reaction.understood  # or it starts over
            if task.is_open and _is_over(corpus, task, said):
                _finish_task(corpus, state)
        report(dialogue, state, step, index)
        frame = state.frames[state.current]
        step.role_errors[index], dialogue.phase = count_bits(frame.open & frame.facts), USER_TURN
