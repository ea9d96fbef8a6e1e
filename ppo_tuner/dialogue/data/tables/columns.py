"""Tells whether a column holds text, numbers, times or dates, and gives each value one spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.data.tables.sheets import Sheet
from ppo_tuner.dialogue.dates import DAY_FIRST, ORDERS, read_date
from ppo_tuner.dialogue.slots import DATE, MOMENT, NUMBER, TEXT, TIME, TRUTH, spellings_of
from ppo_tuner.dialogue.values import as_text, currency_of, folded, read_number, read_truth
from ppo_tuner.errors import InputError

_CODES = re.compile(
    r"phone|\btel|mobile|fax|post ?code|postal|zip|plz|\b(id|code|no|nr|isbn|sku)\b"
)
_TIMES = re.compile(r"time|open|clos|depart|arriv|leave|start|\b(ends?|from|until)\b")
_DATES = re.compile(r"date|datum|fecha|\b(day|when|tag)\b")
_PLAIN_DATE = re.compile(r"[A-Za-z]{3}|\d{4}\D\d+\D\d|\d\D\d+\D\d{4}|/.*/")
_CLOCK = re.compile(r"\d(:\d\d|h\d\d| ?[ap]\.?m)", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?")
# These mark an empty cell among numbers or times. As text they may count.
_NO_VALUE = {"na", "none", "unknown", "tbd", "tba"}


class Column(NamedTuple):
    """One column of a table, with an empty text for an empty cell."""

    kind: str
    cells: list[str]
    order: str | None = None  # of the numbers in its dates
    unit: tuple[str, str] = "", ""  # the currency, before and after a number
    doubt: str = ""  # why it is text, though it looks like dates

    def values(self) -> list[str]:
        """Return its different values, the commonest first."""
        return [value for value, _ in Counter(filter(None, self.cells)).most_common()]


def is_code(title: str) -> bool:
    """Say whether a column's title promises digits that are no quantity, such as a postcode."""
    return bool(_CODES.search(folded(title)))


def are_times(title: str, values: Iterable[str]) -> bool:
    """9.30 and 0930 are times only beside a plainer one, or under a title that says so."""
    values = list(values)
    return bool(_TIMES.search(folded(title)) or any(map(_CLOCK.search, values))) and all(
        map(read_time, values)
    )


def decimal_mark(sheet: Sheet) -> str | None:
    """Return the mark that the table's numbers show, if they show just one."""
    shown = {
        found[1]
        for title, cells in zip(sheet.header, sheet.columns, strict=True)
        if not is_code(title) and not _TIMES.search(folded(title))
        for cell in cells[:1000]
        if (found := re.fullmatch(r"\D{0,4}\d+([.,])\d\d?\D{0,4}", cell))
    }
    return shown.pop() if len(shown) == 1 else None


def _numbers(
    values: list[str], sheet: Sheet, mark: str | None, given: str | None
) -> dict[str, str | None]:
    """Read each value: as "" if it could be either of two numbers, and as None if it is none."""
    plain = {value: "0" if value.lower() == "free" else value for value in values}
    both = {value: (read_number(own, "."), read_number(own, ",")) for value, own in plain.items()}
    own = {"." if a else "," for a, b in both.values() if bool(a) != bool(b)}
    mark = given or (own.pop() if len(own) == 1 else None if own else mark)
    numbers: dict[str, str | None] = {}
    for value, (pointed, comma) in both.items():
        settled = mark or (sheet.point if "," not in value else None)
        is_clear = not (pointed and comma) or pointed == comma
        numbers[value] = (
            pointed or comma if is_clear else {".": pointed, ",": comma}.get(settled or "", "")
        )
    return numbers


def _refuse(sheet: Sheet, place: int, value: str, problem: str) -> InputError:
    where = sheet.where(sheet.columns[place].index(value))
    return InputError(f"{sheet.header[place]} is {value!r} in {where} of {sheet.path}, {problem}.")


class Dates(NamedTuple):
    """Some values as dates. Where the order of their numbers is in doubt, there are none."""

    kind: str
    texts: dict[str, str]
    order: str | None


def read_dates(title: str, values: list[str], order: str | None) -> Dates | None:
    """Read values as dates if all are. `order` is the one that services.yml states."""
    today, is_titled = date.today(), bool(_DATES.search(folded(title)))
    since, readings = today - timedelta(183), {}  # without a year, a date is the nearest
    for value in values:
        own = read_date(value, today, since) if re.search(r"\d", value) else []
        # 3.5 and 1.2.10 are dates only under a title that says so.
        if not (own and (is_titled or _PLAIN_DATE.search(value))):
            return None
        readings[value] = own
    if all(own[0].time and own[0].day.year <= 1970 for own in readings.values()):
        return None  # a spreadsheet's export puts some such date before a time
    kind = MOMENT if any(own[0].time for own in readings.values()) else DATE
    fitting = [
        each
        for each in ([order] if order else ORDERS)
        if all(any(r.order in (None, each) for r in own) for own in readings.values())
    ]
    is_shown = any(r.order for own in readings.values() for r in own)
    if len(fitting) == 2 and (not is_shown or all(re.search(r"\d\.\d+\.", v) for v in values)):
        fitting = [DAY_FIRST]  # nobody puts the month first with points
    if len(fitting) != 1:
        return Dates(kind, {}, None)
    texts = {
        value: next(r.text for r in own if r.order in (None, *fitting))
        for value, own in readings.items()
    }
    return Dates(kind, texts, fitting[0] if is_shown else order)


