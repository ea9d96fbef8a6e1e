"""Reads a time of day, as people and their programs write it."""

import re

_TIME = re.compile(
    r"""(?:\d{4}-\d\d-\d\d[t\s])?  # a spreadsheet's export puts some date first
    (?P<hour>\d\d?)
    (?:(?:[:.h]|(?<=\d\d))(?P<minute>[0-5]\d)(?::[0-5]\d(?:\.\d+)?)?)?
    \s*(?:(?P<half>[ap])\.?m\.?)?
    (?:(?<=:\d\d)|(?<=\.\d\d\d)|(?<=\.\d{6})|$)
    (?:z|\+\d\d:?\d\d|(?<=:\d\d:\d\d)-\d\d:?\d\d|(?<=\d{3})-\d\d:?\d\d)?  # the clock's own zone""",
    re.VERBOSE,
)
_LAST_HOUR = 24  # MultiWOZ's last trains arrive at such times as 24:08


def read_time(text: str) -> str | None:
    """Return the time as HH:MM, without its seconds, or None if the text is not a time."""
    found = _TIME.fullmatch(text.strip().lower())
    if not found or not (found["minute"] or found["half"]):
        return None
    hour = int(found["hour"])
    if hour > (12 if found["half"] else _LAST_HOUR):
        return None
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    return f"{hour:02}:{found['minute'] or '00'}"
