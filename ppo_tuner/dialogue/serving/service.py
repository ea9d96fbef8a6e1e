"""The services that a responder offers, with the names by which callers know their parts."""

from collections.abc import Mapping
from datetime import date, datetime

import numpy as np

from ppo_tuner.dialogue.acts import DONT_CARE, REFERENCE
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.data.dataset import Offering, Terms
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.slots import DATE, MOMENT, ORDERED, Slot
from ppo_tuner.dialogue.values import DAY, find_name, magnitude, name_key, plain_name


def minutes_of(moment: datetime) -> float:
    """Return its `magnitude`."""
    return moment.toordinal() * DAY + moment.hour * 60 + moment.minute


class Service:
    """One service of an `Offering`."""

    def __init__(self, offering: Offering, index: int) -> None:
        self.name, self.slots = offering.names.services[index], offering.slots[index]
        self.index = index
        self.slot_names = [slot.name for slot in self.slots]
        self.places = {name: place for place, name in enumerate(self.slot_names)}
        titled = [slot for slot in self.slots if slot.title]
        titles = {name_key(plain_name(slot.title)): slot.name for slot in titled}
        titles |= {name_key(slot.title): slot.name for slot in titled}
        named = {name_key(name): name for name in self.slot_names}
        self.slots_by_key = {REFERENCE: REFERENCE} | titles | named
        self.terms = offering.terms.get(self.name, Terms())
        intents = offering.intents
        own = np.flatnonzero(intents["service"] == index).tolist()
        self.intents = {offering.names.intents[intent]: intent for intent in own}
        self.intent_names = {intent: name for name, intent in self.intents.items()}
        self.first_intent: int = own[0]
        # SGD's schemas have none, though an intent there may have such a name.
        self.changes = [self.intent_names[at] for at in own if intents["changed"][at] != NOTHING]
        self.settable = int(np.bitwise_or.reduce(intents["parameters"][own]))
        self.facts = int(np.bitwise_or.reduce(intents["facts"][own]))
        transactions = intents[own][intents["transactional"][own] != 0]
        searches = intents[own][intents["transactional"][own] == 0]
        self.searches = [at for at in own if not intents["transactional"][at]]
        self.name_slots = {at: name for at in own for name in self.names_of(intents["name"][at])}
        self.required = {
            self.intent_names[at]: self.names_of(intents["required"][at]) for at in own
        }
        self.searched = int(np.bitwise_or.reduce(searches["parameters"]))
        self.names = int(np.bitwise_or.reduce(searches["lookup"]))  # by which a row is asked for
        # Those that only a transaction takes, and of which it needs a value.
        self.details = int(np.bitwise_or.reduce(transactions["required"])) & ~self.searched
        bound = np.bitwise_or.reduce(transactions["bound"][transactions["changed"] == NOTHING])
        # Those of a booking's row, with its name first.
        self.naming = [*self.names_of(bound & self.names), *self.names_of(bound & ~self.names)]
        # The codes of default values are in the intents, so a session must keep them.
        codes = {0, 1, *intents["defaults"][own].ravel().tolist()}
        self.fixed_codes = {offering.names.values[code]: code for code in codes}
        self._slot_keys = {key: self.places[name] for key, name in (titles | named).items()}
        self._intent_keys = {name_key(name): intent for name, intent in self.intents.items()}

    def slot(self, name: str) -> Slot:
        return self.slots[self.places[name]]

    def bits(self, name: str | None) -> int:
        """Return the set of just that slot, which is empty if there is none."""
        return 1 << self.places[name] if name in self.places else 0

    def names_of(self, slots: int) -> list[str]:
        return [self.slot_names[place] for place in members(int(slots))]

    def sized(self, name: str, cell: str) -> str:
        """Return a back end's cell in the form that can be compared, or "" if it has none."""
        slot = self.slot(name)
        if slot.kind not in ORDERED and not slot.by_truth:
            return cell
        values = slot.read(cell, date.today()) if cell != DONT_CARE else []
        return values[0] if len(values) == 1 else ""

    def as_cell(self, name: str, cell: str) -> str:
        """Return a back end's cell as acts give it."""
        is_dated = name in self.places and self.slot(name).kind in (DATE, MOMENT)
        return (is_dated and self.sized(name, cell)) or cell

    def places_left(self, row: Mapping[str, str]) -> int | None:
        """A row that does not say has no limit."""
        name = self.terms.places
        cell = self.sized(name, row.get(name, "")) if name else ""
        return max(int(float(cell)), 0) if cell else None

    def has_room(self, row: Mapping[str, str], count: int) -> bool:
        return (left := self.places_left(row)) is None or left >= count

    def places_taken(self, details: Mapping[str, str]) -> int:
        return int(details.get(self.terms.takes or "", 1))

    def _start(self, row: Mapping[str, str]) -> float | None:
        """A row with no time is open until its day ends."""
        day, *time = [self.sized(name, row.get(name, "")) for name in self.terms.when] or [""]
        if "-" not in day:
            return None
        return magnitude(day) + (0 if ":" in day else magnitude("".join(time) or "23:59"))

    def has_begun(self, row: Mapping[str, str], now: datetime | None) -> bool:
        start = self._start(row) if now else None
        return start is not None and now is not None and start < minutes_of(now)

    def distance(self, row: Mapping[str, str], other: Mapping[str, str]) -> tuple[int, float]:
        """Return how unlike two rows are: by their names, and then in time."""
        first, second = self._start(row), self._start(other)
        differs = [row.get(name) != other.get(name) for name in self.naming[:1]]
        return sum(differs), 0 if first is None or second is None else abs(first - second)

    def find_slot(self, name: str) -> int:
        return find_name(name, self._slot_keys, self.slot_names, f"slot of {self.name} named")

    def has_intent(self, name: str) -> bool:
        return name_key(name) in self._intent_keys

    def find_intent(self, name: str) -> int:
        return find_name(name, self._intent_keys, self.intents, f"intent of {self.name} named")
