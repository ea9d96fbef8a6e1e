"""Reads a date, perhaps with a time, as people and their programs write it."""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.parser import parserinfo

from ppo_tuner.dialogue.clock import read_time

DAY_FIRST, MONTH_FIRST = ORDERS = "day first", "month first"

_NAMES = parserinfo()
_TIME = re.compile(
    r"(?<![\d:])(?:\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]\.?m\b\.?)?(?: ?(?:z|[+-]\d\d:?\d\d)$)?"
    r"|(?<![./-])\d\d?(?:\.\d\d)? ?[ap]\.?m\b\.?|\d\d?h\d\d|(?<= )\d\d?\.\d\d$)"
)
_FILLERS = {"t", "at", "on", "the", "of", "st", "nd", "rd", "th", "this"}
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "day after tomorrow": 2}
_LONGEST = 60  # characters


class Reading(NamedTuple):
    """One thing that a text may mean."""

    day: date
    time: str | None
    order: str | None  # in which its numbers must stand for that, if they could stand in another
    has_year: bool

    @property
    def text(self) -> str:
        return f"{self.day} {self.time}" if self.time else str(self.day)


def read_weekday(word: str) -> int | None:
    """Return 0 for Monday, and so on."""
    weekday: int | None = _NAMES.weekday(word)
    return weekday


def _orders(numbers: list[str], month: int | None) -> list[tuple[str | None, int, int, str | None]]:
    """Return a year, a month, a day and an order for each way of taking the numbers."""
    if len(numbers[0]) == 4:
        year, *rest = numbers
        given = [month, *map(int, rest)] if month else [*map(int, rest)]
        return [(year, given[0], given[1], None)] if len(given) == 2 else []
    own = 1 if month else 2
    if len(numbers) not in (own, own + 1) or any(len(n) not in (2, 4) for n in numbers[own:]):
        return []
    last = numbers[own] if numbers[own:] else None
    if month:
        return [(last, month, int(numbers[0]), None)]
    first, second = map(int, numbers[:2])
    if first == second:
        return [(last, first, first, None)]
    return [(last, second, first, DAY_FIRST), (last, first, second, MONTH_FIRST)]


def _in_its_year(
    year: str | None, month: int, day: int, weekday: int | None, since: date
) -> date | None:
    """Without a year, a date is the next of its name. A weekday must agree with it."""
    years = [int(year)] if year else range(since.year, since.year + 5)
    if year and len(year) == 2:
        years = [since.year + 10 - (since.year + 10 - int(year)) % 100]
    for each in years:
        with suppress(ValueError, OverflowError):
            if (found := date(each, month, day)) >= since or year:
                return found if weekday in (None, found.weekday()) else None
    return None


def read_date(text: str, today: date, since: date | None = None) -> list[Reading]:
    """Return what a text may mean: nothing if it is no date, and two things for such as 03/04.

    A date without a year is the first from `since` on, which is `today` by default.
    """
    text, time = text.lower(), None
    if len(text) > _LONGEST:
        return []
    if clock := _TIME.search(text):
        if not (time := read_time(clock[0])):
            return []
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
    if re.search(r"[^\w ,./-]", text):
        return []
    numbers = re.findall(r"[0-9]+", text)
    words = [word for word in re.findall(r"[^\W0-9]+", text) if word not in _FILLERS]
    if not numbers:
        ahead = _DAYS_AHEAD.get(name := " ".join(words))
        if (weekday := read_weekday(name.removeprefix("next "))) is not None:
            ahead = (weekday - today.weekday()) % 7 or (7 if name.startswith("next ") else 0)
        return [] if ahead is None else [Reading(today + timedelta(ahead), time, None, True)]
    months = [month for word in words if (month := _NAMES.month(word))]
    weekdays = [day for word in words if (day := read_weekday(word)) is not None]
    if len(months) > 1 or len(weekdays) > 1 or len(months) + len(weekdays) < len(words):
        return []
    return [
        Reading(found, time, order, year is not None)
        for year, month, day, order in _orders(numbers, next(iter(months), None))
        if (found := _in_its_year(year, month, day, next(iter(weekdays), None), since or today))
    ]
