"""Turns a user's acts about one service into the turn that the tracker hears."""

from collections.abc import Sequence
from datetime import date, datetime

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import DONT_CARE, REFERENCE, UNKNOWN, Act
from ppo_tuner.dialogue.schema import EMPTY, NOTHING
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.simulation.tracker import SURE
from ppo_tuner.dialogue.slots import (
    DATE,
    LONGEST_VALUE,
    MOMENT,
    NUMBER,
    ORDERED,
    Slot,
    is_of_the_past,
)
from ppo_tuner.dialogue.wishes import (
    AT_LEAST,
    AT_MOST,
    EQUAL,
    Condition,
    as_wish,
    combined,
    conditions_of,
    own_rule,
)

_ANSWERS = "affirm", "negate"


class Hearing:
    """Call `code` once. The acts' slots and intents must be the service's own."""

    def __init__(self, memory: Memory, now: datetime | None, knows_all_names: bool) -> None:
        self._memory, self._frame, self._service = memory, memory.frame, memory.service
        self._now, self._knows_all_names = now, knows_all_names
        self.today = now.date() if now else date.today()
        self._heard = np.zeros(1, t.HEARD)
        self._turn = self._heard[0]["turn"]
        self.answers: list[Act] = []  # refusals, and facts that no row holds
        self.meanings: list[Act] = []  # of values that could be either of two
        self.unclear = 0  # the constraints to ask for again, whose earlier values hold

    def code(self, acts: Sequence[Act], is_about_service: bool) -> np.ndarray:
        record, turn = self._heard[0], self._turn
        turn["intent"] = self._service.first_intent if is_about_service else NOTHING
        acts = [own for act in acts for own in self._as_an_answer(act, acts)]
        record["least_confidence"] = min((act.confidence for act in acts), default=1.0)
        informs = [act for act in acts if act.kind == "inform"]
        for slot in dict.fromkeys(str(act.slot) for act in informs):
            self._code_values(slot, [act for act in informs if act.slot == slot])
        for act in acts:
            if act.kind == "request":
                self._code_request(str(act.slot))
            elif act.kind != "inform":
                self._code_flag(act)
        if turn["slots"][t.INFORM] and turn["intent"] == NOTHING:
            turn["intent"] = self._service.first_intent
        return self._heard

    def _was_said(self, flag: int) -> bool:
        return bool(self._frame["system_flags"] >> flag & 1)

    @property
    def _denies_the_row(self) -> bool:
        """Whether a no would be to a row that came with its read-back, or to changing a detail."""
        asked = self._service.names_of(self._frame["system_asked"])
        is_correction = bool(asked) and all(slot in self._memory.belief for slot in asked)
        is_correction &= not self._frame["system_asked"] & ~self._service.details
        is_new = self._was_said(t.OFFER) and self._was_said(t.READ_BACK)
        is_new &= bool(self._frame["count"] > 1)  # the only row is hardly what is wrong
        is_named = self._memory.name_slot in self._memory.belief and not self._service.terms.key
        return (
            self._memory.is_booking
            and bool(self._frame["has_row"])
            and not is_named
            and (is_new or is_correction)
        )

    def _as_an_answer(self, act: Act, acts: Sequence[Act]) -> list[Act]:
        """Return what a yes or no stands for, where the tracker knows of no such question."""
        frame, service, is_yes = self._frame, self._service, act.kind == "affirm"
        given = {each.slot for each in acts if each.kind == "inform"}
        if act.kind == "negate" and not given and act.confidence >= SURE and self._denies_the_row:
            return [act._replace(kind="request_alts")]
        if act.kind not in _ANSWERS or frame["system_confirmed"]:
            return [act]
        asked = service.names_of(frame["system_asked"])
        answer = Act("inform", service.name, confidence=act.confidence)
        if self._was_said(t.NO_MATCH) and not given and (not is_yes or self._memory.misses_a_name):
            return [act._replace(kind="request_alts" if is_yes else "thank_you")]
        if len(own := [s for s in asked if service.slot(s).by_truth]) == 1 and own[0] not in given:
            return [answer._replace(slot=own[0], value="yes" if is_yes else "no")]
        if asked and not (is_yes or given or self._was_said(t.OFFER) or frame["owed"]):
            optional = service.searched & frame["system_asked"]
            waived = [
                slot
                for slot in service.names_of(optional)
                if slot not in (*self._memory.required, *self._memory.belief)
            ]
            return [answer._replace(slot=slot, value=DONT_CARE) for slot in waived] or [act]
        if is_yes and self._was_said(t.BOOKED) and not self._was_said(t.OFFER_INTENT):
            return [act._replace(kind="thank_you")]
        return [act]

    def _code_flag(self, act: Act) -> None:
        self._turn["flags"] |= 1 << t.USER_FLAGS.index(act.kind)
        if act.kind in _ANSWERS:
            self._heard[0]["answer_confidence"] = act.confidence
        elif act.kind == "inform_intent" and act.value:
            self._turn["intent"] = self._service.intents[act.value]
        elif act.kind == "inform_intent" and self._frame["transaction"] != NOTHING:
            self._turn["intent"] = self._frame["transaction"]  # the user is back from a detour

    def _is_possible_detail(self, slot: Slot, value: str) -> bool:
        if slot.name == self._service.terms.takes:
            return value.isdigit() and int(value) > 0
        if slot.kind == NUMBER and not slot.is_closed:
            return value.isdigit() if slot.is_a_count else value[0].isdigit()
        if slot.kind in (DATE, MOMENT) and self._now and value != DONT_CARE:
            now = f"{self._now:%Y-%m-%d %H:%M}"[: len(value)]
            return value <= now if is_of_the_past(slot.name) else value >= now
        return value != DONT_CARE

    def _read(self, slot: Slot, act: Act, is_wish: bool) -> list[str]:
        """A caller's back end may have names that the table lacks, so none is taken for a typo."""
        if act.operator not in (None, EQUAL) and not is_wish:
            return []
        if act.operator in (AT_MOST, AT_LEAST) and slot.kind not in ORDERED:
            return []
        mends = self._knows_all_names or not self._service.bits(slot.name) & self._service.names
        values = slot.read(str(act.value), self.today, mends=mends)
        is_detail = self._service.details & self._service.bits(slot.name)
        return [value for value in values if not is_detail or self._is_possible_detail(slot, value)]

    def _code_values(self, name: str, acts: Sequence[Act]) -> None:
        service, place = self._service, self._service.places[name]
        slot, is_wish = service.slots[place], bool(service.searched >> place & 1)
        is_settable, new = service.settable >> place & 1, []
        for act in acts if is_wish else acts[-1:]:
            values = self._read(slot, act, is_wish) if is_settable else []
            if len(values) == 1:
                new.append(Condition(act.operator or own_rule(slot), values[0]))
            elif values:
                self.meanings += [Act("inform", service.name, name, value) for value in values]
            else:
                shown = str(act.value)[:LONGEST_VALUE]
                self.answers.append(
                    act._replace(kind="notify_failure", value=shown, confidence=1.0)
                )
        if not is_settable:
            return
        if is_wish and len(new) < len(acts):
            self.unclear |= 1 << place
        if new or not is_wish:
            self._turn["slots"][t.INFORM] |= 1 << place
            self._turn["facts"][place] = self._memory.code(self._wish(slot, new)) if new else EMPTY
            self._heard[0]["confidences"][place] = min(act.confidence for act in acts)

    def _wish(self, slot: Slot, new: list[Condition]) -> str:
        if any(each.value == DONT_CARE for each in new):
            return DONT_CARE
        old = conditions_of(slot, self._memory.belief.get(slot.name))
        return as_wish(slot, combined(slot, old, new))

    def _code_request(self, slot: str) -> None:
        service, memory = self._service, self._memory
        if service.facts & service.bits(slot):
            self._turn["slots"][t.REQUEST] |= service.bits(slot)
            return
        is_booking = self._frame["transaction"] != NOTHING and slot != REFERENCE
        known = memory.belief if is_booking else memory.booking
        self.answers.append(Act("inform", service.name, slot, known.get(slot, UNKNOWN)))
