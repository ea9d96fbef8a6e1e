"""The ways in which a simulated user gives a slot's value, or asks for it."""

import functools
import re
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.language import user_values as v
from ppo_tuner.dialogue.slots import Slot
from ppo_tuner.dialogue.values import read_truth
from ppo_tuner.dialogue.wishes import AT_LEAST, AT_MOST, EQUAL, OTHER, own_rule
from ppo_tuner.storage.documents import read_document

_COMPASS = "north", "south", "east", "west", "centre", "center"
_NO_PREPOSITION = re.compile(r"^on (?=today|tomorrow|the day after)")

Role = Mapping[str, Any]


@functools.cache
def phrases() -> Mapping[str, Any]:
    templates: Mapping[str, Any] = read_document(Path(__file__).with_name("user_phrases.yml"))
    return templates


def spaced(name: str) -> str:
    """Return `leaveAt` as "leave at", and `check_in_date` as "check in date"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


class Wish(NamedTuple):
    """One slot's value, in each form that it can take."""

    sentence: str
    short: str | None = None  # as the answer to a question about just this slot
    phrase: str | None = None  # after a noun
    adjective: str | None = None


class SlotWords:
    """Words one slot. `sample` is any of its values, or "" if it has none."""

    def __init__(self, slot: Slot, sample: str, *, names_rows: bool) -> None:
        self.slot, self.type = slot, v.type_of(sample)
        self._name = spaced(slot.name).removeprefix("has ")
        self.label: str = phrases()["labels"].get(self._name, self._name)
        self._is_truth = self.type == v.TEXT and (bool(slot.by_truth) or sample in ("yes", "no"))
        self.role: Role = phrases()["name"] if names_rows else self._find_role()

    def _find_role(self) -> Role:
        if self._is_truth:
            is_quality = re.search(phrases()["quality"]["match"], self._name)
            return dict(phrases()["quality" if is_quality else "feature"])
        for role in phrases()["roles"]:
            if role.get("type", self.type) == self.type and re.search(role["match"], self._name):
                return dict(role)
        return {}

    def ask(self, draw: Random) -> str | None:
        """Return a question that does not simply name the slot, if there is one."""
        asks = self.role.get("asks")
        return str(draw.choice(asks)).format(slot=self.label) if asks else None

    def give(self, acts: Sequence[Act], today: date, draw: Random) -> Wish:
        """`acts` are a turn's informs of this slot."""
        if self._is_truth and (truth := read_truth(str(acts[0].value))) is not None:
            role = self.role.get("wanted" if truth else "unwanted", {})
            answer = "yes" if truth else "no"
            return self._wish(role, {"slot": self.label, "value": answer, "bare": answer}, draw)
        said = [self._say(str(act.value), today, draw) for act in acts]
        operators = [act.operator or own_rule(self.slot) for act in acts]
        excludes = OTHER in operators
        bare, value = self._with_operators([EQUAL] if excludes else operators, said, draw)
        one, several = self._nouns()
        fields = {
            "slot": self.label,
            "value": value,
            "bare": bare,
            "count": f"{value} {one if acts[0].value == '1' else several}",
            "place": f"the {value}" if str(acts[0].value) in _COMPASS and len(acts) == 1 else value,
        }
        wish = self._wish(self.role, fields, draw)
        if excludes:
            key = "exclusion_by_role" if wish.phrase and draw.random() < 0.5 else "exclusion"
            template = draw.choice(phrases()[key])
            return Wish(template.format(slot=self.label, value=bare, phrase=wish.phrase))
        is_adjective = self.role.get("adjective") and len(acts) == 1
        return wish._replace(short=bare, adjective=value if is_adjective else None)

    def _nouns(self) -> tuple[str, str]:
        several = re.sub(r"^number (of )?", "", self._name)
        one, several = self.role.get("noun", (several.removesuffix("s"), several))
        return one, several

    def signature(self, fields: Sequence[str]) -> str:
        """Return a text that two slots share if these parts of their roles sound alike."""
        forms = str([self.role.get(field) for field in fields])
        return forms.replace("{count}", self._nouns()[1]) + (self.label if self._is_truth else "")

    def _wish(self, role: Role, fields: Mapping[str, str], draw: Random) -> Wish:
        phrase = draw.choice(role["phrases"]).format(**fields) if "phrases" in role else None
        if "sentences" in role:
            return Wish(draw.choice(role["sentences"]).format(**fields), phrase=phrase)
        named = draw.choice(phrases()["value"]).format(slot=self.label, value=fields["bare"])
        return Wish(named, phrase=phrase)

    def _say(self, value: str, today: date, draw: Random) -> str:
        kind = v.type_of(value) if self.type != v.TEXT else v.TEXT
        if kind == v.NUMBER:
            return v.say_number(value, self.slot.unit, draw)
        if kind == v.TIME:
            return v.say_time(value, draw)
        if kind == v.DATE:
            return v.say_date(value, today, draw)
        synonyms = [word for word, meant in self.slot.synonyms.items() if meant == value]
        return draw.choice([value, *synonyms])

    def _with_operators(
        self, operators: Sequence[str], said: Sequence[str], draw: Random
    ) -> tuple[str, str]:
        """Return the values as one text, without and with the preposition of a time or a date."""
        if {AT_LEAST, AT_MOST} <= set(operators):
            low, high = (said[operators.index(each)] for each in (AT_LEAST, AT_MOST))
            text = draw.choice(phrases()["range"]).format(low=low, high=high)
            return text, text
        text, forms = said[0], phrases()["operators"]
        if len(said) > 1:
            text = draw.choice(phrases()["choice"]).format(some=", ".join(said[:-1]), last=said[-1])
        whole = draw.choice(forms.get(self.type, forms["other"])[operators[0]]).format(value=text)
        whole = _NO_PREPOSITION.sub("", whole)
        return text if operators[0] == EQUAL else whole, whole
