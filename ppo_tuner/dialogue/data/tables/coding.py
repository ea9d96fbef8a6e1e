"""Turns services with tables into SGD's: a schema of their intents, and coded tables."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import AMEND, BOOK, CANCEL, DONT_CARE, SEARCH
from ppo_tuner.dialogue.compiled import bits
from ppo_tuner.dialogue.data.intents import Coder
from ppo_tuner.dialogue.data.rows import Rows
from ppo_tuner.dialogue.data.tables.service import Service
from ppo_tuner.dialogue.schema import MAX_SLOTS, NAME, Names
from ppo_tuner.dialogue.slots import DATE, EMAIL, NUMBER, PHONE, TEXT, TIME, Slot
from ppo_tuner.dialogue.values import magnitude

_INVENTED = 26  # values that simulated users give to a detail that lists none
_INVENTORS: dict[str, Callable[[int], str]] = {
    TEXT: lambda nth: f"{chr(ord('A') + nth)}.",
    NUMBER: lambda nth: str(nth + 1),
    TIME: lambda nth: f"{8 + nth // 2:02}:{nth % 2 * 30:02}",
    DATE: lambda nth: f"2030-01-{nth + 1:02}",
    PHONE: lambda nth: f"01632 9600{nth:02}",
    EMAIL: lambda nth: f"{chr(ord('a') + nth)}@example.org",
}


class Tables(NamedTuple):
    """Services and their tables, as integers."""

    rows: Rows
    names: Names
    intents: np.ndarray
    numbers: np.ndarray  # [value]: the size of each that a limit compares
    values: dict[tuple[int, int], np.ndarray]  # that users say, by service and slot


def _schema_entry(service: Service) -> dict[str, Any]:
    def names(*places: int) -> list[str]:
        return [service.slots[place].name for place in places]

    optional = {*service.searched, *service.naming} - set(service.required)
    columns, needed = range(len(service.columns)), set(service.details) - set(service.optional)
    search = {
        "name": SEARCH,
        "is_transactional": False,
        "required_slots": names(*service.required),
        "optional_slots": dict.fromkeys(names(*optional), DONT_CARE),
        "result_slots": names(*columns),
    }
    book = {
        "name": BOOK,
        "is_transactional": True,
        "required_slots": names(*service.naming, *needed),
        "optional_slots": dict.fromkeys(names(*service.optional), DONT_CARE),
        "result_slots": [] if service.naming else names(*columns),
    }
    intents = [search] if service.naming else []
    if service.books:
        intents += [book | {"name": name} for name in (BOOK, *service.config.changes)]
    return {
        "service_name": service.name,
        "slots": [{"name": s.name, "is_categorical": bool(s.choices)} for s in service.slots],
        "intents": intents,
    }


def _said(slot: Slot, is_detail: bool) -> Iterator[str]:
    yield from slot.spellings.values()
    if is_detail and not slot.spellings:
        yield from map(_INVENTORS[slot.kind], range(_INVENTED))


def _declare_search(service: Service, intents: np.ndarray) -> None:
    """Set what services.yml says and SGD's schemas cannot. `intents` are the service's own."""
    search = intents[0]
    search["name"] = search["lookup"] = search["traits"][NAME] = 1 << service.naming[0]
    for limit in "at most", "at least":
        places = (place for place, slot in enumerate(service.slots) if slot.limit == limit)
        search[limit.replace(" ", "_")] = bits(places)
    if service.books:
        book = intents[1]
        book["search"], book["bound"] = search["search"], bits(service.naming)
        book["accepts"] |= search["parameters"]


def _declare_changes(service: Service, schema: Coder, intents: np.ndarray) -> None:
    """An amendment takes its row from the booking, and a cancellation all its values."""
    for name in service.config.changes:
        code, booking = (schema.intent_codes[service.name, each] for each in (name, BOOK))
        change = intents[code]
        change["changed"] = booking
        change["bound"] = change["parameters"] if name == CANCEL else bits(service.naming)
        field = "amendment" if name == AMEND else "cancellation"
        intents[field][intents["service"] == change["service"]] = code


def make_tables(services: Sequence[Service]) -> Tables:
    schema = Coder([_schema_entry(service) for service in services])
    rows = np.zeros((sum(service.row_count for service in services), MAX_SLOTS), np.int32)
    values, sizes, first = {}, dict[int, float](), 0
    for nth, service in enumerate(services):
        end = first + service.row_count
        for place, column in enumerate(service.columns):
            rows[first:end, place] = [schema.code(cell) for cell in column.cells]
        if service.columns:
            code = schema.intent_codes[service.name, SEARCH if service.naming else BOOK]
            owner = schema.intents[code]
            owner["first_row"], owner["end_row"], first = first, end, end
        for place, slot in enumerate(service.slots):
            said = {schema.code(text): text for text in _said(slot, place in service.details)}
            values[nth, place] = np.array([*said], np.int32)
            if slot.name == service.terms.places:
                said = {schema.code(text): text for text in service.columns[place].values()}
            if slot.limit or slot.name in (service.terms.places, service.terms.takes):
                sizes |= {code: magnitude(text) for code, text in said.items()}
    numbers = np.full(len(schema.values), np.nan)
    numbers[list(sizes)] = list(sizes.values())

    intents = schema.intents
    for nth, service in enumerate(services):
        first, end = np.searchsorted(intents["service"], [nth, nth + 1])
        intents["trusts_a_yes"][first:end] = service.trusts_a_yes
        for place, slot in enumerate(service.slots):
            for field in "places", "takes":
                if slot.name == getattr(service.terms, field):
                    intents[field][first:end] = place
        if service.naming:
            _declare_search(service, intents[first:end])
        _declare_changes(service, schema, intents)
    names = schema.names({})
    slots = [service.slots for service in services]
    return Tables(Rows(rows, intents, names, slots), names, intents, numbers, values)
