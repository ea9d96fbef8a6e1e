"""A logged dialogue's turns as integer acts, in the simulator's order of things."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.data.intents import Coder
from ppo_tuner.dialogue.data.sgd.goals import Frame, offered, said
from ppo_tuner.dialogue.schema import EMPTY, NOTHING

LoggedAct = tuple[int, int, int]  # the fields of LOGGED_ACT

# A selection and the goodbye are placed apart. The tracker gives the notices itself.
_USERS = {
    name.upper(): flag
    for flag, name in enumerate(t.USER_FLAGS)
    if flag not in (t.SELECT, t.GOODBYE, t.USER_GREET)
}
_SYSTEMS = {
    "INFORM_COUNT": t.INFORM_COUNT,
    "OFFER_INTENT": t.OFFER_INTENT,
    "REQ_MORE": t.REQ_MORE,
    "OFFER": t.OFFER,
    "CONFIRM": t.READ_BACK,
}


class Turn(NamedTuple):
    """One logged turn, and the intent that it is about."""

    by_user: bool
    intent: int
    acts: list[LoggedAct]


def _flag(flag: int) -> LoggedAct:
    return flag, NOTHING, EMPTY


class TurnCoder:
    """Codes the turns of one logged dialogue."""

    def __init__(self, schema: Coder) -> None:
        self._schema = schema
        self._intent = NOTHING
        # States hold values as they were spoken, and only acts give the canonical ones.
        self._canonical: dict[Any, str] = {}

    def turns(self, logged: list[Any]) -> Iterator[Turn]:
        """Yield the turns up to the user's last, which becomes a goodbye."""
        last = max(nth for nth, turn in enumerate(logged) if turn["speaker"] == "USER")
        is_countered = False
        for nth, turn in enumerate(logged[: last + 1]):
            frames, reply = turn["frames"], logged[nth + 1]["frames"] if nth < last else []
            for frame in frames:
                self._learn_spellings(frame)
            if turn["speaker"] == "USER":
                yield from self._user_turns(frames, reply, is_countered)
                continue
            acts = self._acts(frames[0], _SYSTEMS, offered(frames[0], reply))
            # Other values, in place of those with which a transaction has just failed.
            is_countered = bool(said(frames[0], "OFFER") and said(frames[0], "NOTIFY_FAILURE"))
            yield Turn(False, self._intent, [] if is_countered else acts)

    def _learn_spellings(self, frame: Frame) -> None:
        for act in frame["actions"]:
            for spoken, value in zip(act["values"], act["canonical_values"], strict=False):
                self._canonical[spoken] = self._canonical[frame["service"], act["slot"], spoken] = (
                    value
                )

    def _acts(self, frame: Frame, flags: dict[str, int], offer: dict[str, str]) -> list[LoggedAct]:
        schema, service, acts = self._schema, frame["service"], []
        for act in frame["actions"]:
            name, values = act["act"], act["canonical_values"] or act["values"]
            if name.lower() in t.SLOT_KINDS:
                value = "" if not values else offer[act["slot"]] if name == "OFFER" else values[0]
                slot = schema.slots[service][act["slot"]]
                acts.append((t.SLOT_KINDS.index(name.lower()), slot, schema.code(value)))
            if name in flags:
                acts.append(_flag(flags[name]))
        return acts

    def _implied(self, frame: Frame, reply: list[Frame]) -> Iterator[LoggedAct]:
        """Yield the values in the user's state, such as a city that the user called "there".

        Logged systems add values from other services, so those of their next read-back or call
        count too.
        """
        service, wanted = frame["service"], {}
        for slot, spellings in frame["state"]["slot_values"].items():
            keys = [*((service, slot, each) for each in spellings), *spellings]
            known = (self._canonical[key] for key in keys if key in self._canonical)
            wanted[slot] = next(known, spellings[0])
        for own in (each for each in reply if each["service"] == service):
            wanted |= {slot: values[0] for slot, values in said(own, "CONFIRM").items() if values}
            wanted |= own.get("service_call", {}).get("parameters", {})
        for slot, value in wanted.items():
            yield t.IMPLIED, self._schema.slots[service][slot], self._schema.code(value)

    def _user_turns(
        self, frames: list[Frame], reply: list[Frame], is_countered: bool
    ) -> Iterator[Turn]:
        """A selection becomes a turn of its own, so that each turn is about one task.

        A yes to a counter-offer becomes a wish for its values, their read-back, and the yes.
        """
        selects = any(said(frame, "SELECT") for frame in frames)
        if selects:
            yield Turn(True, self._intent, [_flag(t.SELECT)])
        frame = max(frames, key=lambda each: bool(said(each, "INFORM_INTENT")))
        acts = self._acts(frame, _USERS, {})
        if (active := frame["state"]["active_intent"]) != "NONE":
            self._intent = self._schema.intent_codes[frame["service"], active]
        if not reply:
            yield Turn(True, self._intent, [*acts, _flag(t.GOODBYE)])
        elif is_countered and _flag(t.AFFIRM) in acts:
            yield Turn(True, self._intent, [_flag(t.INFORM_INTENT), *self._implied(frame, reply)])
            yield Turn(False, self._intent, [_flag(t.READ_BACK)])
            yield Turn(True, self._intent, acts)
        elif acts or not selects:
            yield Turn(True, self._intent, [*acts, *self._implied(frame, reply)])
