"""Dialogues in which each turn of a simulated user is worded, understood, and then tracked."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, partial
from random import Random

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import COURTESIES, Act, Topic
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.data.corpus import MAX_SERVICES
from ppo_tuner.dialogue.data.dataset import Offering, Stage
from ppo_tuner.dialogue.environment import SYSTEM, USER, Rates
from ppo_tuner.dialogue.language.heard_values import HeardValues, meaning
from ppo_tuner.dialogue.language.twins import twins_of, without
from ppo_tuner.dialogue.language.user_sentences import UserWording
from ppo_tuner.dialogue.language.user_slots import phrases
from ppo_tuner.dialogue.schema import EMPTY, NOTHING
from ppo_tuner.dialogue.serving.hearing import Hearing
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.simulation import dialogues as loop
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.batch import ScriptedBatch
from ppo_tuner.dialogue.simulation.records import ENDED
from ppo_tuner.dialogue.simulation.sides import ScriptedUserEnvironment
from ppo_tuner.dialogue.simulation.world import SchemaWorld
from ppo_tuner.dialogue.slots import Slot, is_of_the_past
from ppo_tuner.dialogue.wishes import conditions_of

# It is called with a text, and with `after`, `now` and `topic`.
Understand = Callable[..., Sequence[Act]]

_NO_DATES = "2030-01-01"  # the day of dialogues in which nobody says one


def _with_free_texts(stage: Stage, offering: Offering) -> Stage:
    """Put names in place of the letters that users give to a detail that takes any text."""
    listed = {value for own in offering.slots for slot in own for value in slot.spellings.values()}
    names = {f"{chr(ord('A') + nth)}.": name for nth, name in enumerate(phrases()["free_texts"])}
    values = [text if text in listed else names.get(text, text) for text in stage.names.values]
    return stage._replace(names=stage.names._replace(values=values))


def _samples(values: HeardValues, offering: Offering) -> list[list[list[str]]]:
    """Return the values that users give, or else those of the column, by service and slot."""

    def texts(service: int, place: int, slot: Slot) -> list[str]:
        codes = values.said(service, place) or values.cells(service, place)[:1]
        return [each.value for at in codes for each in conditions_of(slot, values.texts[at])]

    return [
        [texts(nth, place, slot) for place, slot in enumerate(slots)]
        for nth, slots in enumerate(offering.slots)
    ]


def _first_day(values: list[list[list[str]]], offering: Offering) -> datetime:
    """Dialogues take place as the earliest day that a user may want begins."""
    days = [
        text[:10]
        for slots, by_slot in zip(offering.slots, values, strict=True)
        for slot, texts in zip(slots, by_slot, strict=True)
        for text in texts
        if re.match(r"\d{4}-\d\d-\d\d", text) and not is_of_the_past(slot.name)
    ]
    return datetime.fromisoformat(min(days, default=_NO_DATES))


class SpokenBatch(ScriptedBatch):
    """Dialogues whose tracker gets what an understander makes of the user's sentences.

    Those acts are coded as a served bot codes them.
    """

    def __init__(
        self,
        world: SchemaWorld,
        split: str,
        offering: Offering,
        understander: Callable[[frozenset[str]], Understand],
        seeds: np.ndarray,
    ) -> None:
        """`understander` returns one that knows all the services but those that it is given."""
        stage = _with_free_texts(world.dataset.stage(split), offering)
        self._values, self._offering = HeardValues(stage, offering), offering
        self._understander, self._hearers = understander, dict[int, Understand]()
        names = stage.names._replace(values=self._values.texts)
        stage = stage._replace(corpus=self._values.corpus, names=names)
        super().__init__(stage, world.population, world.view, seeds, 0.0)
        self._services = {name: Service(offering, nth) for nth, name in enumerate(names.services)}
        values = _samples(self._values, offering)
        self._now = _first_day(values, offering)
        samples = [[next(iter(texts), "") for texts in by_slot] for by_slot in values]
        self._word = UserWording(offering, samples, self._now.date())
        self._standing: dict[int, list[Act]] = {}  # the system's last turn that was no `repeat`

    def start(self, indices: np.ndarray) -> None:
        self.begin(indices, is_scripted=True)
        for index in indices.tolist():
            twins = twins_of(self._offering, {task.topic.service for task in self.goal(index)})
            self._hearers[index], self._standing[index] = self._understander(twins), []
        self.hear(indices)

    def hear(self, indices: np.ndarray) -> None:
        for index in indices[self.phases[indices] != ENDED].tolist():
            state, said = self.states[index], self.last_turn(index, USER)
            turns = int(state["user"]["turns"])
            if turns > 1 and (last := self.last_turn(index, SYSTEM)) != [Act("repeat")]:
                self._standing[index] = last
            after = self._standing[index]
            draw = Random(int(self.dialogues[index]["seed"]) << 16 | turns)
            text, topic = self._word(said, after, draw), self._topic(index)
            heard = self._hearers[index](text, after=after, now=self._now, topic=topic)
            for service, acts in self._parts(index, heard):
                self._track(index, service, acts)

    def _in_hand(self, index: int) -> Service | None:
        state, names = self.states[index], self.stage.names.services
        current = state["current"]
        return self._services[names[state["services"][current]]] if current else None

    def _topic(self, index: int) -> Topic | None:
        state, in_hand = self.states[index], self._in_hand(index)
        intent = int(state["frames"][state["current"]]["intent"])
        return Topic(in_hand.name, in_hand.intent_names.get(intent)) if in_hand else None

    def _parts(self, index: int, heard: Sequence[Act]) -> list[tuple[Service | None, list[Act]]]:
        """Divide a turn by service, less what the simulator has no place for, such as `faq`."""
        state, in_hand = self.states[index], self._in_hand(index)
        known = set(state["services"][1 : state["frame_count"] + 1].tolist())
        parts: dict[Service | None, list[Act]] = {in_hand: []}
        for act in heard:
            service = self._services.get(str(act.service), in_hand)
            if act.kind in COURTESIES or service is None or not _can_take(service, act):
                continue
            if len(known | {service.index}) <= MAX_SERVICES:
                known.add(service.index)
                parts.setdefault(service, []).append(act)
                if act.kind == "select" and act.slot and act.value:
                    parts[service].append(act._replace(kind="inform"))
        filled = [part for part in parts.items() if part[1]] or [(in_hand, [])]
        filled[-1][1].extend(act for act in heard if act.kind in COURTESIES)
        return filled

    def _track(self, index: int, service: Service | None, acts: Sequence[Act]) -> None:
        state, own = self.states[index], service or next(iter(self._services.values()))
        memory = Memory(own, None, [])
        places = np.flatnonzero(state["services"][1 : state["frame_count"] + 1] == own.index)
        if service and len(places):
            frame = state["frames"][1 + places[0]]
            for field in (*f.INTENTS, *f.SLOT_SETS, *f.COUNTS):
                memory.frame[field] = frame[field]
            for place in np.flatnonzero(frame["belief"]).tolist():
                memory.frame["belief"][place] = memory.code(
                    self._values.texts[frame["belief"][place]]
                )
        is_about_service = service is not None and any(a.kind not in COURTESIES for a in acts)
        heard = Hearing(memory, None, True).code(acts, is_about_service)[0]
        turn = heard["turn"]
        for place in members(int(turn["slots"][t.INFORM])):
            if (code := int(turn["facts"][place])) != EMPTY:
                turn["facts"][place] = self._code(state, own, place, memory.text(code))
        self.corpus, state["heard"] = self._values.corpus, heard
        loop.track_users(self.corpus, self.dialogues, self.states, np.array([index]))

    def _code(self, state: np.void, service: Service, place: int, wish: str) -> int:
        """Of several spellings, take the user's own: it compares codes, and a person would not."""
        said, slot = state["user_turn"], service.slots[place]
        code, intent = int(said["facts"][place]), said["intent"]
        is_same = intent != NOTHING and self.corpus.intents[intent]["service"] == service.index
        is_same = is_same and said["slots"][t.INFORM] >> place & 1
        if is_same and meaning(slot, self._values.texts[code]) == meaning(slot, wish):
            return code
        return self._values.code(service.index, place, wish)


def _can_take(service: Service, act: Act) -> bool:
    if act.kind == "inform_intent":
        return act.value is None or act.value in service.intents
    return act.slot is None or act.slot in service.places


class SpokenWorld(SchemaWorld):
    """A world whose users are heard only through sentences, whatever the rate of mishearing."""

    def __init__(self, world: SchemaWorld, understander: Callable[[Offering], Understand]) -> None:
        super().__init__(world.dataset, world.population)
        self.view = world.view
        self._offering = cache(lambda split: self.dataset.offering(split, False))
        self._understander = cache(
            lambda split, twins: understander(without(self._offering(split), twins))
        )

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0
    ) -> ScriptedUserEnvironment:
        offering, understander = self._offering(split), partial(self._understander, split)
        return ScriptedUserEnvironment(SpokenBatch(self, split, offering, understander, seeds))
