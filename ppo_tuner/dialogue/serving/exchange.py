"""One exchange about one service: the user's acts, the calls that follow, and the reply."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import (
    CANCEL,
    CHANGES,
    DONT_CARE,
    REFERENCE,
    UNAVAILABLE,
    UNKNOWN,
    UNSETTLED,
    Act,
)
from ppo_tuner.dialogue.compiled import bits, members
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.environment import MOST_CLEAN_ACTS, Actor
from ppo_tuner.dialogue.language.sentences import Context
from ppo_tuner.dialogue.schema import EMPTY, LONGEST_VALUE, NOTHING, TEXT
from ppo_tuner.dialogue.serving import steps
from ppo_tuner.dialogue.serving.backends import Backend
from ppo_tuner.dialogue.serving.calls import make_calls, values_of
from ppo_tuner.dialogue.serving.changes import ChangeReader
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.features import LAYOUT
from ppo_tuner.dialogue.simulation.plain import system_acts
from ppo_tuner.dialogue.simulation.rules import RulePolicy
from ppo_tuner.dialogue.simulation.sides import blank_observation
from ppo_tuner.dialogue.simulation.views import Scene, View
from ppo_tuner.dialogue.values import folded

COURTESIES = "greet", "thank_you", "goodbye"
_QUESTIONS = [t.REPEAT, t.REQ_MORE, t.OFFER_INTENT, t.READ_BACK]
_CONFIRMATIONS = np.char.startswith(LAYOUT.act_names, "confirm#")
_SLOT_QUESTIONS = np.char.startswith(LAYOUT.act_names, "request#") | _CONFIRMATIONS


class System(NamedTuple):
    """A policy, with the view through which it acts unless it has the full layout."""

    act: Actor
    view: View | None = None

    def choose(self, scene: Scene) -> np.ndarray:
        """Return its turn in the full layout."""
        if self.view is None:
            return self.act(scene.obs)
        if not self.view.can_follow(scene):
            return RulePolicy()(scene.obs)
        return self.view.full_acts(self.act(self.view.observe(scene)), scene)


class Exchange:
    """Call `hear` and then `reply`. The acts' slots and intents must be the service's own."""

    def __init__(self, offering: Offering, memory: Memory) -> None:
        self._offering, self._intents, self._memory = offering, offering.intents, memory
        self._frame, self._service = memory.frame, memory.service
        self._preface: list[Act] = []  # refusals, and answers that no row holds
        self._fault: str | None = None
        self._is_clear = False  # the user's turn, so that nobody would ask to hear it again
        self._was_changing = self._is_changing
        self._was_booking = bool(self._frame["transaction"] != NOTHING) and not self._was_changing
        self._reference: str | None = None  # of the booking that the user's turn is about

    @property
    def _is_changing(self) -> bool:
        intent = self._service.intent_names.get(int(self._frame["transaction"]))
        return intent in self._service.changes

    def _has(self, field: str, flag: int) -> bool:
        return bool(self._frame[field] >> flag & 1)

    @property
    def doubts_a_yes(self) -> bool:
        """Whether the user has just agreed to a transaction, but not surely enough."""
        return self._has("user_flags", t.AFFIRM) and bool(self._frame["yeses"])

    def hear(self, acts: Sequence[Act], backend: Backend) -> None:
        heard = np.zeros(1, t.HEARD)
        record, turn = heard[0], heard[0]["turn"]
        is_about_it = any(act.service for act in acts)
        turn["intent"] = self._service.first_intent if is_about_it else NOTHING
        record["least_confidence"] = min((act.confidence for act in acts), default=1.0)
        self._is_clear = bool(acts) and all(a.confidence == 1 or a.kind in COURTESIES for a in acts)
        reader = ChangeReader(self._memory)
        acts, self._preface = reader.read(acts), reader.answers
        self._reference = self._memory.booking.get(REFERENCE)
        for act in acts:
            if act.kind == "inform":
                self._code_value(act, record)
            elif act.kind == "request":
                self._code_request(str(act.slot), turn)
            else:
                turn["flags"] |= 1 << t.USER_FLAGS.index(act.kind)
                if act.kind in ("affirm", "negate"):
                    record["answer_confidence"] = act.confidence
                elif act.kind == "inform_intent" and act.value:
                    turn["intent"] = self._service.intents[act.value]
                elif act.kind == "inform_intent" and self._frame["transaction"] != NOTHING:
                    turn["intent"] = self._frame["transaction"]  # the user is back from a detour
        if any(act.kind == "notify_failure" for act in self._preface):
            turn["flags"] &= ~(1 << t.AFFIRM)  # a yes with a condition that cannot be met
        steps.hear(self._intents, self._memory.array, heard)
        self._fault = make_calls(self._intents, self._memory, backend)

    def _code_value(self, act: Act, heard: np.void) -> None:
        service, place, text = self._service, self._service.places[str(act.slot)], str(act.value)
        value = service.slots[place].read(text) if service.settable >> place & 1 else None
        if value is None or (value == DONT_CARE and service.details >> place & 1):
            self._preface.append(
                Act("notify_failure", service.name, act.slot, text[:LONGEST_VALUE])
            )
            value = None
        if service.settable >> place & 1:
            heard["turn"]["slots"][t.INFORM] |= 1 << place
            heard["turn"]["facts"][place] = EMPTY if value is None else self._memory.code(value)
            heard["confidences"][place] = act.confidence

    def _code_request(self, slot: str, turn: np.void) -> None:
        service, memory = self._service, self._memory
        if slot in service.places and service.facts >> service.places[slot] & 1:
            turn["slots"][t.REQUEST] |= 1 << service.places[slot]
            return
        is_booking = self._frame["transaction"] != NOTHING and slot != REFERENCE
        known = memory.named(self._frame["belief"]) if is_booking else memory.booking
        self._preface.append(Act("inform", service.name, slot, known.get(slot, UNKNOWN)))

    def reply(self, system: System, *, is_last: bool) -> tuple[list[Act], Context]:
        """Only the last exchange of a turn may ask a question."""
        is_leaving = self._has("user_flags", t.GOODBYE) and not self.doubts_a_yes
        goodbye = [Act("goodbye")] if is_leaving else []
        if self._fault == UNAVAILABLE:
            self._frame["system_flags"] = self._frame["system_confirmed"] = 0
            acts = [Act("notify_failure", self._service.name, value=UNAVAILABLE)]
            return self._preface + acts + goodbye, Context()
        is_answered = self._preface or (self._is_clear and not self._frame["requested"])
        if is_answered and not (self._frame["user_flags"] or self._frame["informed"]):
            self._frame["user_flags"] = 1 << t.THANK_YOU  # it was heard, and has been answered
        before, asks = self._memory.array.copy(), is_last and not is_leaving
        acts, said = self._speak(system, asks, is_leaving)
        if asks and not any(act.kind != "greet" for act in acts):
            self._memory.array[:] = before
            acts, said = self._speak(System(RulePolicy()), asks, is_leaving)
        context = self._context(said)
        acts = self._completed(acts, context, before[0])
        greeting = [act for act in acts if act.kind == "greet"]
        acts = greeting + self._preface + acts[len(greeting) :]
        return acts + goodbye, context

    def _speak(self, system: System, asks: bool, is_leaving: bool) -> tuple[list[Act], np.void]:
        obs, said = blank_observation(LAYOUT, 1), np.zeros(1, t.TURN)
        steps.show(self._intents, self._memory.array, obs)
        scene = Scene(obs, self._memory.array, np.array([self._service.index]))
        chosen = np.logical_and(system.choose(scene), obs.mask)
        chosen[0, t.REPEAT] &= not (self._is_clear or self._preface)
        if not asks:
            chosen[0, _QUESTIONS] = chosen[0, _SLOT_QUESTIONS] = False
            chosen &= not is_leaving or bool(self._frame["requested"])
            self._frame["owed"], self._frame["checked"] = 0, 1
        steps.speak(self._intents, self._memory.array, chosen, said)
        doubts = (
            bits(np.flatnonzero(chosen[0, _CONFIRMATIONS]).tolist()) & said[0]["slots"][t.CONFIRM]
        )
        if system.view and system.view.reads_back_in_part and doubts:
            said[0]["slots"][t.CONFIRM] = doubts
            said[0]["flags"] &= ~(1 << t.READ_BACK)
        return system_acts(self._intents, self._offering.names, said[0], self._memory.text), said[0]

    def _completed(self, acts: list[Act], context: Context, before: np.void) -> list[Act]:
        """Add what only a real back end knows: references, counts, and which value is unknown."""
        service, count = self._service, int(self._frame["count"])
        is_new_search = before["calls"] >> f.SEARCH & 1 and not before["calls"] >> f.NEXT_ROW & 1
        has_room = len(acts) + len(self._preface) < MOST_CLEAN_ACTS
        has_room &= not self._has("system_flags", t.INFORM_COUNT)
        reference, completed = self._memory.booking.get(REFERENCE), []
        confirms_reference = context.read_back in service.changes
        for act in acts:
            if act.kind == "offer" and is_new_search and has_room and count > 1:
                completed.append(Act("inform_count", service.name, value=str(count)))
                has_room = False
            if act.kind == "notify_failure" and self._fault == UNSETTLED:
                act = act._replace(value=UNSETTLED)
            elif act.kind == "notify_failure" and act.value is None:
                act = self._naming_unknown_value(act, context)
            elif act.kind == "notify_success" and act.slot:
                is_gone = act.slot == CHANGES[CANCEL]  # an amendment may bring a new reference
                act = act._replace(value=self._reference if is_gone else reference)
            elif act.kind == "confirm" and confirms_reference:
                completed.append(Act("confirm", service.name, REFERENCE, reference))
                confirms_reference = False
            completed.append(act)
            if act == Act("notify_success", service.name) and reference:
                completed.append(Act("inform", service.name, REFERENCE, reference))
        return completed

    def _naming_unknown_value(self, failure: Act, context: Context) -> Act:
        for name, value in context.searched.items():
            slot = self._service.slots[self._service.places[name]]
            if slot.kind == TEXT and slot.spellings and folded(value) not in slot.spellings:
                return failure._replace(slot=name, value=value)
        return failure

    def _context(self, said: np.void) -> Context:
        frame, service, flags = self._frame, self._service, members(said["flags"])
        if frame["intent"] == NOTHING:
            return Context()
        search = self._intents[frame["search"]] if frame["search"] != NOTHING else None
        is_changing, is_read_back = self._is_changing, t.READ_BACK in flags
        is_booking = bool(frame["transaction"] != NOTHING) and not is_changing

        def slots(bits: int) -> list[str]:
            return [service.slot_names[place] for place in members(bits)]

        optional = 0 if search is None else search["parameters"] & ~search["required"]
        if is_booking or is_changing:
            transaction = self._intents[frame["transaction"]]
            optional = (optional | transaction["parameters"]) & ~transaction["required"]
        leaves = is_booking and self._has("user_flags", t.GOODBYE)
        backs_out = (
            self._was_booking and not is_booking and self._has("user_flags", t.NEGATE_INTENT)
        )
        gives_up = self._was_changing and not (is_changing or is_booking or t.BOOKED in flags)
        gives_up |= is_changing and self._has("user_flags", t.GOODBYE) and not self.doubts_a_yes
        is_known = not self._memory.unsettled  # what the back end holds
        is_further = is_booking and (is_read_back or not self._was_booking) and not frame["yeses"]
        return Context(
            service=service.name,
            name_slot=None if search is None else next(iter(slots(search["name"])), None),
            choices=service.choices,
            limits=service.limits,
            changes=service.changes,
            searched=values_of(search, self._memory)
            if search is not None and t.NO_MATCH in flags
            else {},
            optional=slots(optional & ~frame["owed"]),
            read_back=service.intent_names[frame["transaction"]] if is_read_back else None,
            asks_again=is_read_back and self.doubts_a_yes,
            is_correction=bool(frame["owed"]) and not self._preface,
            standing=self._memory.booking.get(REFERENCE) if is_further and is_known else None,
            is_unbooked=(leaves or backs_out) and is_known,
            unchanged=self._reference if gives_up and is_known else None,
        )
