"""MultiWOZ's database and goals as services, for a policy that reads any schema."""

import functools
import random
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ppo_tuner.dialogue.acts import Task
from ppo_tuner.dialogue.compiled import bits
from ppo_tuner.dialogue.environment import SPLITS, World, dialogue_seeds
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.serving import CHANGES
from ppo_tuner.dialogue.worlds.habits import BOOKS_TWICE, load_population
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.values import EMPTY, MONDAY, UNKNOWN
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import DIALOGUE
from ppo_tuner.dialogue.worlds.multiwoz.plain import as_tasks
from ppo_tuner.dialogue.worlds.multiwoz.world import MultiWozWorld
from ppo_tuner.dialogue.worlds.records import new_dialogues
from ppo_tuner.dialogue.worlds.services.columns import Column
from ppo_tuner.dialogue.worlds.services.config import ServiceConfig
from ppo_tuner.dialogue.worlds.services.service import Service
from ppo_tuner.dialogue.worlds.services.tabular import Goal, Step, TabularServices
from ppo_tuner.dialogue.worlds.sgd.realistic.world import FULL_LAYOUTS, RealisticWorld
from ppo_tuner.dialogue.worlds.sgd.serving.service import Offering
from ppo_tuner.dialogue.worlds.values import NUMBER, TEXT, TIME, Slot, spellings_of

_GOAL_COUNTS = 10_000, 2_000, 2_000  # by split
_BATCH = 500  # goals at a time, as each is drawn into the large record of a dialogue
_ROUTE = o.DEPARTURE, o.DESTINATION
_TIMES = o.LEAVE_AT, o.ARRIVE_BY
_LIMITS = {o.LEAVE_AT: "at least", o.ARRIVE_BY: "at most"}
# A train's number is not unique. Taxis are not offered, and the police get a name below.
_NAMING = {o.TRAIN: (o.TRAIN_ID, *_ROUTE, o.DAY), o.HOSPITAL: (o.DEPARTMENT,), o.TAXI: ()}
_POLICE = "the police station"
_QUARTER_HOURS = [f"{hour:02}:{minute:02}" for hour in range(25) for minute in range(0, 60, 15)]
_COUNTS = [str(count) for count in range(1, 10)]


def _cells(world: MultiWozWorld, domain: int, slot: int) -> list[str]:
    start, size = world.db.start[domain], world.db.size[domain]
    if (domain, slot) == (o.POLICE, o.NAME):
        return [_POLICE] * size
    codes = world.db.cells[start : start + size, slot].tolist()
    return ["" if code in (EMPTY, UNKNOWN) else world.lexicon.text(code) for code in codes]


def _slot(world: MultiWozWorld, domain: int, slot: int, is_detail: bool) -> Slot:
    """Return a slot that users can set."""
    name, held = o.SLOT_NAMES[slot], sorted(set(_cells(world, domain, slot)) - {""})
    if slot in (*_TIMES, o.TIME):
        times = spellings_of(sorted({*held, *_QUARTER_HOURS}))
        return Slot(name, TIME, times, limit=None if is_detail else _LIMITS[slot])
    if slot == o.DAY:
        days = [world.lexicon.text(MONDAY + day) for day in range(7)]
        return Slot(name, TEXT, spellings_of(days), is_closed=True, is_listed=False)
    if slot in (o.PEOPLE, o.STAY):
        return Slot(name, NUMBER, spellings_of(_COUNTS), is_closed=True, is_listed=False)
    if is_detail:  # a taxi's ends
        held = [name for venue in o.members(o.VENUES) for name in _cells(world, venue, o.NAME)]
    return Slot(name, TEXT, spellings_of(filter(None, held)))


def _service(world: MultiWozWorld, domain: int, changes: list[str]) -> Service:
    naming = _NAMING.get(domain, (o.NAME,))
    columns = sorted({*o.members(o.COLUMNS[domain]), *naming})
    settable = o.members(o.CONSTRAINTS[domain] | o.DETAILS[domain])
    details = [slot for slot in settable if slot not in columns]
    slots = [*columns, *details]
    book = dict.fromkeys(o.SLOT_NAMES[slot] for slot in details)
    return Service(
        o.DOMAIN_NAMES[domain],
        ServiceConfig(book=book, changes=changes) if book else ServiceConfig(),
        slots=[
            _slot(world, domain, slot, slot in details)
            if slot in (*settable, *naming)
            else Slot(o.SLOT_NAMES[slot])
            for slot in slots
        ],
        columns=[Column(TEXT, _cells(world, domain, slot)) for slot in columns],
        naming=[slots.index(slot) for slot in naming],
        searched=[slots.index(slot) for slot in settable if slot in columns],
        required=[slots.index(slot) for slot in _ROUTE if slot in columns],
        optional=[slots.index(slot) for slot in _TIMES if slot in details],
    )


