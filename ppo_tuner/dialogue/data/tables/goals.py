"""Generates users' goals from the tables, in three disjoint sets."""

import random
from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.compiled import bits
from ppo_tuner.dialogue.data.tables.coding import Tables
from ppo_tuner.dialogue.data.tables.service import Service
from ppo_tuner.dialogue.data.tables.tabular import BOOKS_TWICE, Goal, Step
from ppo_tuner.dialogue.data.tables.wish_pool import WishPool
from ppo_tuner.dialogue.environment import SPLITS
from ppo_tuner.dialogue.schema import EMPTY, NOTHING

GOAL_COUNT = 14_000
GROUPS = "no_match", "failed_booking", "several_services"  # and then one for each service
_NO_MATCH, _FAILED_BOOKING, _SEVERAL = range(len(GROUPS))
_SPLIT_OF = (*SPLITS, *["train"] * 4)  # the different goals are dealt in this order

# The shares of goals with one, two and three visits to a service.
_VISITS_TO_ONE, _VISITS_TO_SEVERAL = (0.85, 0.15, 0), (0.6, 0.3, 0.1)
# The chances, in a visit:
_FINDS_NOTHING, _TRIES_AGAIN = 0.15, 0.7  # the second also after a booking that fails
_KNOWS_NAME, _CONSTRAINS = 0.25, 0.5  # the second for each optional column
_ADDS_TO_NAME = 0.6  # that one who knows the name has other wishes too
_GOES_BEYOND = 0.25  # that a wish is a range, an exclusion or a choice
_BOOKS, _BOOKING_FAILS = 0.7, 0.12
_TRIES = 8  # for values that match nothing; in a small table, all may match


class _Generator:
    def __init__(self, services: Sequence[Service], tables: Tables, wishes: WishPool) -> None:
        self._services, self._tables, self._wishes = services, tables, wishes
        self._texts = [*tables.names.values, *wishes.texts]
        self._random = random.Random(0)
        self._first = np.searchsorted(tables.intents["service"], range(len(services))).tolist()

    def _chance(self, prob: float) -> bool:
        return self._random.random() < prob

    def _any_value(self, service: int, slot: int) -> int:
        values = self._tables.values[service, slot]
        return int(values[self._random.randrange(len(values))])

    def _met_by(self, service: int, slot: int, cell: int) -> int:
        """Return a wish that the cell meets, or EMPTY. A limit is seldom the cell itself."""
        own, first = self._services[service].slots[slot], len(self._tables.names.values)
        if own.has_several or self._chance(_GOES_BEYOND):
            codes = self._wishes.codes.get((service, slot), ())
            met = [code for code in codes if self._wishes.admits(code - first, cell)]
            if met or own.has_several:
                return self._random.choice(met or [EMPTY])
        if not own.limit or own.night_until or own.follows is not None:
            return cell
        choose = max if own.limit == "at most" else min
        return choose(cell, self._any_value(service, slot), key=self._tables.numbers.__getitem__)

    def _free_row(self, intent: np.void) -> int:
        for _ in range(_TRIES):
            row = self._random.randrange(intent["first_row"], intent["end_row"])
            if not self._is_full(intent, row):
                break
        return row

    def _is_full(self, intent: np.void, row: int) -> bool:
        cell = self._tables.rows.cells[row, intent["places"]]
        return bool(intent["places"] != NOTHING and self._tables.numbers[cell] < 1)

    def _search(self, service: int) -> Step:
        own, intent = self._services[service], self._tables.intents[self._first[service]]
        row = self._free_row(intent)
        cells, name = self._tables.rows.cells[row].tolist(), own.naming[0]
        slots = [
            s
            for s in own.searched
            if s in own.required or (s != name and self._chance(_CONSTRAINS))
        ]
        if self._chance(_KNOWS_NAME):
            more = [s for s in slots if s != name and self._chance(_CONSTRAINS)]
            slots = [name, *(more if self._chance(_ADDS_TO_NAME) else ())]
        wishes = ((s, self._met_by(service, s, cells[s])) for s in slots if cells[s])
        values = tuple((slot, value) for slot, value in wishes if value != EMPTY)
        others = [s for s in range(len(own.columns)) if s != name and s not in slots]
        asked = self._random.sample(others, min(self._random.randrange(3), len(others)))
        return Step(self._first[service], values, True, bits(asked), row)

    def _any_wish(self, service: int, slot: int) -> int:
        codes = self._wishes.codes.get((service, slot))
        goes_beyond = self._services[service].slots[slot].has_several or self._chance(_GOES_BEYOND)
        return (
            self._random.choice(codes) if codes and goes_beyond else self._any_value(service, slot)
        )

    def _vain_search(self, service: int) -> list[Step]:
        own = self._services[service]
        for _ in range(_TRIES):
            slots = [s for s in own.searched if s in own.required or self._chance(0.7)]
            values = tuple((slot, self._any_wish(service, slot)) for slot in slots)
            texts = {own.slots[slot].name: self._texts[value] for slot, value in values}
            if not self._tables.rows.fitting(self._first[service], texts).any():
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


def generate_goals(services: Sequence[Service], tables: Tables, wishes: WishPool) -> list[Goal]:
    """Equal goals share a split."""
    generator, intents = _Generator(services, tables, wishes), tables.intents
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
