"""Answers users outside the simulator."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import ValidationError

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import COURTESIES, REFERENCE, Act, Ontology, Topic
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.language.phrases import spaced
from ppo_tuner.dialogue.language.sentences import Context, sentences
from ppo_tuner.dialogue.serving import steps
from ppo_tuner.dialogue.serving.backends import Desk
from ppo_tuner.dialogue.serving.changes import asked_change, references_in, with_service
from ppo_tuner.dialogue.serving.choices import Choice, choices_after
from ppo_tuner.dialogue.serving.exchange import Exchange, System
from ppo_tuner.dialogue.serving.ledger import Ledger
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.serving.state import State, new_state, read_state
from ppo_tuner.dialogue.serving.store import Store
from ppo_tuner.dialogue.serving.tables import TableDesk
from ppo_tuner.dialogue.simulation.frame import TRANSACT
from ppo_tuner.dialogue.values import find_name, name_key
from ppo_tuner.errors import InputError

_QUESTIONS = "system_flags", "system_asked", "system_confirmed"  # a frame's fields
_ASKING = "request", "confirm", "offer_intent", "req_more"  # kinds of act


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
    text: str


class Responder:
    """A system that answers any number of sessions. It changes no state that it is given."""

    def __init__(
        self, offering: Offering, system: System, desk: Desk | None, store: Store | None = None
    ) -> None:
        """Without a `desk`, the tables answer. Without a `store`, bookings are kept in memory."""
        self._offering, self._system, self.store = offering, system, store or Store()
        services = [Service(offering, index) for index in range(len(offering.names.services))]
        self._desk = desk or TableDesk(offering, services, self.store)
        self._services = {service.name: service for service in services}
        self._ledger = Ledger(self.store, self._services)
        self._keys = {name_key(service.name): nth for nth, service in enumerate(services)}
        self._faq = {
            name_key(key): Act("inform", None, key, text) for key, text in offering.answers.items()
        }
        # Compile and load everything now, and not in a user's first turn.
        self.respond(self.restore(None), [Act("greet")])
        memory = Memory(services[0], None, [])
        steps.take_answer(offering.intents, memory.array, steps.KEEP_ROW, 0, memory.cells({}))
        steps.fall_back_on_name(offering.intents, memory.array)

    def ontology(self) -> Ontology:
        return self._offering.ontology

    def choices(self, acts: Sequence[Act]) -> list[Choice]:
        return choices_after(acts, self._services, self._offering.wording)

    def restore(self, state: State | None) -> State:
        """Return a new session's state, or a checked copy of a stored one. Raises InputError."""
        if state is None:
            return new_state()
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
        asked = [
            act for act in acts if act.kind == "request" and name_key(str(act.slot)) in self._faq
        ]
        answers = list(dict.fromkeys(self._faq[name_key(str(act.slot))] for act in asked))
        texts = [str(answer.value) for answer in answers]
        rest = [act for act in acts if act not in asked]
        if asked and all(act.kind in ("greet", "thank_you") for act in rest):
            question = state["question"] or {
                "acts": [Act("req_more")],
                "text": self._offering.wording.say("anything_else"),
            }
            again = [Act(*act) for act in question["acts"]]
            return Answer(state, answers + again, " ".join([*texts, question["text"]]))
        later = self._brought_up_to_date(state, rest)
        standing = list(later["bookings"])
        said = self._exchange(later, rest)
        if later["user"] is not None:
            self._ledger.record(later["user"], standing, later["bookings"])
        if said[-1][0] != [Act("repeat")]:
            later["question"] = self._question(*said[-1])
            later["said"] = [list(act) for own, _ in said for act in own]
        several = len({context.service for own, context in said if own}) > 1
        texts += [sentences(own, False, context, labels=several) for own, context in said if own]
        return Answer(later, answers + [act for own, _ in said for act in own], " ".join(texts))

    def respond_to_text(self, state: State, acts: Sequence[Act]) -> Answer:
        """Answer what was understood of a text. Whoever is lost hears what the bot can do."""
        wording, question = self._offering.wording, state["question"]
        names = [wording.labels.get(name) or spaced(name) for name in self._services]
        offer = wording.say("can_help", services=wording.listed(names))
        if acts:
            answer = self.respond(state, acts)
            is_welcome = [act.kind for act in answer.acts] == ["greet", "req_more"]
            must_choose = is_welcome and len(names) > 1
            return answer._replace(text=f"{answer.text} {offer}") if must_choose else answer
        again = [Act(*act) for act in question["acts"]] if question else []
        is_read_back = any(act.kind == "confirm" for act in again)
        apology = wording.say("not_a_plain_answer" if is_read_back else "not_understood")
        is_asked = any(act.kind != "req_more" for act in again)
        text = f"{apology} {question['text'] if is_asked else offer}"
        return Answer(state, [Act("repeat"), *again], text)

    def _question(self, acts: Sequence[Act], context: Context) -> State | None:
        """Return a turn's question, to put it again after one of the user's own."""
        asking = [act for act in acts if act.kind in _ASKING]
        plain = context._replace(is_unbooked=False, unchanged=None, asks_again=False)
        if context.searched and any(act.kind == "confirm" for act in asking):
            asking = [act for act in acts if act.kind in ("notify_failure", *_ASKING)]
        return (
            {"acts": [*map(list, asking)], "text": sentences(asking, False, plain)}
            if asking
            else None
        )

    def _brought_up_to_date(self, state: State, acts: Sequence[Act]) -> State:
        """Return a copy with the user's bookings as they stand, after what other sessions did."""
        frames, held = dict(state["frames"]), state["bookings"]
        if state["user"] is None:
            return state | {"frames": frames, "bookings": list(held)}
        bookings = self._ledger.current(state["user"], held, references_in(acts))
        for name in {each["service"] for each in bookings} - set(frames):
            frames[name] = Memory(self._services[name], None, []).stored()
        for name in {each["service"] for each in held if each not in bookings}:
            if frames[name]["intents"].get("transaction") in self._services[name].changes:
                frames[name] = Memory(self._services[name], None, []).stored()
        return state | {"frames": frames, "bookings": bookings}

    def _details_in(self, state: State) -> dict[str, str]:
        """Return those of its bookings, made or under way, by their `name_key`."""
        made = [(each["service"], each["values"]) for each in state["bookings"]]
        frames = state["frames"].items()
        begun = [
            (name, {s: value for s, (value, _) in own["belief"].items()}) for name, own in frames
        ]
        return {
            name_key(slot): value
            for name, values in made + begun
            for slot, value in values.items()
            if self._services[name].details & self._services[name].bits(slot)
        }

    def _exchange(self, state: State, acts: Sequence[Act]) -> list[tuple[list[Act], Context]]:
        """Bring `state` past a turn, and return what is said about each of its services."""
        parts, frames = self._parts(state, with_service(acts, state)), state["frames"]
        said, is_waiting = [], False  # for a sure yes, which comes before all else
        for nth, (name, part) in enumerate(parts, 1):
            if is_waiting and name == state["service"]:
                continue
            if not is_waiting and state["service"] not in (None, name):
                frames[state["service"]] = _without_questions(frames[state["service"]])
            service = self._services[name or next(iter(self._services))]
            memory = Memory(service, frames.get(name), state["bookings"])
            exchange = Exchange(self._offering, memory, self._desk, state)
            exchange.hear(part)
            if exchange.begins_booking:
                exchange.recall_details(self._details_in(state))
            if not is_waiting:
                state["service"] = name
                is_waiting = memory.doubts_a_yes and not memory.frame["calls"] >> TRANSACT & 1
                said.append(exchange.reply(self._system, is_last=nth == len(parts) or is_waiting))
            if name:
                frames[name] = memory.stored()
        return said

    def _parts(self, state: State, acts: Sequence[Act]) -> list[tuple[str | None, list[Act]]]:
        """Divide a turn by service. An answer to the last turn goes first."""
        current = state["service"]
        by_service: dict[str | None, list[Act]] = {current: []}
        courtesies = [
            Act(act.kind, confidence=act.confidence) for act in acts if act.kind in COURTESIES
        ]
        if current is None:  # a reference then tells the service of its change
            acts = sorted(acts, key=lambda act: not references_in([act]))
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
        elif current is None and references_in([act]):  # one that the session does not know
            current = max(names, key=lambda name: bool(self._services[name].changes))
        elif current is None and len(names) > 1 and act.kind == "inform_intent":
            return [Act("greet", confidence=act.confidence)]  # the user has yet to say of what
        elif current is None and len(names) > 1:
            raise InputError(f"{act.kind} needs a service here: one of {', '.join(names)}.")
        service = self._services[current or names[0]]
        bare = Act(act.kind, service.name, confidence=act.confidence)
        if act.kind == "inform_intent" and act.value:
            if (change := asked_change(act)) and not service.has_intent(change):
                return [bare._replace(value=change)]  # which gets a polite refusal
            return [bare._replace(value=service.intent_names[service.find_intent(act.value)])]
        if act.kind in ("inform", "request") and name_key(str(act.slot)) == REFERENCE:
            slot = service.slots_by_key[REFERENCE]
            return [bare._replace(slot=slot, value=act.value)]
        if not (act.slot and act.kind in ("inform", "request", "select")):
            return [bare]
        slot = service.slot_names[service.find_slot(act.slot)]
        if act.kind == "select":  # of a row by its name, which need not be the one on offer
            naming = bare._replace(kind="inform", slot=slot, value=act.value)
            return [naming, bare] if act.value else [bare]
        return [bare._replace(slot=slot, value=act.value, operator=act.operator)]


def _without_questions(stored: State) -> State:
    """Do to a stored frame what `tracker.leave` does to a record."""
    kept = {
        part: {name: value for name, value in stored[part].items() if name not in _QUESTIONS}
        for part in ("slots", "counts")
    }
    return stored | kept