class MultiWozServices(TabularServices):
    """The `Services` of MultiWOZ's seven domains. Its goals come from the world's own sampler."""

    def __init__(self, world: MultiWozWorld, changes: Iterable[str] = CHANGES) -> None:
        super().__init__([_service(world, domain, list(changes)) for domain in range(o.DOMAINS)])
        self._world, self.origin, self.group_names = world, world.origin, world.group_names
        self._codes = {text: code for code, text in enumerate(self.tables.names.values)}
        self._first_intents = np.searchsorted(self.tables.intents["service"], range(o.DOMAINS))
        self._books_twice = float(load_population().rates[BOOKS_TWICE])

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        return self._world.with_users(realistic_share, layout)

    def offering(self, split: str, has_backend: bool) -> Offering:
        """A caller's back end gets no change, as nothing here can say that it knows one."""
        if has_backend:
            return MultiWozServices(self._world, ()).offering(split, False)
        return super().offering(split, False)

    def goals(self) -> list[Goal]:
        goals, draw = [], random.Random(0)
        for split, count in zip(SPLITS, _GOAL_COUNTS, strict=True):
            dialogues = new_dialogues(DIALOGUE, dialogue_seeds(0, _BATCH), 0.0)
            for _ in range(count // _BATCH):
                self._world.sampled_goals(split)(dialogues, np.arange(_BATCH))
                for goal in dialogues["goal"]:
                    tasks = as_tasks(self._world.lexicon, goal)
                    steps = [step for task in tasks for step in self._steps(task, draw)]
                    goals.append(Goal(steps, split, int(goal["domain_set"])))
        return goals

    def _coded(self, domain: int, values: Mapping[str, str]) -> tuple[tuple[int, int], ...]:
        slots = self.tables.names.slots[domain]
        return tuple((slots.index(slot), self._codes[text]) for slot, text in values.items())

    def _any_values(self, domain: int, slots: list[str], draw: random.Random) -> dict[str, str]:
        known = {slot.name: slot.spellings for slot in self.services[domain].slots}
        return {slot: draw.choice(list(known[slot].values())) for slot in slots}

    def _steps(self, task: Task, draw: random.Random) -> Iterator[Step]:
        domain = o.DOMAIN_NAMES.index(task.topic.service)
        intent, slots = int(self._first_intents[domain]), self.tables.names.slots[domain]
        requests = bits(slots.index(slot) for slot in task.requests)
        wanted, failing = (
            {slot: text for slot, text in values.items() if text != "?"}
            for values in (task.constraints, task.failing)
        )
        if domain == o.TAXI:  # a goal leaves the ends of a ride between two venues open
            ends = self._any_values(domain, [o.SLOT_NAMES[slot] for slot in _ROUTE], draw)
            car = int(draw.choice(self.backend.matches(intent, {})))
            yield Step(intent, self._coded(domain, ends | wanted), True, requests, car)
            return
        if failing and not len(self.backend.matches(intent, failing)):
            yield Step(intent, self._coded(domain, failing), False)
        # In MultiWOZ an empty cell meets any wish, and here none.
        if not len(rows := self.backend.matches(intent, wanted)):
            yield Step(intent, self._coded(domain, wanted), False)
            return
        yield Step(intent, self._coded(domain, wanted), True, requests, int(rows[0]))
        if task.details:
            yield Step(intent + 1, self._coded(domain, task.details))
            if draw.random() < self._books_twice:
                details = self._any_values(domain, list(task.details), draw)
                yield Step(intent + 1, self._coded(domain, details))


@functools.lru_cache(1)  # drawing the goals takes seconds
def _services_of(world: MultiWozWorld) -> MultiWozServices:
    return MultiWozServices(world)


def _as_services(world: MultiWozWorld, layout: Layout) -> World:
    return RealisticWorld(_services_of(world), layout)


def add_schema_layouts(world: MultiWozWorld) -> None:
    """Let a policy that reads any schema meet realistic users on this world's data."""
    world.other_layouts |= dict.fromkeys(FULL_LAYOUTS, _as_services)
