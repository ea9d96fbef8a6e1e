"""Checks what callers say in MultiWOZ's domains, and has it answered."""

from collections.abc import Sequence

import pydantic

from ppo_tuner.dialogue.acts import Act, Ontology, Topic
from ppo_tuner.dialogue.environment import Actor
from ppo_tuner.dialogue.serving import (
    BOOK,
    REFERENCE,
    SEARCH,
    UNAVAILABLE,
    Answer,
    Backend,
    Context,
    State,
    foreign_state,
)
from ppo_tuner.dialogue.worlds.calls import BackendError
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.plain import as_ontology
from ppo_tuner.dialogue.worlds.multiwoz.serving import memory as m
from ppo_tuner.dialogue.worlds.multiwoz.serving.exchange import Exchange, Setup
from ppo_tuner.dialogue.worlds.multiwoz.serving.tables import TableBackend
from ppo_tuner.dialogue.worlds.multiwoz.serving.trackers import (
    BasicTracking,
    FullTracking,
    Tracking,
    stand_in,
)
from ppo_tuner.dialogue.worlds.values import (
    LONGEST_VALUE,
    NUMBER,
    TEXT,
    TIME,
    Slot,
    find_name,
    name_key,
    spellings_of,
)
from ppo_tuner.errors import InputError

_REPLIES = "greet", "affirm", "negate", "request_alts", "thank_you", "book", "negate_intent"
_COURTESIES = "greet", "thank_you", "goodbye"
_KINDS = {"time": TIME, "leaveAt": TIME, "arriveBy": TIME, "people": NUMBER, "stay": NUMBER}


def _spelt(name: str, names: Sequence[str], what: str) -> str:
    return names[find_name(name, {name_key(own): n for n, own in enumerate(names)}, names, what)]


class MultiWozResponder:
    """The `Responder` of MultiWOZ and of the built-in town, for a system of either layout."""

    def __init__(
        self,
        db: Database,
        lexicon: Lexicon,
        system: Actor,
        backend: Backend | None,
        *,
        is_full: bool,
    ) -> None:
        tracking: Tracking = FullTracking() if is_full else BasicTracking()
        start = tracking.start(stand_in(db, [m.SEEN_ROWS] * o.DOMAINS, [], 1))
        tables = TableBackend(db, lexicon)
        own = tables if backend is None else backend
        self._setup = Setup(db, lexicon, tracking, start, system, tables, own)
        self._ontology = as_ontology(db, lexicon)._replace(replies=_REPLIES)
        self._slots = {
            topic.service: {
                name: Slot(name, _KINDS.get(name, TEXT), spellings_of(values or ()))
                for name, values in slots.items()
            }
            for topic, slots in self._ontology.topics.items()
        }
        # Compile and load everything now, and not in a user's first turn.
        Exchange(self._setup._replace(backend=tables), self.restore(None)).reply([])

    def ontology(self) -> Ontology:
        return self._ontology

    def restore(self, state: State | None) -> State:
        layout = self._setup.tracking.name
        if state is None:
            return {"format": m.FORMAT, "layout": layout, "tracker": {}, "desks": {}}
        try:
            stored = m.StoredSession.model_validate(state)
            if stored.layout != layout:
                raise ValueError(f"it is of a model with the {stored.layout} layout")
            return Exchange(self._setup, stored.model_dump()).state()
        except (pydantic.ValidationError, ValueError, IndexError, OverflowError) as error:
            raise foreign_state(error) from None

    def topic(self, state: State) -> Topic | None:
        pairs = state["tracker"].get("domain")
        return Topic(o.DOMAIN_NAMES[pairs[0][1]]) if pairs else None

    def respond(self, state: State, acts: Sequence[Act]) -> Answer:
        topic, heard = self.topic(state), []
        service = topic.service if topic else None
        for act in acts:
            heard.append(self._resolved(act, service))
            service = heard[-1].service or service
        leaving = [Act("goodbye")] if any(act.kind == "goodbye" for act in heard) else []
        if leaving and all(act.kind in (*_COURTESIES, "negate") for act in heard):
            return Answer(state, leaving, Context())
        exchange = Exchange(self._setup, state)
        try:
            said = exchange.reply([act for act in heard if act.kind != "goodbye"])
        except BackendError:
            said = [Act("notify_failure", service, value=UNAVAILABLE)]
            return Answer(state, said + leaving, Context())
        if not any(act.kind != "greet" for act in said + leaving):
            said.append(Act("req_more"))
        return Answer(exchange.state(), list(dict.fromkeys(said + leaving)), Context(service))

    def _resolved(self, act: Act, service: str | None) -> Act:
        """Return the act as one that the trackers know, with its service and MultiWOZ's names."""
        kind, services = {"affirm_intent": "affirm"}.get(act.kind, act.kind), list(self._slots)
        if act.service:
            service = _spelt(act.service, services, "service")
        if kind in _COURTESIES or (kind in ("affirm", "negate") and not act.service):
            return Act(kind, confidence=act.confidence)
        if kind == "select":
            kind = "inform" if act.slot and act.value else "inform_intent"
        if service is None and (act.slot or act.kind == "inform_intent"):
            raise InputError(f"{act.kind} needs a service here: one of {', '.join(services)}.")
        bare = Act(kind, service, confidence=act.confidence)
        if act.kind == "inform_intent" and act.value:
            is_bookable = o.BOOKABLE >> o.DOMAIN_NAMES.index(service) & 1 or service == "taxi"
            intents = [SEARCH, BOOK] if is_bookable else [SEARCH]
            is_booking = _spelt(act.value, intents, f"intent of {service} named") == BOOK
            return bare._replace(value=BOOK if is_booking and service != "taxi" else None)
        if kind not in ("inform", "request"):
            return bare
        slots = self._slots[str(service)]
        names = [*slots, REFERENCE] if kind == "request" else list(slots)
        name = _spelt(str(act.slot), names, f"slot of {service} named")
        if kind == "request":
            return bare._replace(slot=name)
        text = str(act.value)
        return bare._replace(slot=name, value=slots[name].read(text) or text[:LONGEST_VALUE] or "?")
