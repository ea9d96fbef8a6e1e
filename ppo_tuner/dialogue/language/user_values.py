"""Numbers, times and dates as people say them."""

import re
from datetime import date
from random import Random

NUMBER, TIME, DATE, TEXT = "number", "time", "date", "text"

_WORDS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"
_CURRENCIES = {"£": "pounds", "$": "dollars", "€": "euros"}
_FORMS = {
    NUMBER: re.compile(r"\d+(\.\d+)?"),
    TIME: re.compile(r"\d\d:\d\d"),
    DATE: re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d)?|(mon|tues|wednes|thurs|fri|satur|sun)day"),
}
_IN_WORDS = 0.4  # the share of the numbers below 100
_YEAR_IMPLIED = 300  # days ahead


def type_of(value: str) -> str:
    """SGD's slots have no types, so the value has to tell."""
    return next((kind for kind, form in _FORMS.items() if form.fullmatch(value.lower())), TEXT)


def in_words(number: int) -> str:
    """Spell a number below 100."""
    if number < len(_WORDS):
        return _WORDS[number]
    tens, ones = divmod(number, 10)
    return _TENS[tens - 2] + (f"-{_WORDS[ones]}" if ones else "")


def say_number(value: str, unit: tuple[str, str], draw: Random) -> str:
    is_spelt = value.isdigit() and int(value) < 100 and draw.random() < _IN_WORDS
    if currency := _CURRENCIES.get("".join(unit).strip()):
        if is_spelt or draw.random() < _IN_WORDS:
            return f"{in_words(int(value)) if is_spelt else value} {currency}"
    elif is_spelt and not any(unit):
        return in_words(int(value))
    return value.join(unit)


def _on_the_dial(hour: int) -> tuple[int, str]:
    part = "morning" if hour < 12 else "afternoon" if hour < 18 else "evening"
    return hour % 12 or 12, f"in the {part}"


def say_time(value: str, draw: Random) -> str:
    hour, minute = map(int, value.split(":"))
    if not 1 <= hour <= 22:  # around midnight, only the 24-hour clock is plain
        return value
    (dial, part), half = _on_the_dial(hour), "am" if hour < 12 else "pm"
    forms = [value, value, f"{dial}:{minute:02} {half}", f"{dial}:{minute:02}{half}"]
    if minute == 0:
        forms += [f"{dial}{half}", f"{dial} {half}", f"{in_words(dial)} {part}"]
        forms.append("noon" if hour == 12 else f"{dial} o'clock {part}")
    elif minute in (15, 30):
        forms.append(f"{'half' if minute == 30 else 'quarter'} past {in_words(dial)} {part}")
    elif minute == 45 and hour != 11:
        forms.append("quarter to {} {}".format(*_on_the_dial(hour + 1)))
    else:
        forms.append(f"{dial}:{minute:02} {part}")
    return draw.choice(forms)


def _ordinal(day: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if day in (11, 12, 13) else day % 10, "th")
    return f"{day}{ending}"


def say_date(value: str, today: date, draw: Random) -> str:
    """`value` is a weekday's name, or a date that may have a time."""
    if not value[0].isdigit():
        return value.capitalize()
    day, time = date.fromisoformat(value[:10]), value[11:]
    ahead, nth = (day - today).days, _ordinal(day.day)
    forms = [f"{day:%B} {nth}", f"{day.day} {day:%B}", f"the {nth} of {day:%B}"]
    forms.append(f"{day:%b} {day.day}")
    if not 0 <= ahead < _YEAR_IMPLIED:
        forms = [f"{form} {day.year}" for form in forms]
    elif ahead < 3:
        forms += [("today", "tomorrow", "the day after tomorrow")[ahead]] * 4
    elif ahead < 7:
        forms += [f"{day:%A}", f"{day:%A}", f"{day:%A} the {nth}"]
    elif (day.year, day.month) == (today.year, today.month):
        forms += [f"the {nth}", f"{day:%A} the {nth}"]
    return draw.choice(forms) + (f" at {say_time(time, draw)}" if time else "")
