"""One service of a folder: its declaration, joined with its table."""

import re
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.data.tables import columns as c
from ppo_tuner.dialogue.data.tables.config import ServiceConfig
from ppo_tuner.dialogue.data.tables.sheets import Sheet, read_sheet
from ppo_tuner.dialogue.schema import MAX_SLOTS, NUMBER, TEXT, TIME, Slot, spellings_of
from ppo_tuner.dialogue.values import as_text, find_name, magnitude, name_key
from ppo_tuner.errors import InputError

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


def slot_name(title: str) -> str:
    """Return the name by which users know a column that services.yml does not mention."""
    return re.sub(r"[\s_-]+", "_", title.lower())


def _detail(name: str, choices: list[Any] | None) -> Slot:
    if choices is None:
        return Slot(name)
    texts = [str(as_text(each)) for each in choices]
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
    config, names = service.config, [slot_name(title) for title in sheet.header]
    known = {name_key(title): place for place, title in enumerate(sheet.header)}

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
    sheet, service.skipped = _without_notes(sheet, service.naming[0])
    mark = c.decimal_mark(sheet)
    for place, name in enumerate(names):
        column = c.read_column(sheet, place, mark, config.decimal, is_limit=place in limits)
        values = []
        if place in service.searched or place in service.naming:
            column = c.in_one_spelling(column)
            values = sorted(column.values(), key=str.casefold if column.kind == TEXT else magnitude)
            if not values:
                raise InputError(
                    f"{name} is empty in all of {sheet.path}, so nobody can search by it."
                )
        service.columns.append(column)
        service.slots.append(Slot(name, column.kind, spellings_of(values), limit=limits.get(place)))


def load_service(name: str, config: ServiceConfig, folder: Path) -> Service:
    service = Service(name, config)
    if config.table:
        _add_table(service, read_sheet(folder / config.table, config.name))
    taken = {name_key(slot.name) for slot in service.slots}
    for detail, choices in (config.book or {}).items():
        if name_key(detail) in taken:
            raise InputError(
                f"{detail} is both a column and a booking detail of {name}. Rename the detail, or "
                "list the column in key, and a booking gets it from the row."
            )
        service.slots.append(_detail(detail, choices))
    if service.books and REFERENCE in (name_key(slot.name) for slot in service.slots):
        raise InputError(f"{name} has a slot {REFERENCE}, as its bookings do. Rename that one.")
    if len(service.slots) > MAX_SLOTS:
        count = len(service.slots)
        raise InputError(f"{name} has {count} columns and details; the most is {MAX_SLOTS}.")
    return service
