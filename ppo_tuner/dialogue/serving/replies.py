"""Adds to a policy's turn what only a real back end knows, and what its words must say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import (
    CANCEL,
    CHANGES,
    REASON,
    REFERENCE,
    SEARCH,
    UNAVAILABLE,
    UNSETTLED,
    Act,
)
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.environment import MOST_CLEAN_ACTS
from ppo_tuner.dialogue.language.sentences import Context
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.serving.calls import Calls, values_of
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.slots import TEXT
from ppo_tuner.dialogue.values import folded
from ppo_tuner.dialogue.wishes import EQUAL, conditions_of


class Opening(NamedTuple):
    """How things stood when the user spoke."""

    was_booking: bool
    was_changing: bool
    reference: str | None  # of the booking that the user's turn is about


class ReplyWriter:
    """Completes the reply of one exchange."""

    def __init__(
        self, offering: Offering, memory: Memory, calls: Calls, opening: Opening, can_resend: bool
    ) -> None:
        self._intents, self._memory, self._calls = offering.intents, memory, calls
        self._frame, self._service, self._opening = memory.frame, memory.service, opening
        refusal, slots = calls.refusal, {slot.name: slot for slot in memory.service.slots}
        self._base = Context(wording=offering.wording, slots=slots, may_resend=can_resend)
        if refusal:
            named = {s: refusal.row[s] for s in self._service.naming if s in refusal.row}
            self._base = self._base._replace(refused=named, places_left=refusal.left)

    def _failure(self, value: str | None) -> list[Act]:
        refusal, service = self._calls.refusal, self._service.name
        reason = (
            [Act("inform", service, REASON, refusal.reason)] if refusal and refusal.reason else []
        )
        return [Act("notify_failure", service, value=(refusal and refusal.cause) or value), *reason]

    def apology(self) -> tuple[list[Act], Context]:
        """Return the reply to a search that the back end has failed in, or refused."""
        return self._failure(SEARCH if self._calls.refusal else UNAVAILABLE), self._base

    def write(
        self, acts: list[Act], said: np.void, before: np.void, preface: Sequence[Act], asks: bool
    ) -> tuple[list[Act], Context]:
        """`before` is the frame as the policy saw it."""
        context, flags = self._context(said, bool(preface)), members(said["flags"])
        if t.NOT_BOOKED not in flags and self._calls.refusal:
            acts = [*self._failure(None), *acts]
        elif t.NOT_BOOKED not in flags and self._calls.fault == UNSETTLED:
            acts = [*self._failure(UNSETTLED), *acts]
        is_new_search = before["calls"] >> f.SEARCH & 1 and not before["calls"] >> f.NEXT_ROW & 1
        has_room = len(acts) + len(preface) < MOST_CLEAN_ACTS and t.INFORM_COUNT not in flags
        counts = is_new_search and has_room and self._frame["count"] > 1 and not self._calls.refusal
        acts = [*self._completed(acts, context, t.NOT_BOOKED in flags)]
        if t.OFFER in flags:
            acts = self._with_whole_offer(acts, bool(counts), t.READ_BACK in flags)
        if (
            t.NO_MATCH in flags
            and asks
            and self._memory.misses_a_name
            and not said["slots"][t.CONFIRM]
        ):
            acts = [act for act in acts if act.kind not in ("request", "req_more")]
            acts.append(Act("offer_intent", self._service.name, value=SEARCH))
            self._frame["system_flags"], self._frame["system_asked"] = 1 << t.NO_MATCH, 0
        return acts, context

    def _completed(self, acts: list[Act], context: Context, has_failed: bool) -> Iterator[Act]:
        """Add references and reasons, and say which value is unknown."""
        service, reference = self._service, self._memory.booking.get(REFERENCE)
        confirms_reference = context.read_back in service.changes
        for act in acts:
            if act.kind == "notify_failure" and has_failed and act.value in service.intents:
                yield from self._failure(UNSETTLED if self._calls.fault else act.value)
            elif act.kind == "notify_failure" and act.value is None:
                yield self._naming_unknown_value(act, context)
            elif act.kind == "notify_success" and act.slot:
                is_gone = act.slot == CHANGES[CANCEL]  # an amendment may bring a new reference
                yield act._replace(value=self._opening.reference if is_gone else reference)
            elif act.kind == "confirm":
                if confirms_reference:
                    yield Act("confirm", service.name, REFERENCE, reference)
                confirms_reference = False
                yield act
            else:
                yield act
            if act == Act("notify_success", service.name) and reference:
                yield Act("inform", service.name, REFERENCE, reference)

    def _with_whole_offer(self, acts: list[Act], counts: bool, is_read_back: bool) -> list[Act]:
        """An offer has what tells its row from others of that name, and any wish that it breaks."""
        service, row = self._service, self._memory.row
        told = {act.slot for act in acts if act.kind in ("offer", "inform")}
        owed = [
            *(() if is_read_back and not self._calls.refusal else service.terms.key),
            *self._calls.given_up,
        ]
        more = [
            Act("offer", service.name, s, row[s])
            for s in dict.fromkeys(owed)
            if s in row and s not in told
        ]
        offers = [act for act in acts if act.kind == "offer"]
        if not offers:
            return acts
        count = (
            [Act("inform_count", service.name, value=str(self._frame["count"]))] if counts else []
        )
        first, ordered = (
            acts.index(offers[0]),
            sorted(offers + more, key=lambda act: service.places[str(act.slot)]),
        )
        return [*acts[:first], *count, *ordered, *acts[first + len(offers) :]]

    def _spelt_out(self, act: Act) -> list[Act]:
        """Return an act whose value is a wish as one act for each of its conditions."""
        slot, wish = self._service.slot(str(act.slot)), str(act.value)
        return [
            act._replace(
                value=value, operator=operator if operator != EQUAL or slot.limit else None
            )
            for operator, value in conditions_of(slot, wish)
        ]

    def _naming_unknown_value(self, failure: Act, context: Context) -> Act:
        for act in context.searched:
            slot = self._service.slot(str(act.slot))
            is_known = act.operator or folded(str(act.value)) in slot.spellings
            if slot.kind == TEXT and slot.spellings and not is_known:
                return failure._replace(slot=act.slot, value=act.value)
        return failure

    def _searched(self) -> list[Act]:
        wishes = values_of(self._intents[self._frame["search"]], self._memory).items()
        acts = [Act("inform", self._service.name, *wish) for wish in wishes]
        return [own for act in acts for own in self._spelt_out(act)]

    def _optional(self) -> int:
        frame, optional = self._frame, 0
        if frame["search"] != NOTHING:
            search = self._intents[frame["search"]]
            optional = search["parameters"] & ~search["required"]
        if frame["transaction"] != NOTHING:
            transaction = self._intents[frame["transaction"]]
            optional = (optional | transaction["parameters"]) & ~transaction["required"]
        return int(optional & ~frame["owed"])

    def _context(self, said: np.void, has_preface: bool) -> Context:
        frame, service, memory, opening = self._frame, self._service, self._memory, self._opening
        if frame["intent"] == NOTHING:
            return self._base
        flags, heard = members(said["flags"]), members(frame["user_flags"])
        is_booking, is_read_back = memory.is_booking, t.READ_BACK in flags
        leaves = is_booking and t.GOODBYE in heard
        backs_out = opening.was_booking and not is_booking and t.NEGATE_INTENT in heard
        gives_up = (
            opening.was_changing and frame["transaction"] == NOTHING and t.BOOKED not in flags
        )
        gives_up |= memory.is_changing and t.GOODBYE in heard and not memory.doubts_a_yes
        is_known = not memory.unsettled  # what the back end holds
        is_further = is_booking and (is_read_back or not opening.was_booking) and not frame["yeses"]
        return self._base._replace(
            service=service.name,
            name_slot=memory.name_slot,
            changes=service.changes,
            searched=self._searched() if t.NO_MATCH in flags else (),
            optional=service.names_of(self._optional()),
            read_back=service.intent_names[frame["transaction"]] if is_read_back else None,
            asks_again=is_read_back and memory.doubts_a_yes,
            is_correction=bool(frame["owed"]) and not has_preface,
            standing=memory.booking.get(REFERENCE) if is_further and is_known else None,
            is_unbooked=(leaves or backs_out) and is_known,
            unchanged=opening.reference if gives_up and is_known else None,
        )
