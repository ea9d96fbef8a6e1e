"""Tells whether a column holds text, numbers or times, and gives each value one spelling."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.data.tables.sheets import Sheet
from ppo_tuner.dialogue.schema import NUMBER, TEXT, TIME, spellings_of
from ppo_tuner.dialogue.values import folded, read_number
from ppo_tuner.errors import InputError

_CODES = re.compile(
    r"phone|\btel|mobile|fax|post ?code|postal|zip|plz|\b(id|code|no|nr|isbn|sku)\b"
)
_TIMES = re.compile(r"time|open|clos|depart|arriv|leave|start|\b(ends?|from|until)\b")
_CLOCK = re.compile(r"\d(:\d\d|h\d\d| ?[ap]\.?m)", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?")
# These mark an empty cell among numbers or times. As text they may count.
_NO_VALUE = {"na", "none", "unknown", "tbd", "tba"}


class Column(NamedTuple):
    """One column of a table, with an empty text for an empty cell."""

    kind: str
    cells: list[str]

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
    both = {value: (read_number(value, "."), read_number(value, ",")) for value in values}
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


def read_column(
    sheet: Sheet, place: int, mark: str | None, given_mark: str | None, *, is_limit: bool
) -> Column:
    """Read a column. A limit's cells must all be numbers, or all be times.

    `mark` is the table's `decimal_mark`, and `given_mark` the one that services.yml states.
    """
    title, cells = sheet.header[place], sheet.columns[place]
    values = [value for value in dict.fromkeys(cells) if value and value.lower() not in _NO_VALUE]
    if values and (is_limit or not is_code(title)) and are_times(title, values):
        times = {value: read_time(value) or "" for value in values}
        return Column(TIME, [times.get(cell, "") for cell in cells])
    if is_limit and any(map(_CLOCK.search, values)):
        odd = next(value for value in values if not read_time(value))
        raise _refuse(sheet, place, odd, "which is no time. Write it as 09:30, or leave it empty")
    if is_limit or (values and not is_code(title) and all(map(_PLAIN_NUMBER.fullmatch, values))):
        numbers = _numbers(values, sheet, mark, given_mark)
        odd = next((value for value, number in numbers.items() if not number), "")
        if not odd:
            return Column(NUMBER, [numbers.get(cell) or "" for cell in cells])
        if is_limit and numbers[odd] is None:
            raise _refuse(
                sheet, place, odd, "but a limit needs a number or a time, or an empty cell"
            )
        if is_limit:
            fix = 'Add decimal: "." or decimal: "," to its service in services.yml'
            raise _refuse(sheet, place, odd, f"which can be read as two numbers. {fix}")
    return Column(TEXT, cells)


def in_one_spelling(column: Column) -> Column:
    """Give values that differ only in letter case or accents the commonest of their spellings."""
    values = column.values()
    spellings = spellings_of(values)
    if len(spellings) == len(values):
        return column
    return column._replace(cells=[cell and spellings[folded(cell)] for cell in column.cells])
