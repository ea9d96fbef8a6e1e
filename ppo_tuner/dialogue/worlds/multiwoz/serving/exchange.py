"""One exchange: the user's acts, the calls that they and the reply need, and the reply."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import DONT_CARE, Act
from ppo_tuner.dialogue.environment import Actor
from ppo_tuner.dialogue.serving import (
    BOOK,
    NO_ALTERNATIVE,
    REFERENCE,
    SEARCH,
    UNKNOWN,
    UNSETTLED,
    Backend,
    State,
)
from ppo_tuner.dialogue.worlds.calls import BackendError, call, read_row
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.serving import memory as m
from ppo_tuner.dialogue.worlds.multiwoz.serving.tables import TableBackend
from ppo_tuner.dialogue.worlds.multiwoz.serving.trackers import Tracking, stand_in
from ppo_tuner.dialogue.worlds.values import name_key


def _names(slots: np.ndarray) -> list[list[str]]:
    return [[o.SLOT_NAMES[slot] for slot in o.members(own)] for own in slots]


_CONSTRAINTS, _DETAILS, _NEEDED = _names(o.CONSTRAINTS), _names(o.DETAILS), _names(v.NEEDED)
_COLUMNS = [{name_key(name): name for name in names} for names in _names(o.COLUMNS)]
_NAME = [o.SLOT_NAMES[slot] if slot else None for slot in v.NAME_SLOT]


class Setup(NamedTuple):
    """What all sessions of a responder share."""

    db: Database
    lexicon: Lexicon
    tracking: Tracking
    start: np.ndarray  # a new tracker
    system: Actor
    tables: TableBackend
    backend: Backend


class Exchange:
    """Call `reply` once. The acts must be spelt as MultiWOZ spells them."""

    def __init__(self, setup: Setup, state: State) -> None:
        self._setup, self._tracking, self._words = setup, setup.tracking, m.Words(setup.lexicon)
        self._tracker = m.load_tracker(state["tracker"], setup.start, self._words)
        self._desks = {name: m.Desk(**desk) for name, desk in state["desks"].items()}
        self._news: dict[tuple[int, str], str] = {}  # values that the tracker has yet to hear
        self._had_booking: list[bool] = []  # by domain, before the system speaks

    def state(self) -> State:
        return {
            "format": m.FORMAT,
            "layout": self._tracking.name,
            "tracker": m.store_tracker(self._tracker, self._setup.start, self._words),
            "desks": {n: desk.model_dump(exclude_defaults=True) for n, desk in self._desks.items()},
        }

    def _desk(self, domain: int) -> m.Desk:
        name = o.DOMAIN_NAMES[domain]
        return self._desks.get(name) or self._desks.setdefault(name, m.Desk())

    def _wishes(self, domain: int, slots: Sequence[str]) -> dict[str, str]:
        belief = self._tracker["belief"][0, domain].tolist()
        values = {
            slot: self._news.get((domain, slot), self._words.text(belief[o.SLOT_NAMES.index(slot)]))
            for slot in slots
        }
        return {slot: value for slot, value in values.items() if value not in ("", DONT_CARE)}

    def _search(self, domain: int, place: int | None = None) -> int | None:
        """Take the result at `place`, or keep the present row. Return its place if it is kept."""
        desk, service = self._desk(domain), o.DOMAIN_NAMES[domain]
        rows = call(
            self._setup.backend, service, SEARCH, self._wishes(domain, _CONSTRAINTS[domain])
        )

        def row_at(at: int) -> dict[str, str]:
            is_named = o.SEARCHED >> domain & 1
            return read_row(rows[at], _COLUMNS[domain], _NAME[domain] if is_named else None)

        seen = min(len(rows), m.SEEN_ROWS if self._tracking.follows_replies else 1)
        kept = range(seen if desk.row and place is None else 0)
        found = next((at for at in kept if row_at(at) == desk.row), None)
        desk.count, desk.cursor = len(rows), (place or found or 0) % max(len(rows), 1)
        desk.row = row_at(desk.cursor) if len(rows) else {}
        return found

    def _database(self, acts: Sequence[Act]) -> Database:
        desks = [self._desks.get(name) for name in o.DOMAIN_NAMES[: o.DOMAINS]]
        counts = [m.SEEN_ROWS if d is None or d.count is None else d.count for d in desks]
        for act in acts:
            self._words.code(act.value or "")
        unmatched = [
            (domain, o.SLOT_NAMES.index(slot), self._words.code(value))
            for (domain, slot), value in self._news.items()
            if not counts[domain]
            and slot in _CONSTRAINTS[domain]
            and value not in ("", DONT_CARE)
            and not len(self._setup.tables.matches(o.DOMAIN_NAMES[domain], {slot: value}))
        ]
        return stand_in(self._setup.db, counts, unmatched, len(self._words))

    def _take_values(self, acts: Sequence[Act]) -> list[Act]:
        """Note the user's values, and return the refusals of those that are impossible."""
        refusals = []
        for act in (act for act in acts if act.kind == "inform"):
            domain, slot = o.DOMAIN_NAMES.index(act.service), o.SLOT_NAMES.index(act.slot)
            is_possible = v.is_possible(domain, slot, self._words.code(str(act.value)))
            if v.SETTABLE[domain] >> slot & 1:
                self._news[domain, str(act.slot)] = str(act.value) if is_possible else ""
            if not (is_possible and v.SETTABLE[domain] >> slot & 1):
                refusals.append(Act("notify_failure", *act[1:4]))
        return refusals

    def _look_up(self, acts: Sequence[Act]) -> None:
        """Search in each domain that is new, or whose constraints the user has spoken of."""
        for service in dict.fromkeys(filter(None, (act.service for act in acts))):
            domain = o.DOMAIN_NAMES.index(service)
            desk = self._desk(domain)
            is_changed = any((domain, slot) in self._news for slot in _CONSTRAINTS[domain])
            if is_changed or desk.count is None:
                place = self._search(domain)
                self._tracking.place_row(self._tracker, domain, place if is_changed else 0)
                self._tracker["matches"][0, domain] = min(desk.count or 0, m.SEEN_ROWS)
                if self._tracking.has_booking(self._tracker, domain):
                    self._restore_booking(domain)

    def reply(self, acts: Sequence[Act]) -> list[Act]:
        """Raises BackendError if a search fails. No booking has then been made."""
        answers = self._take_values(acts)
        for act in (act for act in acts if act.kind == "request" and not self._is_fact(act)):
            desk = self._desk(o.DOMAIN_NAMES.index(act.service))
            known = desk.booking | {REFERENCE: desk.reference or UNKNOWN}
            answers.append(Act("inform", act.service, act.slot, known.get(str(act.slot), UNKNOWN)))
        heard = [act for act in acts if act.kind != "request" or self._is_fact(act)]
        if acts and not heard:
            return answers
        self._look_up(heard)
        db = self._database(heard)
        obs = self._tracking.hear(db, self._tracker, heard, self._words)
        self._news = {}
        self._had_booking = [self._tracking.has_booking(self._tracker, d) for d in range(o.DOMAINS)]
        domain = int(self._tracker["domain"][0])
        if domain != o.NO_DOMAIN and not any(a.kind.startswith("inform") for a in acts):
            is_refused = self._desk(domain).refused == self._booking_values(domain)
            obs.mask[0, self._tracking.book_act] &= not is_refused
        chosen = np.logical_and(self._setup.system(obs), obs.mask)
        if not self._tracking.follows_replies:
            answers += self._stand_in_for_policy(acts, chosen, domain)
        said = self._tracking.speak(db, self._tracker, chosen, self._words)
        # Bookings come last, after every search that could still fail.
        said = [own for act in said for own in self._with_fact(act)]
        if any(act.kind == "request_alts" for act in acts):  # a count of 1 then means no other
            said = [
                Act("notify_failure", act.service, value=NO_ALTERNATIVE)
                if (act.kind, act.value) == ("inform_count", "1")
                else act
                for act in said
            ]
        return [own for act in answers + said for own in self._with_transaction(act)]

    def _is_fact(self, act: Act) -> bool:
        return act.slot in _COLUMNS[o.DOMAIN_NAMES.index(act.service)].values()

    def _stand_in_for_policy(
        self, acts: Sequence[Act], chosen: np.ndarray, domain: int
    ) -> list[Act]:
        """Answer the acts that the basic layout cannot see."""
        kinds = {act.kind for act in acts}
        chosen &= bool(kinds & {"inform", "inform_intent", "request"})
        chosen[0, self._tracking.book_act] |= any(act.value == BOOK for act in acts if not act.slot)
        answers = [Act("greet")] if "greet" in kinds else []
        if not acts:
            answers.append(Act("repeat"))
        if "negate_intent" in kinds and domain != o.NO_DOMAIN and self._had_booking[domain]:
            answers.append(Act("notify_success", o.DOMAIN_NAMES[domain], "cancelled"))
        if "request_alts" in kinds and domain != o.NO_DOMAIN and _NAME[domain]:
            desk, service = self._desk(domain), o.DOMAIN_NAMES[domain]
            if (desk.count or 0) < 2:
                return [*answers, Act("notify_failure", service, value=NO_ALTERNATIVE)]
            self._search(domain, desk.cursor + 1)
            answers += self._with_fact(Act("offer", service, _NAME[domain]))
        return answers

    def _with_fact(self, act: Act) -> list[Act]:
        """Fill in a cell or a count, from the row that the tracker has chosen."""
        if act.service is None or act.kind not in ("offer", "inform", "inform_count"):
            return [act]
        domain = o.DOMAIN_NAMES.index(act.service)
        desk, cursor = self._desk(domain), self._tracking.cursor(self._tracker, domain)
        if desk.count is None or cursor not in (None, desk.cursor):
            self._search(domain, cursor)
        if act.kind == "inform_count":
            return [act._replace(value=str(desk.count))]
        known = desk.row | {REFERENCE: desk.reference or UNKNOWN}
        return [act._replace(value=known.get(str(act.slot), UNKNOWN))] if desk.count else []

    def _booking_values(self, domain: int) -> dict[str, str]:
        """A train's number is not unique, so its booking gets its route and times too."""
        row = self._desk(domain).row
        naming = [_NAME[domain], *_CONSTRAINTS[domain]] if domain == o.TRAIN else [_NAME[domain]]
        named = {slot: row[slot] for slot in naming if slot and slot in row}
        return named | self._wishes(domain, _DETAILS[domain])

    def _restore_booking(self, domain: int, *, stands: bool = True) -> None:
        desk = self._desk(domain)
        details = {
            o.SLOT_NAMES.index(slot): self._words.code(desk.booking.get(slot, ""))
            for slot in _DETAILS[domain]
        }
        named = {s: value for s, value in desk.booking.items() if s not in _DETAILS[domain]}
        is_here = named.items() <= desk.row.items()
        self._tracking.set_booking(
            self._tracker, domain, details if stands else None, is_here=is_here
        )

    def _with_transaction(self, act: Act) -> list[Act]:
        """Make the booking, change or cancellation that an act announces, and say how it went."""
        if act.kind != "notify_success":
            return [act]
        service, domain = str(act.service), o.DOMAIN_NAMES.index(act.service)
        desk, values = self._desk(domain), self._booking_values(domain)
        amends = self._had_booking[domain] and bool(desk.reference)
        given = self._wishes(domain, _NEEDED[domain])
        if act.slot != "cancelled" and (missing := [s for s in _NEEDED[domain] if s not in given]):
            reply = [Act("request", service, slot) for slot in missing]
        elif act.slot != "cancelled" and (not amends or not desk.row):
            reply = self._book(service, desk, values)
            amends |= reply[0].kind == "notify_success"
        elif act.slot != "cancelled" and values == desk.booking:
            reply = [Act("inform", service, REFERENCE, desk.reference)]
        elif self._setup.backend is not self._setup.tables:  # a caller's only searches and books
            desk.refused, reply = (
                values,
                [Act("notify_failure", service, REFERENCE, desk.reference)],
            )
        elif act.slot == "cancelled":
            reply = [act._replace(value=desk.reference)]
            desk.booking, desk.reference, amends = {}, None, False
            self._had_booking[domain] = False
        else:
            desk.booking, reply = values, [act._replace(slot="amended", value=desk.reference)]
        self._restore_booking(domain, stands=amends)
        return reply

    def _book(self, service: str, desk: m.Desk, values: dict[str, str]) -> list[Act]:
        """A booking whose call went wrong may have been made all the same, so it is not resent."""
        outcome = UNSETTLED if values in desk.unsettled else BOOK
        try:
            rows = (
                call(self._setup.backend, service, BOOK, values)
                if outcome == BOOK and desk.row
                else []
            )
            if len(rows):
                reference = read_row(rows[0], {REFERENCE: REFERENCE}, REFERENCE)[REFERENCE]
                desk.booking, desk.reference, desk.refused = values, reference, {}
                return [
                    Act("notify_success", service),
                    Act("inform", service, REFERENCE, reference),
                ]
        except BackendError:
            desk.unsettled, outcome = [*desk.unsettled, values], UNSETTLED
        desk.refused = values
        return [Act("notify_failure", service, value=outcome)]
