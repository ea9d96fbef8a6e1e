"""Finds the dates, times and numbers of a sentence."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from ppo_tuner.dialogue.dates import read_weekday
from ppo_tuner.dialogue.language.understanding.sentence import Sentence, phrase
from ppo_tuner.dialogue.slots import DATE, NUMBER, TIME
from ppo_tuner.dialogue.wishes import AT_LEAST, AT_MOST, EQUAL, Condition

WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
BARE = "bare"  # the form of a number that may be an hour

_WEEKDAY = rf"(?:(?:{'|'.join(WEEKDAYS)})s?|mon|tues?|weds?|thur?s?|fri|sat|sun)"
_MONTH = rf"(?:{'|'.join(MONTHS)}|{'|'.join(name[:3] for name in MONTHS)}|sept)"
_NO_HOUR = r"(?! (?:am|pm|oclock)\b)"
_DAY, _YEAR = r"(?:the )?(?P<day>\d\d?)(?:th)?", r"(?: (?:, )?(?P<year>(?:19|20)\d\d))?"
_LEAD = rf"(?:(?P<weekday>{_WEEKDAY}) (?:, )?)?"
_LATER_DAY = rf"(?:to|or|and|-|until|till) (?:the )?\d\d?(?:th)? (?:of )?(?P<month>{_MONTH})"
_WRITTEN = (
    phrase(rf"{_LEAD}{_DAY}(?= {_LATER_DAY}{_YEAR}(?!\S))"),  # "the 5th to the 9th of April"
    phrase(rf"{_LEAD}(?P<month>{_MONTH}) (?:\. )?(?:the )?(?P<day>\d\d?)th{_YEAR}"),
    phrase(rf"{_LEAD}{_DAY} (?:of )?(?P<month>{_MONTH})(?! i\b){_YEAR}"),
    phrase(rf"{_LEAD}(?P<month>{_MONTH}) {_DAY}{_NO_HOUR}{_YEAR}"),
)
_IN_DIGITS = phrase(rf"(?:{_WEEKDAY} )?(\d+[/.-]\d+[/.-]\d+|\d\d?/\d\d?)")
_OF_A_MONTH = phrase(rf"{_LEAD}(?:the )?(?P<day>\d\d?)th(?: (?:of )?(?P<which>this|next) month)?")
_RANKED = re.compile(r"(?:1|option|choice|class|time|floor|available|thing) ")
_AHEAD = phrase(
    rf"(?:in (?P<n>\d\d?|a) (?P<unit>day|week)s?(?: time)?|(?P<m>\d\d?|a) (?P<step>day|week)s? "
    rf"(?:from |on )?(?P<since>now|today|tomorrow|{_WEEKDAY}))"
)
_NEAR = phrase(
    r"(?:the )?(day after tomorrow)|(?:later )?(today|tonight)|(tomorrow|yesterday)"
    r"|this(?= (?:morning|afternoon|evening))"
)
_BY_WEEKDAY = phrase(
    rf"(?:(?P<first>this|next) week (?:, )?(?:on )?|(?P<which>this|next|last|this coming|coming) )?"
    rf"(?P<weekday>{_WEEKDAY})(?: (?:, |of )?(?P<last>this|next) week|(?P<skips> after next))?"
)
_WHOLE_MONTH = phrase(rf"(?:(?<=in )|(?<=during ))({_MONTH})|(this|next) month")
_WEEK = phrase(r"(this|next) week|(?:(this|next|the) )?weekend")

_PERIOD = r"morning|afternoon|evening|night|tonight"
_CLOCK = phrase(
    rf"(?:(?P<lead>{_PERIOD}) (?:, )?)?"
    r"(?:(?:a )?(?P<part>half|quarter|(?:5|10|20|25)(?= past)|(?<=at )(?:5|10|20|25)(?= to)"
    r"|\d\d? minutes) (?P<way>past|to) "
    r"|(?P<half>half) )?"
    r"(?:(?P<hour>\d\d?)(?:(?P<mark>[:. ]| h | oh )(?P<minute>[0-5]\d|(?<=oh )\d))?"
    r"|(?P<noon>noon|midday|midnight))"
    rf"(?P<oclock> oclock)?(?: (?P<tail>am|pm|noon|(?:in the|at) (?:{_PERIOD})))?"
)
_SHARED_HALF = re.compile(r"(?:and|to|or|till|until|-) [\d:.]+ (am|pm) ")
_OF_A_PRONOUN = re.compile(r" (?:there|another|any|that|this|got|have|want|like|prefer)$")
_UNTIL = re.compile(r" (?:before|by|until|till|to|and|than)$")
_COUNTED = re.compile(r"(?:(?:hour|hr|min|minute|night|day|adult|kid)s?|people|children|of us) ")
_NAMES_AN_HOUR = re.compile(r" (?:at|after|before|by|from|around|about|until|between)$")
_PART_OF_DAY = phrase(rf"({_PERIOD}|lunchtime)s?")
_PARTS_OF_DAY = {
    "morning": (Condition(AT_MOST, "12:00"),),
    "lunchtime": (Condition(AT_LEAST, "12:00"), Condition(AT_MOST, "14:00")),
    "afternoon": (Condition(AT_LEAST, "12:00"), Condition(AT_MOST, "17:00")),
}
_EVENING = (Condition(AT_LEAST, "17:00"),)

_NUMBER = phrase(
    r"(?:([£$€]) )?(\d{1,9}(?:\.\d{1,4})?)"
    r"(?:( and a half)| (?:pound|dollar|euro)s? (\d\d)(?= [.,!?]| or| max|$))?"
)
_MINUS = re.compile(r"minus $|(?:^|[a-z:] )[-\u2212]$", re.IGNORECASE)
_CURRENCY = re.compile(r"(?:[£$€]|(?:pound|dollar|euro|buck)s?|quid) ")
_COMPANION = r"(?:my|a) (?:wife|husband|partner|friend|girlfriend|boyfriend|son|daughter|mum|dad)"
_IMPLIED = {
    "2": phrase(
        rf"(?:me|myself) and {_COMPANION}|{_COMPANION} and (?:i|me|myself)|both of us"
        r"|(?:a )?(?:couple|pair)"
    ),
    "1": phrase(r"(?:just|only) (?:for )?(?:me|myself)|myself|alone|on my own|(?:a )?single"),
    "7": phrase(r"a week"),
    "0": phrase(r"direct|non ?stop"),
}


class Quantity(NamedTuple):
    """A date, a time or a number. Its value is text that a slot of its kind can read."""

    start: int
    end: int
    kind: str
    form: str  # how it was said
    value: str
    other: str | None = None  # the time after noon, if it may be that too
    stretch: tuple[Condition, ...] = ()  # what a wish for "the evening" or "next week" comes to


def _weekday(word: str) -> int:
    return read_weekday(word[:3]) or 0


def _of_a_month(found: re.Match[str], today: date) -> str:
    day, which = int(found["day"]), found["which"]
    ahead = which == "next" or (which is None and day < today.day)
    year, month = divmod(today.year * 12 + today.month - 1 + ahead, 12)
    if which is None and day > calendar.monthrange(year, month + 1)[1]:
        year, month = divmod(year * 12 + month + 1, 12)
    return f"{(found['weekday'] or '')[:3]} {day} {MONTHS[month]} {year}".strip()


def _ahead(found: re.Match[str], today: date) -> date:
    count, since = found["n"] or found["m"], found["since"] or "now"
    days = (1 if count == "a" else int(count)) * (7 if "week" in found.groups() else 1)
    if since not in ("now", "today"):
        days += 1 if since == "tomorrow" else (_weekday(since) - today.weekday()) % 7
    return today + timedelta(days)


def _by_weekday(found: re.Match[str], today: date) -> str:
    weekday = _weekday(found["weekday"])
    if "next" in (found["first"], found["last"]):
        return str(today + timedelta(7 - today.weekday() + weekday))
    if found["skips"] or found["which"] == "last":
        ahead = (weekday - today.weekday()) % 7
        return str(today + timedelta((ahead or 7) + 7 if found["skips"] else ahead - 7))
    if found["which"] == "next" and weekday == (today.weekday() + 1) % 7:  # that is "tomorrow"
        return str(today + timedelta(8))
    return f"next {WEEKDAYS[weekday]}" if found["which"] == "next" else WEEKDAYS[weekday]


def _week(found: re.Match[str], today: date) -> tuple[Condition, ...]:
    monday = today + timedelta(7 * ("next" in found.groups()) - today.weekday())
    days = [str(max(monday + timedelta(ahead), today)) for ahead in range(7)]
    if found[1]:
        return Condition(AT_LEAST, days[0]), Condition(AT_MOST, days[-1])
    return tuple(Condition(EQUAL, day) for day in dict.fromkeys(days[-2:]))


def _month(found: re.Match[str], today: date) -> tuple[Condition, ...]:
    named = [nth for nth, name in enumerate(MONTHS, 1) if name.startswith(found[1] or " ")]
    ahead = (named[0] - today.month) % 12 if named else found[2] == "next"
    year, month = divmod(today.year * 12 + today.month - 1 + ahead, 12)
    first, last = (
        date(year, month + 1, day) for day in (1, calendar.monthrange(year, month + 1)[1])
    )
    return Condition(AT_LEAST, str(max(first, today))), Condition(AT_MOST, str(last))


def _dates(sentence: Sentence, today: date) -> Iterator[Quantity]:
    """One that cannot be, such as 31 February, is found too, so that the bot can refuse it."""
    for pattern in _WRITTEN:
        for start, end, found in sentence.find(pattern):
            month = next(name for name in MONTHS if name.startswith(found["month"]))
            parts = (found["weekday"] or "")[:3], found["day"], month.title(), found["year"]
            yield Quantity(start, end, DATE, "written", " ".join(filter(None, parts)))
    for start, end, found in sentence.find(_IN_DIGITS):
        yield Quantity(start, end, DATE, "written", found[1])
    for start, end, found in sentence.find(_OF_A_MONTH):
        is_word = sentence.typed(end - 1, end).isalpha()
        is_a_rank = (is_word and end - start == 1) or _RANKED.match(sentence.after(end))
        if 1 <= int(found["day"]) <= 31 and not is_a_rank:
            form = "ordinal word" if is_word else "ordinal"
            form = "written" if found["which"] or found["weekday"] else form
            yield Quantity(start, end, DATE, form, _of_a_month(found, today))
    for start, end, found in sentence.find(_AHEAD):
        yield Quantity(start, end, DATE, "near", str(_ahead(found, today)))
    for start, end, found in sentence.find(_NEAR):
        word = next(filter(None, found.groups()), "today")
        # "That is all for today" gives no date.
        yield Quantity(start, end, DATE, "today" if found[0] == "today" else "near", word)
    for start, end, found in sentence.find(_BY_WEEKDAY):
        yield Quantity(start, end, DATE, "weekday", _by_weekday(found, today))
    for pattern, days_of in (_WEEK, _week), (_WHOLE_MONTH, _month):
        for start, end, found in sentence.find(pattern):
            stretch = days_of(found, today)
            yield Quantity(start, end, DATE, "near", stretch[0].value, stretch=stretch)


def _time(sentence: Sentence, start: int, end: int, found: re.Match[str]) -> Quantity | None:
    hour = int(found["hour"]) if found["hour"] else 0 if found["noon"] == "midnight" else 12
    part = "half" if found["half"] else found["part"] or "0"
    offset = {"half": 30, "quarter": 15}.get(part) or int(part.split()[0])
    minutes = int(found["minute"] or 0) + (-offset if found["way"] == "to" else offset)
    if found["noon"] == "midnight" and (minutes < 0 or _UNTIL.search(sentence.before(start))):
        hour = 24
    own = found["tail"] or found["lead"]
    is_marked = (
        own or offset or found["oclock"] or found["noon"] or found["mark"] in (":", " h ", " oh ")
    )
    if hour > 24 or (not is_marked and sentence.words[start - 1 : start] in (["£"], ["$"], ["€"])):
        return None
    is_pronoun = sentence.typed(start, start + 1).lower() == "one" and _OF_A_PRONOUN.search(
        sentence.before(start)
    )
    if is_pronoun or (not is_marked and _COUNTED.match(sentence.after(end))):
        return None
    shared, anywhere = _SHARED_HALF.match(sentence.after(end)), _PART_OF_DAY.search(sentence.line)
    period = own or (shared and shared[1]) or (anywhere and anywhere[1])
    is_plain = found["noon"] or not 1 <= hour <= 12 or found["hour"].startswith("0")
    if period and not is_plain:
        is_early = period.endswith(("am", "morning")) or ("night" in period and hour % 12 < 4)
        hour = hour % 12 + (0 if is_early else 12)

    def at(hour: int) -> str:
        return "{:02}:{:02}".format(*divmod(max(hour * 60 + minutes, 0), 60))

    other = None if period or is_plain or hour == 12 else at(hour + 12)
    form = "digits" if found["mark"] == ":" else "clock" if is_marked else BARE
    return Quantity(start, end, TIME, form, at(hour), other)


def _times(sentence: Sentence) -> Iterator[Quantity]:
    for start, end, found in sentence.find(_CLOCK):
        if time := _time(sentence, start, end, found):
            yield time


def _parts_of_day(sentence: Sentence) -> Iterator[Quantity]:
    for start, end, found in sentence.find(_PART_OF_DAY):
        word_before = sentence.words[start - 1] if start else ""
        is_counted = found[1] == "night" and word_before not in ("at", "tomorrow", *WEEKDAYS)
        if word_before != "good" and not is_counted:
            stretch = _PARTS_OF_DAY.get(found[1], _EVENING)
            yield Quantity(start, end, TIME, "clock", stretch[0].value, stretch=stretch)


def _numbers(sentence: Sentence) -> Iterator[Quantity]:
    for start, end, found in sentence.find(_NUMBER):
        if sentence.words[end - 1 : end + 1] == ["1", "way"]:
            continue
        size = float(found[2]) + (0.5 if found[3] else 0) + int(found[4] or 0) / 100
        size *= -1 if _MINUS.search(sentence.text[: sentence.tokens[start].start][-8:]) else 1
        is_money = found[1] or found[4] or _CURRENCY.match(sentence.after(end))
        is_one = sentence.typed(start, end).lower() == "one"  # which is often a pronoun
        value = f"{size + 0:.4f}".rstrip("0").rstrip(".")
        form = "money" if is_money else "one" if is_one else "decimal" if "." in value else "whole"
        yield Quantity(start, end, NUMBER, form, value)
    for value, pattern in _IMPLIED.items():
        for start, end, _ in sentence.find(pattern):
            yield Quantity(start, end, NUMBER, f"implied {value}", value)


def overlaps(first: Quantity, second: Quantity) -> bool:
    return first.start < second.end and second.start < first.end


def quantities_in(sentence: Sentence, today: date) -> list[Quantity]:
    """Return them in order. Only a bare number may be two things: itself and an hour."""
    found: list[Quantity] = []
    times = list(_times(sentence))
    for each in *_dates(sentence, today), *(t for t in times if t.form != BARE):
        if each.kind == TIME and sentence.words[each.start] == "tonight":
            each = each._replace(start=each.start + 1)
        if not any(overlaps(each, earlier) for earlier in found):
            found.append(each)
    loose = [*(time for time in times if time.form == BARE), *_numbers(sentence)]
    loose = [each for each in loose if not any(overlaps(each, firm) for firm in found)]
    hours = [t for t in loose if t.kind == TIME and _NAMES_AN_HOUR.search(sentence.before(t.start))]
    if not (hours or any(each.kind == TIME for each in found)):
        found += _parts_of_day(sentence)
    return sorted(found + loose, key=lambda each: each.start)
