"""Drafts a service's entry in `services.yml` from its table's columns."""

import json
import re
from pathlib import Path

from ppo_tuner.common.escapes import inert
from ppo_tuner.dialogue.data.tables import columns as c
from ppo_tuner.dialogue.data.tables.config import ServiceConfig
from ppo_tuner.dialogue.data.tables.service import slot_name
from ppo_tuner.dialogue.data.tables.sheets import Sheet, read_sheet
from ppo_tuner.dialogue.schema import NUMBER, TEXT
from ppo_tuner.dialogue.values import folded
from ppo_tuner.errors import InputError

_AT_MOST = re.compile(
    r"price|fee|cost|fare|rent|deposit|distance|duration|wait|arriv|open|pri[xs]|preis"
)
_AT_LEAST = re.compile(
    r"rating|stars|score|seats|capacity|size|rooms|beds|sleeps|depart|leave|clos"
)
_LONG = 30  # characters; a column of such values is prose
_BOOKING = """\
    # To take bookings, remove the # from the next five lines, and list your own details.
    # book:
    #   day: [monday, tuesday, wednesday, thursday, friday]
    #   people: [1, 2, 3, 4]
    #   surname: any
    # changes: [amend, cancel]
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


def draft_config(table: Path) -> ServiceConfig:
    sheet = read_sheet(table)
    mark, names = c.decimal_mark(sheet), [slot_name(title) for title in sheet.header]
    columns = {name: _read(sheet, place, mark) for place, name in enumerate(names)}
    values = {name: column.values() for name, column in columns.items()}

    def naming_fit(name: str) -> tuple[bool, ...]:
        is_varied = 2 * len(values[name]) > len(sheet.lines)
        is_titled = bool(re.search("name|title", name)) or name == service_name(table)
        is_text = columns[name].kind == TEXT and not c.is_code(name)
        return bool(values[name]), is_titled and is_varied, is_varied, is_text, is_titled

    name = max(names, key=naming_fit)
    search, at_most, at_least = list[str](), list[str](), list[str]()
    for other in names:
        if other == name or len(values[other]) < 2 or c.is_code(other):
            continue
        limits = (
            at_most if _AT_MOST.search(other) else at_least if _AT_LEAST.search(other) else None
        )
        is_shared = len(values[other]) <= max(len(sheet.lines) // 2, 2)
        if columns[other].kind != TEXT and limits is not None:
            limits.append(other)
        elif (
            not is_shared
            or max(map(len, values[other])) > _LONG
            or (columns[other].kind == NUMBER and len(values[other]) > 12)
        ):
            continue
        search.append(other)
    return ServiceConfig(table.name, name, search, at_most=at_most, at_least=at_least)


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

    return (
        f"  {_scalar(service)}:\n    table: {_scalar(str(config.table))}\n"
        + line("name", str(config.name), "the column by which a row is offered")
        + line("search", config.search, "users can ask about all other columns too")
        + line("required", config.required, "needed before a search")
        + line("at_most", config.at_most, "numbers or times; other searched columns must be equal")
        + line("at_least", config.at_least, "likewise")
        + _BOOKING
    )
