"""What a table's dates and times say together: when a row begins, and where a night ends."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.data.tables.columns import Column, read_dates
from ppo_tuner.dialogue.data.tables.sheets import Sheet
from ppo_tuner.dialogue.slots import DATE, MOMENT, TIME, Slot, is_of_the_past
from ppo_tuner.dialogue.values import DAY, folded, magnitude

_ENDS = re.compile(r"\b(clos|arriv|ends?\b|until|till|to\b|finish|last|ende|bis\b)")
_DAWN = 6 * 60
_TIME_TITLE = re.compile(r"times?|time ?slot|hours")
_DASH = re.compile(r"\s*[-\u2013\u2014]\s*| to ")
_FULL = {"full", "fully booked", "sold out"}


def is_an_end(name: str) -> bool:
    return bool(_ENDS.search(folded(name)))


def _span(cell: str) -> tuple[str, str] | None:
    """Read `10am-12pm` as a start and an end. A single time has no end."""
    if not cell or read_time(cell):
        return read_time(cell) or "", ""
    first, *rest = _DASH.split(cell.lower())
    if len(rest) != 1 or not (end := read_time(rest[0])):
        return None
    start = read_time(first)
    if "m" in rest[0] and "m" not in first:  # "6-8pm" begins in the evening, and "11-1pm" does not
        halves = filter(None, (read_time(first + half) for half in ("pm", "am")))
        start = next((time for time in halves if time < end), start)
    return (start, end) if start else None


def with_ends(sheet: Sheet) -> Sheet:
    """In a table with dates, divide a column such as `Time: 10am-12pm` into that and `End`."""
    titles = [folded(title) for title in sheet.header]
    place = next((at for at, title in enumerate(titles) if _TIME_TITLE.fullmatch(title)), None)
    if place is None or "end" in titles:
        return sheet
    cells = sheet.columns[place]
    spans = {cell: span for cell in set(cells) if (span := _span(cell))}
    if spans.keys() != set(cells) or not any(end for _, end in spans.values()):
        return sheet
    filled = ([*filter(None, dict.fromkeys(column))] for column in sheet.columns)
    if not any(own and read_dates(t, own, None) for t, own in zip(titles, filled, strict=True)):
        return sheet
    header, columns = list(sheet.header), list(sheet.columns)
    header.insert(place + 1, "End")
    columns[place : place + 1] = ([spans[cell][side] for cell in cells] for side in (0, 1))
    return sheet._replace(header=header, columns=columns)


def with_full_as_zero(sheet: Sheet, places: Iterable[int]) -> Sheet:
    """In the columns at `places`, which count free places, people write `FULL` for 0."""
    columns = list(sheet.columns)
    for place in places:
        columns[place] = ["0" if cell.lower() in _FULL else cell for cell in columns[place]]
    return sheet._replace(columns=columns)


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
