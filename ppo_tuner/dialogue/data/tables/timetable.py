"""What a table's dates and times say together: when a row begins, and where a night ends."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ppo_tuner.dialogue.data.tables.columns import Column
from ppo_tuner.dialogue.slots import DATE, MOMENT, TIME, Slot, is_of_the_past
from ppo_tuner.dialogue.values import DAY, folded, magnitude

_ENDS = re.compile(r"\b(clos|arriv|ends?\b|until|till|to\b|finish|last|ende|bis\b)")
_DAWN = 6 * 60


def is_an_end(name: str) -> bool:
    return bool(_ENDS.search(folded(name)))


def when_rows_begin(slots: Sequence[Slot], used: Sequence[int]) -> tuple[str, ...]:
    """Return the column with a row's date, of those at `used`, and any with its time."""
    starts = [slot for slot in slots if not (is_an_end(slot.name) or is_of_the_past(slot.name))]
    preferred = [slots[place] for place in used if slots[place] in starts]
    if not (day := next((slot for slot in preferred if slot.kind in (DATE, MOMENT)), None)):
        return ()
    times = [slot.name for slot in (*preferred, *starts) if slot.kind == TIME and day.kind == DATE]
    return day.name, *times[:1]


def with_nights(slots: Sequence[Slot], columns: Sequence[Column]) -> list[Slot]:
    """A closing time that is before its row's opening time is one of the next day."""
    times = [place for place, slot in enumerate(slots) if slot.kind == TIME]
    start = next((place for place in times if not is_an_end(slots[place].name)), None)
    slots = list(slots)
    for place in filter(lambda place: is_an_end(slots[place].name), times):
        starts = columns[start].cells if start is not None else ["06:00"] * len(columns[0].cells)
        pairs = {pair for pair in zip(starts, columns[place].cells, strict=True) if all(pair)}
        nights = [magnitude(end) for begin, end in pairs if end < begin]
        days = [magnitude(end) for begin, end in pairs if end >= begin]
        if nights:
            until = min(max(max(nights) + 1, _DAWN), min(days, default=DAY))
            slots[place] = replace(slots[place], night_until=until, follows=start)
    return slots
