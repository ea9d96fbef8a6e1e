"""Bookings as lines for a terminal, and as a table for a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from ppo_tuner.common.escapes import inert
from ppo_tuner.dialogue.serving.bookings import Booking
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.table import as_cell

_FIRST, _LAST = ("reference", "status", "service"), ("user", "made", "changed")  # columns
_ENCODING = "utf-8-sig"  # Excel needs the mark to read UTF-8
_OPENING = ",".join(_FIRST).encode(_ENCODING)
# Where spreadsheets expect semicolons, what follows one is a cell of its own.
_INNER_FORMULA = re.compile(r';(?=[\s"]*[=+@-])')


def _status(booking: Booking) -> str:
    return "cancelled" if booking.is_cancelled else "booked"


def as_line(booking: Booking) -> str:
    details = ", ".join(f"{slot}: {value}" for slot, value in booking.details.items())
    return inert(f"{booking.reference}  {_status(booking):<9}  {booking.service}  {details}")


def _as_row(booking: Booking) -> dict[str, str]:
    row = {
        f"{booking.service}.{slot}" if slot in _FIRST + _LAST else slot: value
        for slot, value in booking.details.items()
    }
    first = booking.reference, _status(booking), booking.service
    last = booking.user or "", booking.made, booking.changed
    return row | dict(zip(_FIRST + _LAST, first + last, strict=True))


def _is_an_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_OPENING)) in (_OPENING, b"")
    except OSError:
        return False


def write_csv(bookings: Sequence[Booking], path: Path) -> None:
    """It replaces only an earlier export, since the store and the tables lie close by."""
    if path.exists() and not (path.is_file() and _is_an_export(path)):
        raise InputError(f"{path} exists, and is no list of bookings. Name another file.")
    rows, text = [*map(_as_row, bookings)], io.StringIO()
    details = dict.fromkeys(name for row in rows for name in row if name not in _FIRST + _LAST)
    header = [*_FIRST, *details, *_LAST]
    lines = [header, *([row.get(name, "") for name in header] for row in rows)]
    csv.writer(text).writerows(
        [_INNER_FORMULA.sub(";'", as_cell(cell)) for cell in line] for line in lines
    )
    write_atomically(path, text.getvalue().encode(_ENCODING))
