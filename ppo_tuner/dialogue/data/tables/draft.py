"""Drafts a service's entry in `services.yml` from its table's columns."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ppo_tuner.common.escapes import inert
from ppo_tuner.dialogue.acts import CHANGES
from ppo_tuner.dialogue.data.tables import columns as c
from ppo_tuner.dialogue.data.tables.config import Capacity, ServiceConfig
from ppo_tuner.dialogue.data.tables.sheets import Sheet, read_sheet, slot_names
from ppo_tuner.dialogue.data.tables.timetable import is_an_end, with_ends, with_full_as_zero
from ppo_tuner.dialogue.dates import read_weekday
from ppo_tuner.dialogue.slots import (
    DATE,
    MOMENT,
    NUMBER,
    ORDERED,
    TEXT,
    TIME,
    is_of_the_past,
    parts_of,
)
from ppo_tuner.dialogue.values import folded
from ppo_tuner.errors import InputError

_AT_MOST = re.compile(
    r"price|fee|cost|fare|rent|deposit|distance|duration|wait|arriv|open|pri[xs]|preis"
)
_AT_LEAST = re.compile(
    r"rating|stars|score|seats|capacity|size|rooms|beds|sleeps|depart|leave|clos"
)
_LONG = 30  # characters; a column of such values is prose
_PLACES = re.compile(
    r"(?<![a-z])(places|spaces|spots|slots|capacity|available|(seats|tickets)_left)"
)
_NAMES = re.compile("name|title|class|course|event|session|workshop|activity|lesson|show|tour")
_ADDRESSES = re.compile("address|street|location|note|descr|comment|url|web|link")
_REMARKS = re.compile("note|descr|comment|remark")
_BOOKING = """\
    # To take bookings, remove the # from the next five lines, and list your own details.
    # book:
    #   {day}: date  # or time, number, phone, email, any, or a list of values
    #   people: [1, 2, 3, 4]
    #   surname: any
    # changes: [amend, cancel]
