"""Answers users outside the simulator."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import ValidationError

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import REFERENCE, Act, Ontology, Topic
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.language.sentences import Context
from ppo_tuner.dialogue.serving import steps
from ppo_tuner.dialogue.serving.backends import Backend
from ppo_tuner.dialogue.serving.changes import asked_change, with_service
from ppo_tuner.dialogue.serving.exchange import COURTESIES, Exchange, System
from ppo_tuner.dialogue.serving.memory import FORMAT, Memory, State, read_state
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.serving.tables import TableBackend
from ppo_tuner.dialogue.values import find_name, name_key
from ppo_tuner.errors import InputError

_QUESTIONS = "system_flags", "system_asked", "system_confirmed"  # a frame's fields


def _foreign_state(error: Exception) -> InputError:
    """Return the error for a state that could not be restored."""
    cause = f"its services have no {error}" if isinstance(error, KeyError) else str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return InputError(f"This bot cannot take up that state ({cause}). Begin a new session.")


class Answer(NamedTuple):
    """A system's turn, and the state of the session after it."""

    state: State
    acts: list[Act]
    context: Context


class Responder:
    """A system that answers any number of sessions. It keeps nothing of them, and changes none."""

    def __init__(self, offering: Offering, system: System, backend: Backend | None) -> None:
        self._offering, self._system = offering, system
        self._backend = TableBackend(offering) if backend is None else backend
        services = [Service(offering, index) for index in range(len(offering.names.services))]
        self._services = {service.name: service for service in services}
        self._keys = {name_key(service.name): nth for nth, service in enumerate(services)}
        # Compile and load everything now, and not in a user's first turn.
        self.respond(self.restore(None), [Act("greet")])
        memory = Memory(services[0], None, [])
        steps.take_answer(offering.intents, memory.array, steps.KEEP_ROW, 0, memory.cells({}))

    def ontology(self) -> Ontology:
        return self._offering.ontology

    def restore(self, state: State | None) -> State:
        """Return a new session's state, or a checked copy of a stored one. Raises InputError."""
        if state is None:
            return {"format": FORMAT, "service": None, "frames": {}, "bookings": []}
        try:
            checked = read_state(state)
            for name, stored in checked["frames"].items():
                Memory(self._services[name], stored, checked["bookings"])
            self.topic(checked)
        except (ValueError, KeyError) as error:
            raise _foreign_state(error) from None
        return checked

    def topic(self, state: State) -> Topic | None:
        if (service := state["service"]) is None:
            return None
        topic = Topic(service, state["frames"][service]["intents"].get("intent"))
        return topic if topic in self._offering.ontology.topics else Topic(service)

    def respond(self, state: State, acts: Sequence[Act]) -> Answer:
        """Answer a user's turn. Raises InputError, before any call, for a name that is unknown."""
        parts, bookings = self._parts(state, with_service(acts, state)), list(state["bookings"])
        current, frames, reply = state["service"], dict(state["frames"]), []
        for nth, (name, part) in enumerate(parts, 1):
            if current not in (None, name):
                frames[current] = _without_questions(frames[current])
            current = name
            service = self._services[name or next(iter(self._services))]
            memory = Memory(service, frames.get(name), bookings)
            exchange = Exchange(self._offering, memory)
            exchange.hear(part, self._backend)
            is_last = nth == len(parts) or exchange.doubts_a_yes  # that comes before all else
            said, context = exchange.reply(self._system, is_last=is_last)
            reply += said
            if name:
                frames[name] = memory.stored()
            if is_last:
                break
        later = state | {"service": current, "frames": frames, "bookings": bookings}
        return Answer(later, reply, context)

    def _parts(self, state: State, acts: Sequence[Act]) -> list[tuple[str | None, list[Act]]]:
        """Divide a turn by service. An answer to the last turn goes first."""
        current = state["service"]
        by_service: dict[str | None, list[Act]] = {current: []}
        courtesies = [
            Act(act.kind, confidence=act.confidence) for act in acts if act.kind in COURTESIES
        ]
        for act in acts:
            if act.kind not in COURTESIES:
                for own in self._resolved(act, current):
                    by_service.setdefault(own.service or state["service"], []).append(own)
                    current = own.service or current
        parts = [(name, own) for name, own in by_service.items() if own] or [(current, [])]
        name, first = parts[0]
        frame = state["frames"].get(name)
        if frame and frame["counts"].get("system_flags", 0) >> t.READ_BACK & 1:
            # "Yes, and now find me another" is two turns, lest the second drop the first's booking.
            wanted = frame["intents"].get("transaction")
            opens = any(act.kind == "inform_intent" and act.value != wanted for act in first)
            answers = [act for act in first if act.kind in ("affirm", "negate")]
            if opens and answers:
                parts[:1] = (name, answers), (name, [act for act in first if act not in answers])
        parts[0][1].extend(act for act in courtesies if act.kind == "greet")
        parts[-1][1].extend(act for act in courtesies if act.kind != "greet")
        return parts

    def _resolved(self, act: Act, current: str | None) -> list[Act]:
        """Return the act with its service, and with each name as the service spells it."""
        names = list(self._services)
        if act.service:
            current = names[find_name(act.service, self._keys, names, "service")]
        elif act.kind in ("affirm", "negate") or not (act.slot or act.kind == "inform_intent"):
            return [Act(act.kind, confidence=act.confidence)]
        elif current is None and (change := asked_change(act)):  # nothing has been booked yet
            return [Act(act.kind, value=change)]
        elif current is None and len(names) > 1:
            raise InputError(f"{act.kind} needs a service here: one of {', '.join(names)}.")
        service = self._services[current or names[0]]
        bare = Act(act.kind, service.name, confidence=act.confidence)
        if act.kind == "inform_intent" and act.value:
            if (change := asked_change(act)) and not service.has_intent(change):
                return [bare._replace(value=change)]  # which gets a polite refusal
            return [bare._replace(value=service.intent_names[service.find_intent(act.value)])]
        if act.kind in ("inform", "request") and name_key(str(act.slot)) == REFERENCE:
            slot = service.slots_by_key.get(REFERENCE, REFERENCE)
            return [bare._replace(slot=slot, value=act.value)]
        if not (act.slot and act.kind in ("inform", "request", "select")):
            return [bare]
        slot = service.slot_names[service.find_slot(act.slot)]
        if act.kind == "select":  # of a row by its name, which need not be the one on offer
            naming = bare._replace(kind="inform", slot=slot, value=act.value)
            return [naming, bare] if act.value else [bare]
        return [bare._replace(slot=slot, value=act.value)]


def _without_questions(stored: State) -> State:
    """Do to a stored frame what `tracker.leave` does to a record."""
    kept = {
        part: {name: value for name, value in stored[part].items() if name not in _QUESTIONS}
        for part in ("slots", "counts")
    }
    return stored | kept
