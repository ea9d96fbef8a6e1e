"""A logged dialogue's turns as integer acts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ppo_tuner.dialogue.worlds.sgd.data.corpus import EMPTY, NOTHING
from ppo_tuner.dialogue.worlds.sgd.data.goals import Frame, offered, said
from ppo_tuner.dialogue.worlds.sgd.data.schema import Schema
from ppo_tuner.dialogue.worlds.sgd.turn import (
    GOODBYE,
    IMPLIED,
    SELECT,
    SYSTEM_FLAGS,
    SYSTEM_KINDS,
    USER_FLAGS,
)

LoggedAct = tuple[int, int, int]  # the fields of LOGGED_ACT


class Turn(NamedTuple):
    """One logged turn, and the intent that it is about."""

    by_user: bool
    intent: int
    acts: list[LoggedAct]


class TurnCoder:
    """Codes the turns of one logged dialogue."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._intent = NOTHING
        # States hold values as they were spoken, and only acts give the canonical ones.
        self._canonical: dict[Any, str] = {}

    def turns(self, logged: list[Any]) -> Iterator[Turn]:
        """Yield the turns up to the user's last, which becomes a goodbye."""
        last = max(nth for nth, turn in enumerate(logged) if turn["speaker"] == "USER")
        for nth, turn in enumerate(logged[: last + 1]):
            frames = turn["frames"]
            for frame in frames:
                self._learn_spellings(frame)
            if turn["speaker"] == "SYSTEM":
                acts = self._acts(
                    frames[0], SYSTEM_FLAGS, offered(frames[0], logged[nth + 1]["frames"])
                )
                yield Turn(False, self._intent, acts)
            else:
                yield from self._user_turns(frames, leaves=nth == last)

    def _learn_spellings(self, frame: Frame) -> None:
        for act in frame["actions"]:
            for spoken, value in zip(act["values"], act["canonical_values"], strict=False):
                self._canonical[spoken] = self._canonical[frame["service"], act["slot"], spoken] = (
                    value
                )

    def _acts(self, frame: Frame, flags: tuple[str, ...], offer: dict[str, str]) -> list[LoggedAct]:
        schema, service, acts = self._schema, frame["service"], []
        for act in frame["actions"]:
            name, values = act["act"], act["canonical_values"] or act["values"]
            if name in SYSTEM_KINDS:
                value = "" if not values else offer[act["slot"]] if name == "OFFER" else values[0]
                slot = schema.slots[service][act["slot"]]
                acts.append((SYSTEM_KINDS.index(name), slot, schema.code(value)))
            elif name in flags and name not in ("SELECT", "GOODBYE"):
                code = schema.intent_codes[service, values[0]] if name == "OFFER_INTENT" else EMPTY
                acts.append((flags.index(name), NOTHING, code))
        return acts

    def _implied(self, frame: Frame) -> Iterator[LoggedAct]:
        """Yield the values in the user's state, such as a city that the user called "there"."""
        service = frame["service"]
        for slot, spellings in frame["state"]["slot_values"].items():
            keys = [*((service, slot, each) for each in spellings), *spellings]
            value = next((self._canonical[k] for k in keys if k in self._canonical), spellings[0])
            yield IMPLIED, self._schema.slots[service][slot], self._schema.code(value)

    def _user_turns(self, frames: list[Frame], leaves: bool) -> Iterator[Turn]:
        """A selection becomes a turn of its own, so that each turn is about one task."""
        selects = any(said(frame, "SELECT") for frame in frames)
        if selects:
            yield Turn(True, self._intent, [(SELECT, NOTHING, EMPTY)])
        frame = max(frames, key=lambda each: bool(said(each, "INFORM_INTENT")))
        acts = self._acts(frame, USER_FLAGS, {})
        if (active := frame["state"]["active_intent"]) != "NONE":
            self._intent = self._schema.intent_codes[frame["service"], active]
        if leaves:
            yield Turn(True, self._intent, [*acts, (GOODBYE, NOTHING, EMPTY)])
        elif acts or not selects:
            yield Turn(True, self._intent, [*acts, *self._implied(frame)])