def _unit(values: list[str]) -> tuple[str, str] | None:
    """Return the currency that amounts show, or None if they show several."""
    marked = {currency_of(value): value for value in values}
    marked.pop("", None)
    if len(marked) != 1:
        return None if marked else ("", "")
    ((currency, value),) = marked.items()
    space = " " if f"{currency} " in value or f" {currency}" in value else ""
    return ("", space + currency) if value.endswith(currency) else (currency + space, "")


def currency_in(title: str) -> str:
    """Return the sign that a title such as `Price (£)` gives its numbers."""
    return next((sign for sign in title if unicodedata.category(sign) == "Sc"), "")


def _number_column(
    sheet: Sheet,
    place: int,
    values: list[str],
    marks: tuple[str | None, str | None],
    is_limit: bool,
) -> Column | None:
    numbers, unit = _numbers(values, sheet, *marks), _unit(values)
    odd = next((value for value, number in numbers.items() if not number), "")
    if not odd and (unit or is_limit):
        cells = [numbers.get(cell) or "" for cell in sheet.columns[place]]
        return Column(NUMBER, cells, unit=unit or ("", ""))
    if is_limit and numbers[odd] is None:
        raise _refuse(
            sheet, place, odd, "but a limit needs a number, a time or a date, or no value"
        )
    if is_limit:
        fix = 'Add decimal: "." or decimal: "," to its service in services.yml'
        raise _refuse(sheet, place, odd, f"which can be read as two numbers. {fix}")
    return None


def _looks_numeric(values: list[str]) -> bool:
    def is_amount(value: str) -> bool:
        return bool(currency_of(value) and (read_number(value, ".") or read_number(value, ",")))

    priced = [value for value in values if value.lower() != "free"]
    return bool(priced) and all(_PLAIN_NUMBER.fullmatch(v) or is_amount(v) for v in priced)


def read_column(
    sheet: Sheet,
    place: int,
    mark: str | None,
    given_mark: str | None = None,
    order: str | None = None,
    *,
    is_limit: bool,
) -> Column:
    """Read a column. A limit's cells must all be numbers, all times or all dates.

    `mark` is the table's `decimal_mark`. services.yml states `given_mark` and `order`.
    """
    title, cells = sheet.header[place], sheet.columns[place]
    values = [value for value in dict.fromkeys(cells) if value and value.lower() not in _NO_VALUE]
    if not (is_limit or (values and not is_code(title))):
        return Column(TEXT, cells)
    if values and (dates := read_dates(title, values, order)):
        if dates.texts:
            return Column(dates.kind, [dates.texts.get(cell, "") for cell in cells], dates.order)
        doubt = (
            "where the day and the month cannot be told apart. Write all its dates as 2027-03-04, "
            f"or add dates: {' or dates: '.join(ORDERS)} to its service in services.yml"
        )
        if is_limit:
            raise _refuse(sheet, place, values[0], doubt)
        return Column(TEXT, cells, doubt=str(_refuse(sheet, place, values[0], doubt)))
    if values and are_times(title, values):
        times = {value: read_time(value) or "" for value in values}
        return Column(TIME, [times.get(cell, "") for cell in cells])
    if is_limit and any(map(_CLOCK.search, values)):
        odd = next(value for value in values if not read_time(value))
        raise _refuse(sheet, place, odd, "which is no time. Write it as 09:30, or leave it empty")
    truths = {value: read_truth(value) for value in values}
    is_worded = title.endswith("?") or not all(map(str.isdigit, values))
    if not is_limit and None not in truths.values() and is_worded:
        return Column(TRUTH, [as_text(truths.get(cell)) or "" for cell in cells])
    if is_limit or _looks_numeric(values):
        numbers = _number_column(sheet, place, values, (mark, given_mark), is_limit)
        return numbers or Column(TEXT, cells)
    undated = (value for value in values if not read_dates(title, [value], order))
    if _DATES.search(folded(title)) and any(read_dates(title, [v], order) for v in values[:3]):
        odd = next(undated, values[0])
        return Column(TEXT, cells, doubt=str(_refuse(sheet, place, odd, "which is no date")))
    return Column(TEXT, cells)


def in_one_spelling(column: Column) -> Column:
    """Give values that differ only in letter case or accents the commonest of their spellings."""
    values = column.values()
    spellings = spellings_of(values)
    if len(spellings) == len(values):
        return column
    return column._replace(cells=[cell and spellings[folded(cell)] for cell in column.cells])
