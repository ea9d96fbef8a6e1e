"""Finds the booking that a user wants amended or cancelled, among those of the session.

The tracker knows of one booking a service. People name others, and have several words for a change.
"""

from collections.abc import Sequence
from datetime import date

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import (
    AMEND,
    CANCEL,
    CHANGES,
    NO_BOOKING,
    NO_MOVE,
    REFERENCE,
    UNSETTLED,
    Act,
)
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.serving.state import State
from ppo_tuner.dialogue.values import folded, name_key


def asked_change(act: Act) -> str | None:
    name = name_key(act.value or "")
    return name if act.kind == "inform_intent" and name in CHANGES else None


def _gives_reference(act: Act) -> bool:
    return act.kind == "inform" and name_key(str(act.slot)) == REFERENCE


def references_in(acts: Sequence[Act]) -> set[str]:
    """Return those that a turn gives, folded."""
    return {folded(str(act.value)) for act in acts if _gives_reference(act)} - {""}


def _could_be_about(booking: State, act: Act) -> bool:
    slots = map(name_key, booking["values"] | booking["row"])
    is_own = name_key(act.service or booking["service"]) == name_key(booking["service"])
    return is_own and name_key(str(act.slot)) in slots


def with_service(acts: Sequence[Act], state: State) -> list[Act]:
    """Give a change the service of the booking that its turn names, or else of the last."""
    bookings, frame = state["bookings"], state["frames"].get(state["service"])
    given = references_in(acts)
    if named := [b["service"] for b in bookings if folded(b["values"].get(REFERENCE, "")) in given]:
        aimed = [
            a for a in acts if asked_change(a) or _gives_reference(a) or a.kind == "negate_intent"
        ]
        return [
            a._replace(service=named[-1]) if a in aimed and a.service not in named else a
            for a in acts
        ]
    informs = [act for act in acts if act.kind == "inform"]
    is_under_way = frame is not None and "transaction" in frame["intents"]
    if not bookings or not any(asked_change(act) and not act.service for act in acts):
        return list(acts)
    if is_under_way and not any(act.service for act in informs):
        return list(acts)
    fitting = [b for b in bookings if all(_could_be_about(b, act) for act in informs)]
    service = (fitting or bookings)[-1]["service"]
    aimed = [act for act in acts if not act.service and (asked_change(act) or act in informs)]
    return [act._replace(service=service) if act in aimed else act for act in acts]


