"""Converts coded turns and goals into plain acts and tasks."""

from collections.abc import Callable

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import CHANGES, NO_ALTERNATIVE, UNKNOWN, Act, Task, Topic
from ppo_tuner.dialogue.compiled import Record, members
from ppo_tuner.dialogue.data.dataset import Stage
from ppo_tuner.dialogue.schema import DONT_CARE, EMPTY, NOTHING, Names
from ppo_tuner.dialogue.wishes import is_plain, stated_conditions

Text = Callable[[int], str]  # of a value's code


def _slot_acts(names: Names, service: int, turn: Record, text: Text) -> list[Act]:
    acts, slots, sets = [], names.slots[service], turn["slots"].tolist()
    for kind in t.OFFERED, t.INFORM, t.CONFIRM, t.REQUEST:
        for slot in members(sets[kind]):
            code = int(turn["proposals" if kind == t.CONFIRM else "facts"][slot])
            value = None if kind == t.REQUEST else UNKNOWN if code == EMPTY else text(code)
            act = Act(t.SLOT_KINDS[kind], names.services[service], slots[slot], value)
            if value is None or is_plain(value):
                acts.append(act)
            else:
                acts += [act._replace(operator=op, value=v) for op, v in stated_conditions(value)]
    return acts


def user_acts(intents: Record, names: Names, turn: Record, text: Text) -> list[Act]:
    kinds, intent = [t.USER_FLAGS[flag] for flag in members(turn["flags"])], turn["intent"]
    if intent == NOTHING:
        return [Act(kind) for kind in kinds]
    service = intents[intent]["service"]
    acts = [
        Act(
            kind, names.services[service], None, names.intents[intent] if "intent" in kind else None
        )
        for kind in kinds
    ]
    return acts + _slot_acts(names, service, turn, text)


def system_acts(intents: Record, names: Names, turn: Record, text: Text) -> list[Act]:
    """Return the acts in the order in which they are said: notices, facts, and the question."""
    flags, intent = members(turn["flags"]), turn["intent"]
    opening = [Act("greet")] if t.GREET in flags else []
    closing = [Act(t.SYSTEM_FLAGS[flag]) for flag in (t.REPEAT, t.REQ_MORE) if flag in flags]
    if intent == NOTHING:
        return opening + closing
    service = names.services[intents[intent]["service"]]
    failure, name = Act("notify_failure", service), names.intents[intent]
    is_change = intents[intent]["changed"] != NOTHING
    notices = {
        t.BOOKED: [Act("notify_success", service, CHANGES[name] if is_change else None)],
        t.NOT_BOOKED: [failure._replace(value=name)],
        t.NO_MATCH: [failure],
        t.NO_OTHER: [failure._replace(value=NO_ALTERNATIVE)],
    }
    opening += [act for flag in flags for act in notices.get(flag, ())]
    if t.INFORM_COUNT in flags:
        opening.append(Act("inform_count", service, value=str(turn["count"])))
    if t.OFFER_INTENT in flags:
        closing.append(Act("offer_intent", service, value=names.intents[turn["offered_intent"]]))
    if t.READ_BACK in flags and is_change:
        closing.append(Act("offer_intent", service, value=name))
    return opening + _slot_acts(names, intents[intent]["service"], turn, text) + closing


def as_tasks(stage: Stage, goal: Record) -> list[Task]:
    corpus, names, tasks = stage.corpus, stage.names, []
    for task in corpus.tasks[goal["first_task"] : goal["first_task"] + goal["task_count"]]:
        call = corpus.calls[task["call"]]
        service = corpus.intents[call["intent"]]["service"]
        topic = Topic(names.services[service], names.intents[call["intent"]])
        pairs = zip(names.slots[service], call["values"], strict=False)
        values = {slot: names.values[code] for slot, code in pairs if code > DONT_CARE}
        requests = [names.slots[service][slot] for slot in members(task["requests"])]
        tasks.append(Task(topic, values, requests, failing={}, details={}))
    return tasks
