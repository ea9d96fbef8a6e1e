"""Generates users' goals from the tables, in three disjoint sets."""

import random
from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.compiled import bits
from ppo_tuner.dialogue.data.tables.coding import Tables
from ppo_tuner.dialogue.data.tables.service import Service
from ppo_tuner.dialogue.data.tables.tabular import BOOKS_TWICE, Goal, Step
from ppo_tuner.dialogue.environment import SPLITS

GOAL_COUNT = 14_000
GROUPS = "no_match", "failed_booking", "several_services"  # and then one for each service
_NO_MATCH, _FAILED_BOOKING, _SEVERAL = range(len(GROUPS))
_SPLIT_OF = (*SPLITS, *["train"] * 4)  # the different goals are dealt in this order

# The shares of goals with one, two and three visits to a service.
_VISITS_TO_ONE, _VISITS_TO_SEVERAL = (0.85, 0.15, 0), (0.6, 0.3, 0.1)
# The chances, in a visit:
_FINDS_NOTHING, _TRIES_AGAIN = 0.15, 0.7  # the second also after a booking that fails
_KNOWS_NAME, _CONSTRAINS = 0.1, 0.5  # the second for each optional column
_BOOKS, _BOOKING_FAILS = 0.7, 0.12
_TRIES = 8  # for values that match nothing; in a small table, all may match


class _Generator:
    def __init__(self, services: Sequence[Service], tables: Tables) -> None:
        self._services, self._tables = services, tables
        self._random = random.Random(0)
        self._first = np.searchsorted(tables.intents["service"], range(len(services))).tolist()

    def _chance(self, prob: float) -> bool:
        return self._random.random() < prob

    def _any_value(self, service: int, slot: int) -> int:
        values = self._tables.values[service, slot]
        return int(values[self._random.randrange(len(values))])

    def _met_by(self, service: int, slot: int, cell: int) -> int:
        """Return a value that the cell meets. A limit is seldom the cell itself."""
        limit, numbers = self._services[service].slots[slot].limit, self._tables.numbers
        if not limit:
            return cell
        choose = max if limit == "at most" else min
        return choose(cell, self._any_value(service, slot), key=numbers.__getitem__)

    def _search(self, service: int) -> Step:
        own, intent = self._services[service], self._tables.intents[self._first[service]]
        row = self._random.randrange(intent["first_row"], intent["end_row"])
        cells, name = self._tables.rows.cells[row].tolist(), own.naming[0]
        slots = [
            s
            for s in own.searched
            if s in own.required or (s != name and self._chance(_CONSTRAINS))
        ]
        if self._chance(_KNOWS_NAME):
            slots = [name]
        values = tuple((s, self._met_by(service, s, cells[s])) for s in slots if cells[s])
        others = [s for s in range(len(own.columns)) if s != name and s not in slots]
        asked = self._random.sample(others, min(self._random.randrange(3), len(others)))
        return Step(self._first[service], values, True, bits(asked), row)

    def _vain_search(self, service: int) -> list[Step]:
        own, names = self._services[service], self._tables.names
        for _ in range(_TRIES):
            slots = [s for s in own.searched if s in own.required or self._chance(0.7)]
            values = tuple((slot, self._any_value(service, slot)) for slot in slots)
            texts = {own.slots[slot].name: names.values[value] for slot, value in values}
            if not len(self._tables.rows.matches(self._first[service], texts)):
                return [Step(self._first[service], values, False)]
        return []

    def _bookings(self, service: int) -> list[Step]:
        own = self._services[service]
        intent = self._first[service] + bool(own.columns)
        values = {slot: self._any_value(service, slot) for slot in own.details}
        steps = [Step(intent, tuple(values.items()), not self._chance(_BOOKING_FAILS))]
        if values and self._chance(BOOKS_TWICE if steps[0].succeeds else _TRIES_AGAIN):
            slot = self._random.choice(own.details)
            changed = values | {slot: self._any_value(service, slot)}
            if changed != values:
                steps.append(Step(intent, tuple(changed.items())))
        return steps

    def _visit(self, service: int) -> list[Step]:
        own = self._services[service]
        if not own.columns:
            return self._bookings(service)
        steps = self._vain_search(service) if self._chance(_FINDS_NOTHING) else []
        if steps and not self._chance(_TRIES_AGAIN):
            return steps
        steps.append(self._search(service))
        return steps + (self._bookings(service) if own.books and self._chance(_BOOKS) else [])

    def goal(self) -> list[Step]:
        count = len(self._services)
        visits = self._random.choices(
            (1, 2, 3), _VISITS_TO_SEVERAL if count > 1 else _VISITS_TO_ONE
        )
        order = self._random.sample(range(count), min(visits[0], count)) * 2
        return [step for service in order[: visits[0]] for step in self._visit(service)]


def generate_goals(services: Sequence[Service], tables: Tables) -> list[Goal]:
    """Equal goals share a split."""
    generator, intents = _Generator(services, tables), tables.intents
    service_of = intents["service"].tolist()
    seen: dict[object, int] = {}

    def goal(steps: list[Step]) -> Goal:
        own = {len(GROUPS) + service_of[step.intent] for step in steps}
        failed = {intents[step.intent]["transactional"] for step in steps if not step.succeeds}
        kinds = {_FAILED_BOOKING if is_booking else _NO_MATCH for is_booking in failed}
        place = seen.setdefault(tuple(step[:4] for step in steps), len(seen))
        groups = bits(own | kinds) | (len(own) > 1) << _SEVERAL
        return Goal(steps, _SPLIT_OF[place % len(_SPLIT_OF)], groups)

    return [goal(generator.goal()) for _ in range(GOAL_COUNT)]