class ChangeReader:
    """Reads one turn about one service. Its slots must be spelt as the service spells them."""

    def __init__(self, memory: Memory, today: date) -> None:
        self._today = today
        self._memory, self._frame, self._service = memory, memory.frame, memory.service
        self._open = self._service.intent_names.get(int(self._frame["transaction"]))
        self._open_change = self._open if memory.is_changing else None
        self._is_booking = memory.is_booking
        self.answers: list[Act] = []  # that the tracker has no part in

    def read(self, acts: Sequence[Act]) -> list[Act]:
        """Return the acts that the tracker should hear, and turn the memory to their booking."""
        has_reference = REFERENCE not in self._service.places and any(map(_gives_reference, acts))
        acts = [self._plain(act, has_reference, len(acts) == 1) for act in acts]
        if self._is_booking and self._frame["failed"] and self._memory.unsettled:
            self.answers += [self._failure(UNSETTLED) for a in acts if a.kind == "negate_intent"]
        asked = [act.value for act in acts if self._is_change(act)]
        change = asked[-1] if asked else self._open_change
        names = [act for act in acts if self._tells_which(act, change)]
        meant = [own for own in self._memory.bookings if all(self._is_of(own, a) for a in names)]
        if not (asked or has_reference or (change and names and meant)):
            return acts
        rest = [act for act in acts if not (act in names or self._is_change(act))]
        details = [act for act in rest if self._is_detail(act)]
        rest = [act for act in rest if act.kind != "inform"]
        # References may differ in letter case alone.
        meant.sort(key=lambda own: own["values"].get(REFERENCE) in [act.value for act in names])
        change = change or (AMEND if details else None)
        if change == AMEND and not meant and self._would_move(names):
            self.answers.append(self._failure(NO_MOVE))
            return rest
        if refusal := self._refusal(meant[-1] if meant else None, change):
            self.answers.append(refusal)
            if asked or self._memory.bookings:  # its values could otherwise amend another booking
                return rest
            return [act for act in acts if not _gives_reference(act)]
        if change or not self._is_booking:
            self._turn_to(meant[-1])
        if change:
            return [Act("inform_intent", self._service.name, None, change), *details, *rest]
        self.answers += [Act("inform", self._service.name, *p) for p in meant[-1]["values"].items()]
        return rest

    def _plain(self, act: Act, has_reference: bool, is_alone: bool) -> Act:
        """To cancel a half-made booking is to back out, and to back out of a made one to cancel."""
        if self._open_change and act.kind == "affirm_intent":
            return Act("affirm", confidence=act.confidence)
        if self._open_change and act.kind == "negate" and is_alone and self._frame["system_asked"]:
            return act._replace(kind="negate_intent")
        if self._is_booking and self._is_change(act) and not has_reference:
            if act.value == CANCEL:
                return act._replace(kind="negate_intent", value=None)
            if not self._memory.bookings:
                return act._replace(value=self._open)
        declines = self._open or self._frame["system_flags"] >> t.OFFER_INTENT & 1
        if act.kind == "negate_intent" and (
            has_reference or (self._is_at_booking and not declines)
        ):
            return Act("inform_intent", self._service.name, None, CANCEL, act.confidence)
        return act

    @property
    def _is_at_booking(self) -> bool:
        """Whether the user has searched for nothing else since the last booking."""
        return bool(
            self._frame["has_booking"] and self._frame["selected"] and self._memory.holds_booked_row
        )

    def _is_change(self, act: Act) -> bool:
        """An intent of SGD is no change, whatever its name."""
        change, service = asked_change(act), self._service
        return change is not None and (change in service.changes or change not in service.intents)

    def _is_detail(self, act: Act) -> bool:
        place = self._service.places.get(str(act.slot))
        return (
            act.kind == "inform" and place is not None and self._service.details >> place & 1 == 1
        )

    def _tells_which(self, act: Act, change: str | None) -> bool:
        """Say whether an act tells the booking apart. A cancellation's details do that too."""
        if act.kind != "inform" or act.operator not in (None, "="):
            return False
        if act.slot in self._service.places and self._service.slot(act.slot).limit:
            return False
        is_held = any(act.slot in own["values"] | own["row"] for own in self._memory.bookings)
        return act.slot == REFERENCE or (is_held and (change == CANCEL or not self._is_detail(act)))

    def _is_of(self, booking: State, act: Act) -> bool:
        place, text = self._service.places.get(str(act.slot)), str(act.value)
        values = [] if place is None else self._service.slots[place].read(text, self._today)
        held = (booking["row"] | booking["values"]).get(act.slot, "")
        return folded(held) in map(folded, values or [text])

    def _would_move(self, names: Sequence[Act]) -> bool:
        """Say whether the acts name a booking in all but its date, its time or another key."""
        others = [act for act in names if act.slot not in self._service.terms.key]
        return len(others) < len(names) and any(
            all(self._is_of(own, act) for act in others) for own in self._memory.bookings
        )

    def _failure(self, value: str, slot: str | None = None) -> Act:
        return Act("notify_failure", self._service.name, slot, value)

    def _refusal(self, booking: State | None, change: str | None) -> Act | None:
        reference = booking["values"].get(REFERENCE) if booking else None
        if reference and change in (None, *self._service.changes):
            return None
        # A booking whose call went wrong has no reference, and a change that did has its own.
        if any(values.get(REFERENCE) == reference for values in self._memory.unsettled):
            return self._failure(UNSETTLED)
        return self._failure(reference, REFERENCE) if reference else self._failure(NO_BOOKING)

    def _turn_to(self, booking: State) -> None:
        if self._open_change and booking != self._memory.bookings[-1]:
            self._frame["transaction"] = NOTHING  # it begins anew, so that no earlier yes counts
        self._memory.turn_to_booking(booking)
