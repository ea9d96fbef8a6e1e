"""The types of slot, and how each takes the values that users give."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from itertools import islice

from ppo_tuner.dialogue.acts import DONT_CARE
from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.dates import Reading, read_date, read_weekday
from ppo_tuner.dialogue.values import folded, read_number, read_truth

TEXT, NUMBER, TIME, DATE, MOMENT = "text", "numbers", "times", "dates", "dates with times"
TRUTH, PHONE, EMAIL = "yes or no", "phone numbers", "email addresses"
ORDERED = NUMBER, TIME, DATE, MOMENT
LONGEST_VALUE = 200  # characters, of what a user gives

_FEW = 8  # choices that a question lists
_FORMS = {
    PHONE: re.compile(r"\+?(?:[ ()./-]*[0-9]){5,17}"),
    EMAIL: re.compile(r"[^@\s]+@[^@\s.]+(?:\.[^@\s.]+)+"),
}
_SEPARATOR = re.compile(r"\s*[,;/|+&]\s*|\s+and\s+")
_LETTERS_A_TYPO = 5
_OF_THE_PAST = re.compile(
    r"\b(born|birth\w*|dob|since|published|released?|built|founded|opened|added|updated|created"
    r"|joined|listed|made|bought|last)\b"
)


def parts_of(cell: str) -> list[str]:
    """Return the values that a cell such as "Sam / Priya" lists."""
    return list(filter(None, _SEPARATOR.split(cell)))


def spellings_of(values: Iterable[str]) -> dict[str, str]:
    """Return the values by their folded form. Of several with the same, the first is kept."""
    spellings: dict[str, str] = {}
    for value in values:
        spellings.setdefault(folded(value), value)
    return spellings


def is_of_the_past(name: str) -> bool:
    """Say whether a slot's name suggests dates that have been, such as those of births."""
    return bool(_OF_THE_PAST.search(folded(name)))


