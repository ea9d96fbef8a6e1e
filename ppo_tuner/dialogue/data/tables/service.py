"""One service of a folder: its declaration, joined with its table."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.data.dataset import Terms
from ppo_tuner.dialogue.data.tables import columns as c
from ppo_tuner.dialogue.data.tables.config import ANY, DETAIL_TYPES, Capacity, ServiceConfig
from ppo_tuner.dialogue.data.tables.sheets import Sheet, read_sheet, slot_names
from ppo_tuner.dialogue.data.tables.timetable import (
    when_rows_begin,
    with_ends,
    with_full_as_zero,
    with_nights,
)
from ppo_tuner.dialogue.schema import MAX_SLOTS
from ppo_tuner.dialogue.slots import NUMBER, ORDERED, TEXT, TIME, Slot, parts_of, spellings_of
from ppo_tuner.dialogue.values import as_text, find_name, folded, magnitude, name_key
from ppo_tuner.errors import InputError

_log = logging.getLogger(__name__)

_SUMS = re.compile(r"(grand )?totals?:?|sum:?|average:?", re.IGNORECASE)


@dataclass
class Service:
    """A service's slots and rows. Its table's columns come first among the slots.

    Rows that have no name are not searched. A booking is given one, as a ride is given a car.
    """

    name: str
    config: ServiceConfig
    slots: list[Slot] = field(default_factory=list)
    columns: list[c.Column] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # where a line holds no row
    # Slots, by their places:
    naming: list[int] = field(default_factory=list)  # the name, and then any key
    searched: list[int] = field(default_factory=list)
    required: list[int] = field(default_factory=list)
    optional: list[int] = field(default_factory=list)  # details that a booking can do without
    terms: Terms = field(default_factory=Terms)
    other_sheets: Sequence[str] = ()
    trusts_a_yes: bool = False  # as `schema.INTENT` has it

    @property
    def books(self) -> bool:
        return self.config.book is not None

    @property
    def details(self) -> range:
        return range(len(self.columns), len(self.slots))

    @property
    def row_count(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0


def _detail(name: str, choices: list[Any] | str | None, order: str | None) -> Slot:
    if not isinstance(choices, list):
        return Slot(name, DETAIL_TYPES[choices or ANY], order=order)
    texts = [str(as_text(each)) for each in choices]
    if (dates := c.read_dates(name, texts, order)) and dates.texts:
        return Slot(name, dates.kind, spellings_of(dates.texts.values()), True, order=dates.order)
    # YAML reads the time 9.30 as the number 9.3.
    clocks = [f"{each:.2f}" if isinstance(each, float) else str(each) for each in choices]
    if c.are_times(name, clocks):
        return Slot(name, TIME, spellings_of(str(read_time(each)) for each in clocks), True)
    is_numeric = all(type(each) in (int, float) for each in choices)
    return Slot(name, NUMBER if is_numeric else TEXT, spellings_of(texts), True)


def _holds_sums(cells: list[str], name: int) -> bool:
    """A thing may be named Total too, but then its other cells have words."""
    has_words = any(re.search(r"[^\W\d]{4}", cell) for cell in cells if cell != cells[name])
    return bool(_SUMS.fullmatch(cells[name])) and not has_words


def _without_notes(sheet: Sheet, name: int) -> tuple[Sheet, list[str]]:
    """Drop the lines that have no name or nothing else, such as a footnote, and a last of sums."""
    least = 2 if len(sheet.header) > 2 else 1
    rows = enumerate(zip(*sheet.columns, strict=True))
    is_row = [bool(cells[name]) and len(cells) - cells.count("") >= least for _, cells in rows]
    if any(is_row):
        last = len(is_row) - 1 - is_row[::-1].index(True)
        is_row[last] = not _holds_sums([column[last] for column in sheet.columns], name)
    if not any(is_row):
        raise InputError(f"No row of {sheet.path} has its {sheet.header[name]} and another cell.")
    skipped = [sheet.where(row) for row, holds in enumerate(is_row) if not holds]
    columns = [list(compress(cells, is_row)) for cells in sheet.columns]
    return sheet._replace(lines=list(compress(sheet.lines, is_row)), columns=columns), skipped


def _add_table(service: Service, sheet: Sheet) -> None:
    config, names = service.config, slot_names(sheet.header)
    known = {
        name_key(name): place for each in (names, sheet.header) for place, name in enumerate(each)
    }

    def places(*written: str) -> list[int]:
        found = [find_name(each, known, names, f"column in {sheet.path} named") for each in written]
        for place, each in zip(found, written, strict=True):
            names[place] = each
        return list(dict.fromkeys(found))

    limits = dict.fromkeys(places(*config.at_most), "at most")
    limits |= dict.fromkeys(places(*config.at_least), "at least")
    service.required = places(*config.required)
    service.searched = sorted({*places(*config.search), *service.required, *limits})
    service.naming = places(str(config.name), *config.key)
    if limited := [names[place] for place in service.naming if place in limits]:
        raise InputError(f"{limited[0]} tells the rows of {service.name} apart, so it is no limit.")
    several, counted = places(*config.several), places(*(config.capacity or ())[:1])
    sheet, service.skipped = _without_notes(with_full_as_zero(sheet, counted), service.naming[0])
    mark, service.other_sheets = c.decimal_mark(sheet), sheet.others
    for place, name in enumerate(names):
        is_limit = place in limits or place in counted
        column = c.read_column(sheet, place, mark, config.decimal, config.dates, is_limit=is_limit)
        if place in several:
            column = c.Column(TEXT, sheet.columns[place])
        values = []
        if place in service.searched or place in service.naming:
            column = c.in_one_spelling(column)
            values = column.values()
            values = (
                [part for cell in values for part in parts_of(cell)] if place in several else values
            )
            values.sort(key=magnitude if column.kind in ORDERED else str.casefold)
            if not values:
                raise InputError(
                    f"{name} is empty in all of {sheet.path}, so nobody can search by it."
                )
            if column.doubt:
                _log.warning("%s It is read as text.", column.doubt)
        service.columns.append(column)
        slot = Slot(
            name,
            column.kind,
            spellings_of(values),
            limit=limits.get(place),
            has_several=place in several,
            order=column.order or config.dates,
            unit=column.unit if any(column.unit) else (c.currency_in(sheet.header[place]), ""),
            title=sheet.header[place],
        )
        service.slots.append(slot)
    service.slots = with_nights(service.slots, service.columns)
    service.terms = Terms(
        key=tuple(names[place] for place in service.naming[1:]),
        when=when_rows_begin(service.slots, [*service.naming, *service.searched]),
        places=next((names[place] for place in counted), None),
    )


def _find_slot(service: Service, name: str, key: str) -> int:
    names = [slot.name for slot in service.slots]
    known = {name_key(each): at for at, s in enumerate(service.slots) for each in (s.title, s.name)}
    return find_name(name, known, names, f"slot of {service.name}, for {key}, named")


def _add_words(service: Service) -> None:
    for name, words in service.config.describe.items():
        place = _find_slot(service, name, "describe")
        service.slots[place] = replace(service.slots[place], description=words)
    for name, by_value in service.config.synonyms.items():
        slot, synonyms = (
            service.slots[place := _find_slot(service, name, "synonyms")],
            dict[str, str](),
        )
        for value, others in by_value.items():
            # A value that the table lacks this week is no fault of the file.
            synonyms |= dict.fromkeys(map(folded, others), slot.spellings.get(folded(value), value))
        service.slots[place] = replace(slot, synonyms=synonyms)


def shared_names(service: Service) -> list[tuple[str, ...]]:
    """Return the names, each with its key, that several rows have."""
    names = Counter(zip(*(service.columns[place].cells for place in service.naming), strict=True))
    return [name for name, count in names.items() if count > 1]


def _add_capacity(service: Service, capacity: Capacity) -> None:
    column = service.columns[_find_slot(service, capacity.column, "capacity")]
    if column.kind != NUMBER or not all(cell.lstrip("-").isdigit() for cell in column.values()):
        raise InputError(f"{capacity.column} counts places of {service.name}. Give whole numbers.")
    if shared := next(iter(shared_names(service)), None):
        raise InputError(
            f"Several rows of {service.name} are {', '.join(shared)}, so a booking could take the "
            "places of the wrong one. List the columns that tell them apart in key."
        )
    if capacity.detail:
        slot = service.slots[place := _find_slot(service, capacity.detail, "capacity")]
        is_whole = all(value.isdigit() and int(value) for value in slot.spellings)
        if place not in service.details or slot.kind != NUMBER or not is_whole:
            raise InputError(
                f"{capacity.detail} says how many places a booking of {service.name} takes. "
                "Make it a detail in book, with number or a list such as [1, 2, 3]."
            )
        service.terms = service.terms._replace(takes=slot.name)


def load_service(name: str, config: ServiceConfig, folder: Path) -> Service:
    service = Service(name, config)
    if config.table:
        sheet = read_sheet(folder / config.table, config.name, config.sheet)
        _add_table(service, with_ends(sheet))
    shown = next((slot.order for slot in service.slots if slot.order), None)
    taken = {name_key(slot.name) for slot in service.slots}
    for detail, choices in (config.book or {}).items():
        if name_key(detail) in taken:
            raise InputError(
                f"{detail} is both a column and a booking detail of {name}. Rename the detail, or "
                "list the column in key, and a booking gets it from the row."
            )
        service.slots.append(_detail(detail, choices, config.dates or shown))
    if service.books and REFERENCE in (name_key(slot.name) for slot in service.slots):
        raise InputError(f"{name} has a slot {REFERENCE}, as its bookings do. Rename that one.")
    if len(service.slots) > MAX_SLOTS:
        count = len(service.slots)
        raise InputError(f"{name} has {count} columns and details; the most is {MAX_SLOTS}.")
    _add_words(service)
    if config.capacity:
        _add_capacity(service, config.capacity)
    return service
