"""Converts the turns of realistic dialogues into the plain acts that all worlds share."""

from collections.abc import Callable

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.compiled import Record, members
from ppo_tuner.dialogue.serving import CHANGES, NO_ALTERNATIVE, UNKNOWN
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import EMPTY, NOTHING, Names
from ppo_tuner.dialogue.worlds.sgd.realistic import vocabulary as v

Text = Callable[[int], str]  # of a value's code


def _slot_acts(names: Names, service: int, turn: Record, text: Text) -> list[Act]:
    acts, slots, sets = [], names.slots[service], turn["slots"].tolist()
    for kind in t.OFFER, t.INFORM, t.CONFIRM, t.REQUEST:
        for slot in members(sets[kind]):
            code = int(turn["proposals" if kind == t.CONFIRM else "facts"][slot])
            value = None if kind == t.REQUEST else UNKNOWN if code == EMPTY else text(code)
            acts.append(
                Act(t.SYSTEM_KINDS[kind].lower(), names.services[service], slots[slot], value)
            )
    return acts


def user_acts(intents: Record, names: Names, turn: Record, text: Text) -> list[Act]:
    kinds, intent = [v.USER_FLAGS[flag] for flag in members(turn["flags"])], turn["intent"]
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
    opening = [Act("greet")] if v.GREET in flags else []
    closing = [Act(v.SYSTEM_FLAGS[flag]) for flag in (v.REPEAT, v.REQ_MORE) if flag in flags]
    if intent == NOTHING:
        return opening + closing
    service = names.services[intents[intent]["service"]]
    failure, name = Act("notify_failure", service), names.intents[intent]
    is_change = intents[intent]["changed"] != NOTHING
    notices = {
        v.BOOKED: [Act("notify_success", service, CHANGES[name] if is_change else None)],
        v.NOT_BOOKED: [failure._replace(value=name)],
        v.NO_MATCH: [failure],
        v.NO_OTHER: [failure._replace(value=NO_ALTERNATIVE)],
    }
    opening += [act for flag in flags for act in notices.get(flag, ())]
    if v.INFORM_COUNT in flags:
        opening.append(Act("inform_count", service, value=str(turn["count"])))
    if v.OFFER_INTENT in flags:
        closing.append(Act("offer_intent", service, value=names.intents[turn["offered_intent"]]))
    if v.READ_BACK in flags and is_change:
        closing.append(Act("offer_intent", service, value=name))
    return opening + _slot_acts(names, intents[intent]["service"], turn, text) + closing
