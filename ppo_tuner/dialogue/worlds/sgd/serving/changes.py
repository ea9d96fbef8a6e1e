"""Finds the booking that a user wants amended or cancelled, among those of the session.

The tracker knows of one booking a service. People name others, and have several words for a change.
"""

from collections.abc import Sequence

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.serving import CANCEL, CHANGES, NO_BOOKING, REFERENCE, State
from ppo_tuner.dialogue.worlds.sgd.data.corpus import NOTHING
from ppo_tuner.dialogue.worlds.sgd.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.sgd.serving.memory import Memory
from ppo_tuner.dialogue.worlds.values import folded, name_key


def _asked_change(act: Act) -> str | None:
    name = name_key(act.value or "")
    return name if act.kind == "inform_intent" and name in CHANGES else None


def _gives_reference(act: Act) -> bool:
    return act.kind == "inform" and name_key(str(act.slot)) == REFERENCE


def with_service(acts: Sequence[Act], state: State) -> list[Act]:
    """Give a change the service of the booking whose reference it has, or else of the last."""
    bookings, frame = state["bookings"], state["frames"].get(state["service"])
    given = {folded(str(act.value)) for act in acts if _gives_reference(act)} - {""}
    named = [b["service"] for b in bookings if folded(b["values"].get(REFERENCE, "")) in given]
    is_under_way = frame is not None and "transaction" in frame["intents"]
    means_last = bookings and any(map(_asked_change, acts)) and not is_under_way

    def aimed(act: Act) -> Act:
        is_change = _asked_change(act) or _gives_reference(act)
        if named and (is_change or act.kind == "negate_intent") and act.service not in named:
            return act._replace(service=named[-1])
        if is_change and means_last and not act.service:
            return act._replace(service=bookings[-1]["service"])
        return act

    return [aimed(act) for act in acts]


class ChangeReader:
    """Reads one turn about one service. Its slots must be spelt as the service spells them."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._frame, self._service = memory, memory.frame, memory.service
        self._open = self._service.intent_names.get(int(self._frame["transaction"]))
        self._open_change = self._open if self._open in self._service.changes else None
        self.answers: list[Act] = []  # that the tracker has no part in

    def read(self, acts: Sequence[Act]) -> list[Act]:
        """Return the acts that the tracker should hear, and turn the memory to their booking."""
        has_reference = REFERENCE not in self._service.places and any(map(_gives_reference, acts))
        acts = [self._plain(act, has_reference) for act in acts]
        asked = [act for act in acts if self._is_change(act)]
        if asked or has_reference:
            return self._about_named_booking(acts, asked[-1] if asked else None)
        if self._open_change:  # its row may be named again, which is no new search
            named = [act for act in acts if self._tells_which(act, None)]
            return [a for a in acts if not (a in named and self._is_of(self._memory.booking, a))]
        return acts

    def _plain(self, act: Act, has_reference: bool) -> Act:
        """To cancel a half-made booking is to back out, and to back out of a made one to cancel."""
        if act.kind == "affirm_intent" and self._open_change:
            return Act("affirm", confidence=act.confidence)
        if self._is_change(act) and self._open and not (self._open_change or has_reference):
            if act.value == CANCEL:
                return act._replace(kind="negate_intent", value=None)
            if not self._memory.bookings:
                return act._replace(value=self._open)
        declines = self._open or self._frame["system_flags"] >> v.OFFER_INTENT & 1
        has_booking = REFERENCE in self._memory.booking
        if act.kind == "negate_intent" and (has_reference or (has_booking and not declines)):
            return Act("inform_intent", self._service.name, None, CANCEL, act.confidence)
        return act

    def _about_named_booking(self, acts: Sequence[Act], asked: Act | None) -> list[Act]:
        change = asked.value if asked else self._open_change
        names = [act for act in acts if self._tells_which(act, asked and asked.value)]
        rest = [act for act in acts if not (act in names or self._is_change(act))]
        meant = [own for own in self._memory.bookings if all(self._is_of(own, a) for a in names)]
        reference = meant[-1].get(REFERENCE) if meant else None
        if not reference or change not in (None, *self._service.changes):
            slot, value = (REFERENCE, reference) if reference else (None, NO_BOOKING)
            self.answers.append(Act("notify_failure", self._service.name, slot, value))
            return [act for act in rest if act.kind != "inform"]
        if self._open_change and meant[-1] != self._memory.booking:
            self._frame["transaction"] = NOTHING  # it begins anew, so that no earlier yes counts
        self._memory.turn_to_booking(meant[-1])
        if change is None:
            self.answers += [Act("inform", self._service.name, *pair) for pair in meant[-1].items()]
            return rest
        opening = Act("inform_intent", self._service.name, None, change)
        return [opening, *(act for act in rest if act.kind != "inform" or self._is_detail(act))]

    def _is_change(self, act: Act) -> bool:
        """An intent of SGD is no change, whatever its name."""
        change, service = _asked_change(act), self._service
        return change is not None and (change in service.changes or change not in service.intents)

    def _is_detail(self, act: Act) -> bool:
        place = self._service.places.get(str(act.slot))
        return place is not None and bool(self._service.details >> place & 1)

    def _tells_which(self, act: Act, change: str | None) -> bool:
        """Say whether an act tells the booking apart. A cancellation's details do that too."""
        is_booked = act.slot == REFERENCE or any(act.slot in own for own in self._memory.bookings)
        return act.kind == "inform" and is_booked and (change == CANCEL or not self._is_detail(act))

    def _is_of(self, booking: dict[str, str], act: Act) -> bool:
        place, text = self._service.places.get(str(act.slot)), str(act.value)
        value = text if place is None else self._service.slots[place].read(text) or text
        return folded(booking.get(str(act.slot), "")) == folded(value)
