"""Words for messages: other programs' text made fit to be shown, and spelling suggestions."""

import difflib
import re
import signal
from collections.abc import Iterable

from ppo_tuner.common.escapes import inert

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TRACEBACK = "Traceback (most recent call last):"
_ERROR = re.compile(r"[ |]*([\w.]*(Error|Exception)(:|$)|(error|ERROR|fatal):)")


def _without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def readable_lines(text: str) -> str:
    """The whole text, such as a traceback, without a character that can steer a terminal."""
    return inert(_without_colours(text))


def readable(text: str, most: int = 300) -> str:
    """One line of at most `most` characters, none of which can steer a terminal."""
    start = _without_colours(text[: 20 * most])
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in start)
    is_whole = len(shown) <= most and len(text) <= 20 * most
    return shown if is_whole else f"{shown[: most - 1]}…"


def last_error(lines: list[str]) -> str | None:
    """The last line that ends a traceback or names an error."""
    found, in_traceback, ignored = None, False, False
    for line in map(_without_colours, lines):
        if line.startswith(("Exception ignored", "Error in atexit")):
            ignored = True  # Python prints these as it exits, after the real cause
        elif line.endswith(_TRACEBACK):
            in_traceback = True
        elif _ERROR.match(line) or (in_traceback and line[:1].strip()):
            found = found if ignored else line.lstrip(" |")
            in_traceback = ignored = False
    return found


def signal_name(number: int) -> str:
    return {each.value: each.name for each in signal.Signals}.get(number, f"signal {number}")


def killed_by(name: str) -> str:
    reason = ", as when memory runs out" if name == "SIGKILL" else ""
    return f"killed by {name}{reason}"


def did_you_mean(word: str, known: Iterable[str], quote: str = "'") -> str | None:
    """A sentence that suggests the known word closest to a misspelt one, if any is close."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f"Did you mean {quote}{close[0]}{quote}?" if close else None
