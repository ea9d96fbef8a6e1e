"""The parts of sentences: slots, values, and facts about them."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import groupby

from ppo_tuner.dialogue.acts import DONT_CARE, Act
from ppo_tuner.dialogue.slots import DATE, MOMENT, NUMBER, TIME, Slot
from ppo_tuner.dialogue.values import plain_name
from ppo_tuner.dialogue.wishes import AT_LEAST, AT_MOST, EQUAL, OTHER
from ppo_tuner.dialogue.wording import Wording

_SLOT_WORDS = {
    "pricerange": "price range", "leaveAt": "departure time", "arriveBy": "arrival time",
    "people": "number of people", "stay": "number of nights", "stars": "star rating",
}  # fmt: skip
_YES_OR_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_UNKNOWN = "?", "none", ""
_OPERATORS = {OTHER: "not", AT_MOST: "at_most", AT_LEAST: "at_least"}
_IN_TIME = {
    "at_most": "until",
    "at_least": "from",
    "upper_limit": "latest",
    "lower_limit": "earliest",
}
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d))?")


def spaced(name: str | None) -> str:
    """Spell a name such as `FindBus` or `leaving_date` as separate words."""
    name = name or ""
    return _SLOT_WORDS.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


class Phrases:
    """Words the slots and values of one service."""

    def __init__(self, wording: Wording, slots: Mapping[str, Slot]) -> None:
        self._wording, self._slots, self._say = wording, slots, wording.say

    def _slot(self, name: str | None) -> Slot:
        return self._slots.get(name or "") or Slot(name or "")

    def label(self, name: str | None) -> str:
        if name and name in self._wording.labels:
            return self._wording.labels[name]
        if self._slot(name).is_a_count and name not in _SLOT_WORDS:
            return self._say("number_of", slot=name)
        is_unit_said = any(self._slot(name).unit)
        return spaced(plain_name(str(name)) if is_unit_said else name).rstrip("?")

    def _date(self, day: date) -> str:
        weekdays, months = (self._say(key).split(",") for key in ("weekdays", "months"))
        names = {"weekday": weekdays[day.weekday()].strip(), "month": months[day.month - 1].strip()}
        return self._say("date", day=day.day, year=day.year, **names)

    def value(self, name: str | None, text: str) -> str:
        slot = self._slot(name)
        if slot.kind in (DATE, MOMENT) and (found := _DATE.fullmatch(text)):
            try:
                day = self._date(date.fromisoformat(found[1]))
            except ValueError:  # a refused value is said as it was given
                return text
            return self._say("date_and_time", date=day, time=found[2]) if found[2] else day
        if slot.kind == NUMBER and any(slot.unit) and re.fullmatch(r"-?\d+(\.\d+)?", text):
            return re.sub(r"\.\d$", r"\g<0>0", text).join(slot.unit)
        return self._say(word) if (word := _YES_OR_NO.get(text.lower())) else text

    def _in_its_terms(self, key: str, name: str | None) -> str:
        is_time = self._slot(name).kind in (TIME, DATE, MOMENT)
        return _IN_TIME.get(key, key) if is_time else key

    def _wish(self, acts: Sequence[Act]) -> str:
        """Word what some acts say of one slot. Equal values are a choice; the rest all hold."""
        equals, others = [], []
        for act in acts:
            value = self.value(act.slot, act.value or "")
            if act.operator in (None, EQUAL):
                equals.append(value)
            else:
                key = self._in_its_terms(_OPERATORS[act.operator], act.slot)
                others.append(self._say(key, value=value))
        choice = [self._wording.listed(equals, "or")] if equals else []
        return self._wording.listed(choice + others)

    def _fact(self, acts: Sequence[Act], by_user: bool) -> str:
        slot, value = self.label(acts[0].slot), acts[0].value or ""
        if value == DONT_CARE:
            return self._say("any", slot=slot)
        if value.lower() in _YES_OR_NO:
            return self._say("yes_or_no_fact", slot=slot, value=self._wish(acts))
        if by_user:
            return f"the {slot} should be {self._wish(acts)}"
        if value in _UNKNOWN and acts[0].kind != "notify_failure":
            return self._say("unknown", slot=slot)
        is_plural = self._slot(acts[0].slot).has_several and slot.endswith("s")
        return self._say("plural_fact" if is_plural else "fact", slot=slot, value=self._wish(acts))

    def facts(self, acts: Sequence[Act], by_user: bool = False) -> str:
        by_slot = groupby(acts, lambda act: act.slot)
        return self._wording.listed([self._fact([*own], by_user) for _, own in by_slot])

    def choices(self, name: str | None, word: str) -> str:
        values = [self.value(name, each) for each in self._slot(name).choices]
        return self._wording.listed(values, word)

    def hinted(self, name: str | None) -> str:
        """Return a slot's label with what it takes."""
        hint, limit = self.choices(name, "or"), self._slot(name).limit
        if limit:
            key = "upper_limit" if limit == "at most" else "lower_limit"
            hint = self._say(self._in_its_terms(key, name))
        label = self.label(name)
        return self._say("with_choices", slot=label, choices=hint) if hint else label
