"""Reads names and values as people write them, so that tables, users and back ends agree."""

import datetime
import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

from ppo_tuner.common.text import did_you_mean
from ppo_tuner.errors import InputError

DAY = 24 * 60  # minutes

_NUMBER = re.compile(r"([+-]?) ?([+-]?)(\d[\d.,' ]*?|[.,]\d+)([eE][+-]?\d\d?)? ?%?")
# Invisible marks go, and full-width digits and brackets become the usual ones.
_PLAIN_FORMS = {0x200B: "", 0xFEFF: ""} | {ord(c) + 0xFEE0: c for c in "0123456789()"}
_TRUTHS = dict.fromkeys(("yes", "y", "true", "1", "\u2713", "\u2714"), True)
_TRUTHS |= dict.fromkeys(("no", "n", "false", "0", "\u2717", "\u2718"), False)
_DIGITS = {
    point: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)(?:[{point}](\d+))?")
    for point, other in (".,", ",.")
}


def tidy(text: str) -> str:
    """Return text with one form of each accent, and single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)
    return " ".join(text.split())


def folded(text: str) -> str:
    """Return what is left of a name or value without its letter case, accents and spacing."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text).replace("\u2019", "'")
        # Only the Latin, Greek and Cyrillic accents: in other scripts a mark makes another word.
        text = re.sub("[\u0300-\u036f]", "", parts)
    return " ".join(text.casefold().replace("_", " ").split())


@functools.lru_cache(4096)
def name_key(name: str) -> str:
    """Return what two spellings of a column, slot or service have in common."""
    return re.sub(r"[ .-]", "", folded(name))


def plain_name(title: str, *, keeps_units: bool = False) -> str:
    """Return a column's title as one word: `Price (£)` is `price`, and `Kids OK?` is `kids_ok`."""
    bare = title if keeps_units else re.sub(r"\(.*\)|\[.*\]", "", title)
    return re.sub(r"[\s_-]+", "_", re.sub(r"[?!:;,./()\[\]#*=£$€%]", " ", bare).strip().lower())


def find_name(name: str, known: Mapping[str, int], names: Iterable[str], what: str) -> int:
    """Look a name up by its `name_key`, or raise InputError."""
    if (found := known.get(name_key(name))) is None:
        names = list(names)
        advice = did_you_mean(name, names) or f"Give one of: {', '.join(names)}."
        raise InputError(f"There is no {what} {name!r}. {advice}")
    return found


def _plain(number: Decimal) -> str:
    return f"{number.normalize() + 0:f}"


def as_text(value: Any) -> str | None:
    """Return a cell or a value as text, "" if it is empty, or None if it is no single value."""
    if isinstance(value, str):
        return tidy(value)
    if value is None or isinstance(value, bool):
        return {None: "", True: "yes", False: "no"}[value]
    if isinstance(value, int):
        return str(value)
    if isinstance(value, Real | Decimal):
        number = Decimal(f"{float(value):.15g}")
        return _plain(number) if number.is_finite() else ""
    if isinstance(value, datetime.timedelta):  # a spreadsheet's time of day
        return "{:02}:{:02}".format(*divmod(round(value.total_seconds() / 60), 60))
    if isinstance(value, datetime.datetime):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, datetime.time | datetime.date):
        return f"{value:%H:%M}" if isinstance(value, datetime.time) else str(value)
    return None


def read_truth(text: str) -> bool | None:
    return _TRUTHS.get(text.lower())


def currency_of(text: str) -> str:
    """Return the currency as it stands in an amount, or "" if it has none."""
    if _NUMBER.fullmatch(text) or len(text) > 40:
        return ""
    from price_parser import Price  # slow to import

    currency = Price.fromstring(text).currency
    found = currency and re.search(rf"{re.escape(currency)}(s\b|\.(?!\d)|\.(?<=Rs\.))?", text)
    return found[0] if found else ""


def read_number(text: str, point: str) -> str | None:
    """Return a number in its plain form, without a currency, given its decimal mark."""
    bare = text.replace(currency_of(text), "", 1).strip().removesuffix(",-").removesuffix(".-")
    found = _NUMBER.fullmatch(bare.replace("\u2212", "-").replace("\u2019", "'"))
    digits = found and _DIGITS[point].fullmatch(found[3])
    if not (found and digits) or len(found[3]) > 24:
        return None
    whole, sign = re.sub(r"\D", "", digits[1]) or "0", "-" if "-" in found[1] + found[2] else ""
    return _plain(Decimal(f"{sign}{whole}.{digits[2] or 0}{found[4] or ''}"))


def magnitude(value: str) -> float:
    """Return the size of a plain number, or the minutes of a time, a date or both."""
    if value[4:5] == value[7:8] == "-":
        return datetime.date.fromisoformat(value[:10]).toordinal() * DAY + magnitude(
            value[11:] or "0"
        )
    hours, colon, minutes = value.partition(":")
    return int(hours) * 60.0 + int(minutes) if colon else float(value)