"""
FAQ = """\
# Questions beside the task, which the bot answers at any point:
# faq:
#   opening_hours: {ask: ["When are you open?"], answer: "From 9 to 9, every day."}
"""


def service_name(table: Path) -> str:
    """Name a service after its file, and in the singular if that is plain."""
    stem = re.sub(r"\W+", "_", table.stem.lower()).strip("_") or "service"
    return re.sub(r"(?<=[^aeiou])ies$", "y", re.sub(r"(?<=[^siu])(?<!se)(?<![^v]ie)s$", "", stem))


def _read(sheet: Sheet, place: int, mark: str | None) -> c.Column:
    """Read a column as a limit if its title suggests one, and its cells allow that."""
    title = folded(sheet.header[place])
    if (_AT_MOST.search(title) or _AT_LEAST.search(title)) and not c.is_code(title):
        try:
            return c.read_column(sheet, place, mark, mark or ".", is_limit=True)
        except InputError:
            pass
    return c.in_one_spelling(c.read_column(sheet, place, mark, None, is_limit=False))


def _lists_several(name: str, values: list[str]) -> bool:
    """Cells list values if some of their parts come up in other cells too."""
    parts = Counter(folded(part) for value in values for part in parts_of(value))
    listed = [folded(part) for value in values if (own := parts_of(value))[1:] for part in own]
    is_short = all(len(part.split()) <= 3 and not re.search(r"\d", part) for part in listed)
    recurs = 3 * sum(parts[part] > 1 for part in listed) >= len(listed) > 0
    return is_short and recurs and not _ADDRESSES.search(name)


def _is_idle(name: str, column: c.Column, is_timetable: bool) -> bool:
    """Say whether nobody would search by a column. The bot would ask for it all the same."""
    has_weekdays = all(read_weekday(value) is not None for value in column.values())
    follows = has_weekdays or (column.kind == TIME and is_an_end(name))
    return bool(_REMARKS.search(name)) or (is_timetable and follows)


def _name_column(table: Path, columns: Mapping[str, c.Column], is_timetable: bool) -> str:
    """In a timetable, names come again and again."""

    def fit(name: str) -> tuple[bool, ...]:
        column, count = columns[name], len(columns[name].values())
        is_varied = is_timetable or 2 * count > len(column.cells)
        is_titled = bool(_NAMES.search(name)) or name == service_name(table)
        is_text = column.kind == TEXT and not (c.is_code(name) or column.doubt)
        is_weekday = is_timetable and "day" in name
        return (
            count > 0,
            is_titled and is_varied and is_text,
            is_varied,
            is_text,
            not is_weekday,
            is_titled,
        )

    return max(columns, key=fit)


def _key(name: str, columns: Mapping[str, c.Column], candidates: list[str]) -> list[str]:
    """Return those of the candidates that help to tell rows of one name apart."""

    def count(*names: str) -> int:
        return len(set(zip(*(columns[each].cells for each in names), strict=True)))

    key: list[str] = []
    for other in candidates:
        if "" not in columns[other].cells and count(name, *key, other) > count(name, *key):
            key.append(other)
    return key


def draft_config(table: Path) -> ServiceConfig:
    sheet = with_ends(read_sheet(table))
    mark, names = c.decimal_mark(sheet), slot_names(sheet.header)
    sheet = with_full_as_zero(sheet, (at for at, name in enumerate(names) if _PLACES.search(name)))
    columns = {name: _read(sheet, place, mark) for place, name in enumerate(names)}
    values = {name: column.values() for name, column in columns.items()}
    starts = [name for name in names if not (is_an_end(name) or is_of_the_past(name))]
    days = [n for n in starts if columns[n].kind in (DATE, MOMENT) or columns[n].doubt][:1]
    when = days + [name for name in starts if columns[name].kind == TIME and days][:1]
    name = _name_column(table, columns, bool(days))
    counts = [n for n in names if _PLACES.search(n) and all(map(str.isdigit, values[n])) and days]
    search, at_most, at_least, several = list(when), list[str](), list[str](), list[str]()
    for other in names:
        if other in (name, *when, *counts[:1]) or len(values[other]) < 2 or c.is_code(other):
            continue
        limits = (
            at_most if _AT_MOST.search(other) else at_least if _AT_LEAST.search(other) else None
        )
        is_shared = len(values[other]) <= max(len(sheet.lines) // 2, 2)
        if columns[other].kind in ORDERED and limits is not None:
            limits.append(other)
        elif columns[other].kind == TEXT and _lists_several(other, values[other]):
            several.append(other)
        elif (
            not is_shared
            or _is_idle(other, columns[other], bool(days))
            or max(map(len, values[other])) > _LONG
            or (columns[other].kind == NUMBER and len(values[other]) > 12)
        ):
            continue
        search.append(other)
    when = [each for each in when if each != name]
    plain = [each for each in search if each not in (name, *at_most, *at_least, *several, *when)]
    key = when + [each for each in _key(name, columns, when + plain) if each not in when]
    config = ServiceConfig(
        table.name,
        name,
        sorted(set(search) - {name}, key=names.index),
        [],
        at_most,
        at_least,
        key,
        several=several,
    )
    if not days:
        return config
    party = "people" if "people" not in names else "party"
    book = {party: [1, 2, 3, 4], "surname" if "surname" not in names else "guest": None}
    capacity = Capacity(counts[0], party) if counts else None
    return replace(config, book=dict(book), changes=list(CHANGES), capacity=capacity)


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d][\w.]*", text) and text.lower() not in (
        "null",
        "true",
        "false",
    )
    return text if is_plain else inert(json.dumps(text, ensure_ascii=False))


def draft_entry(service: str, config: ServiceConfig) -> str:
    """Return the lines of a service, with a comment on each for the person who edits them."""

    def line(key: str, value: str | list[str], comment: str) -> str:
        written = (
            _scalar(value) if isinstance(value, str) else f"[{', '.join(map(_scalar, value))}]"
        )
        return f"    {key}: {written}  # {comment}\n"

    lines = [
        f"  {_scalar(service)}:\n    table: {_scalar(str(config.table))}\n",
        line("name", str(config.name), "the column by which a row is offered"),
        line("key", config.key, "what tells rows of one name apart"),
        line("search", config.search, "users can ask about all other columns too"),
        line("required", config.required, "needed before a search"),
        line("at_most", config.at_most, "limits; other searched columns must be equal"),
        line("at_least", config.at_least, "likewise"),
        line("several", config.several, "columns whose cells list several values"),
    ]
    if config.book is None:
        return "".join(lines) + _BOOKING.format(day="visit" if "date" in config.search else "date")
    if config.capacity:
        column, detail = (_scalar(str(name)) for name in config.capacity)
        lines.append(f"    capacity: {{column: {column}, detail: {detail}}}  # places left\n")
    lines.append("    book:  # each takes a list, date, time, number, phone, email or any\n")
    lines += [f"      {detail}: {values or 'any'}\n" for detail, values in config.book.items()]
    return "".join(lines) + line("changes", config.changes, "what users may do to a booking")