@dataclass(frozen=True)
class Slot:
    """The values that one slot of a service takes."""

    name: str
    kind: str = TEXT
    spellings: Mapping[str, str] = field(default_factory=dict)  # the known values, when folded
    is_closed: bool = False  # to any other value
    limit: str | None = None  # "at most" or "at least"
    is_listed: bool = True  # in a question, if they are few
    has_several: bool = False  # values in a cell
    synonyms: Mapping[str, str] = field(default_factory=dict)  # folded, each with its value
    order: str | None = None  # of the numbers in its dates, where its column shows that
    unit: tuple[str, str] = "", ""  # the currency, before and after a number
    night_until: float = 0  # minutes; a user's earlier time is one of the next day
    follows: int | None = None  # the column of starts; a cell before its row's is of the next day
    title: str = ""  # of its column
    description: str = ""

    @property
    def choices(self) -> list[str]:
        """The known values, if they are few enough to be listed."""
        most = _FEW // 2 if self.kind in (DATE, MOMENT) else _FEW  # each takes four words
        is_listed = self.is_listed and len(self.spellings) <= most and not self.limit
        return list(self.spellings.values()) if is_listed else []

    @property
    def is_a_count(self) -> bool:
        """Whether it is a plural, such as "patients", that takes whole numbers."""
        is_whole = all(map(str.isdigit, self.choices)) and bool(self.choices or self.kind == NUMBER)
        is_plural = bool(re.fullmatch(r"[a-z]+[^su]s|people", self.name))
        return is_whole and is_plural and not (any(self.unit) or self.limit)

    @cached_property
    def by_truth(self) -> dict[bool | None, str]:
        """Its values for yes and for no, if it has no others."""
        if self.kind == TRUTH:
            return {True: "yes", False: "no"}
        found = {read_truth(key): value for key, value in islice(self.spellings.items(), 3)}
        is_truth = None not in found and (self.kind == TEXT or len(found) == 2)
        return found if is_truth else {}

    @cached_property
    def _by_weekday(self) -> dict[int | None, str]:
        """Its values, if all are days of the week."""
        found = {read_weekday(key): value for key, value in islice(self.spellings.items(), _FEW)}
        return {} if None in found else found

    def read(self, text: str, today: date, *, mends: bool = True) -> list[str]:
        """Return what a user's value may mean, as the service spells it.

        That is nothing if the slot cannot take it. With `mends`, a typo gives the known value.
        """
        key = folded(text)
        if key == DONT_CARE or key in self.spellings or key in self.synonyms:
            return [self.spellings.get(key) or self.synonyms.get(key, DONT_CARE)]
        if len(text) > LONGEST_VALUE or not text.isprintable():
            return []
        if self.by_truth and (truth := read_truth(key)) is not None:
            values: list[str | None] = [self.by_truth.get(truth, "yes" if truth else "no")]
        elif self._by_weekday and not re.search(r"\d", text) and (days := read_date(text, today)):
            values = [self._by_weekday.get(days[0].day.weekday(), text)]
        elif self.kind in (DATE, MOMENT):
            values = [*self._dates(text, today)]
        else:
            values = [self._single(text, mends)]
        known = self.spellings
        return [v for v in values if v and (not self.is_closed or folded(v) in known)]

    def _single(self, text: str, mends: bool) -> str | None:
        if self.kind == NUMBER:
            return read_number(text, ".") or read_number(text, ",")
        if self.kind == TIME:
            return read_time(text)
        if self.kind in _FORMS:
            return text if _FORMS[self.kind].fullmatch(text) else None
        if self.kind == TRUTH or (re.fullmatch(r"\d+:\d\d", text) and not read_time(text)):
            return None
        bare = folded(text).strip(".,;:!?'\"")
        known = self.spellings.get(bare) or self.synonyms.get(bare)
        if mends and len(bare) > 2:
            known = (
                known
                or self.spellings.get(f"{bare}s")
                or self.spellings.get(bare.removesuffix("s"))
            )
        return known or (mends and self._nearest(bare)) or text

    def _nearest(self, key: str) -> str | None:
        """Return the one known value that is a typo away. Another digit makes another thing."""
        from rapidfuzz import distance, process  # slow to import

        most = min(len(key) // _LETTERS_A_TYPO, 2)
        known = {**self.synonyms, **self.spellings} if self.synonyms else self.spellings
        near = process.extract(
            key, known.keys(), scorer=distance.OSA.distance, score_cutoff=most, limit=2
        )
        if len({known[each] for each, typos, _ in near if typos == near[0][1]}) != 1:
            return None
        marks = (re.findall(r"\d+|\b\w\b", each) for each in (key, near[0][0]))
        return known[near[0][0]] if next(marks) == next(marks) else None

    @cached_property
    def _days(self) -> set[str]:
        return {value[:10] for value in self.spellings}

    def _in_its_order(self, readings: list[Reading]) -> list[Reading]:
        return [each for each in readings if each.order == self.order] or readings

    def _dates(self, text: str, today: date) -> list[str]:
        """The column settles a doubt: by how it writes its dates, or else by those that it has."""
        readings = self._in_its_order(read_date(text, today))
        if self.kind == MOMENT and not readings and (time := read_time(text)):
            on_any_day = [value for value in self.spellings if value.endswith(time)]
            return on_any_day if self.is_closed else [time]
        if is_of_the_past(self.name):
            readings = [each for each in readings if each.has_year]
        elif self._days and not any(str(each.day) in self._days for each in readings):
            since = date.fromisoformat(min(self._days)) - timedelta(1)
            earlier = self._in_its_order(read_date(text, today, since))
            readings = [each for each in earlier if str(each.day) in self._days] or readings
        readings = [each for each in readings if str(each.day) in self._days] or readings
        if self.kind == MOMENT and self.is_closed and readings and not readings[0].time:
            return [value for value in self.spellings if value[:10] in [r.text for r in readings]]
        return [each.text if self.kind == MOMENT else str(each.day) for each in readings]
