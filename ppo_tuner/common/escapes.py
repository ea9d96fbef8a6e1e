"""Keeps users' text from steering a terminal, or turning the text around it."""

import re

# Control characters other than tab and line feed, overrides of direction, and lone surrogates.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """The whole text, with such characters spelt out as JSON, YAML and Python all read them."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
