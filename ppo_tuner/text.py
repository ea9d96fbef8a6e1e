"""Makes text from trials, logs and users' files fit to be shown."""

import re

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def readable(text: str, most: int = 300) -> str:
    """One line of at most `most` characters, none of which can steer a terminal."""
    start = without_colours(text[: 20 * most])
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in start)
    is_whole = len(shown) <= most and len(text) <= 20 * most
    return shown if is_whole else f"{shown[: most - 1]}…"
