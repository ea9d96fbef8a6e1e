"""Reads the values of services.yml. An error's text is a clause, which its caller places."""

from collections.abc import Mapping, Sequence
from typing import Any

from ppo_tuner.common.text import did_you_mean
from ppo_tuner.dialogue.values import as_text, name_key
from ppo_tuner.errors import InputError


def one_text(value: Any, what: str) -> str:
    if not (text := as_text(value)):
        raise InputError(f"{what} is {value!r}. Give a name or a text")
    return text


def some_names(value: Any, key: str) -> list[str]:
    items = value.split(",") if isinstance(value, str) else value
    return [
        one_text(item, f"An item of {key}") for item in (items if type(items) is list else [items])
    ]


def by_name(value: Any, what: str, example: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a dictionary, such as {example}")
    named = {one_text(name, f"A name in {what}"): each for name, each in value.items()}
    if len(set(map(name_key, named))) < len(value):
        raise InputError(f"A name stands twice in {what}. Keep one")
    return named


def by_key(value: Any, keys: Sequence[str], what: str, example: str) -> dict[str, Any]:
    """Return a dictionary with its keys as they are spelt in `keys`, and refuse any other."""
    known, given = {name_key(key): key for key in keys}, {}
    for written, each in by_name(value, what, example).items():
        if name_key(written) not in known:
            advice = did_you_mean(written, keys) or f"Use {', '.join(keys)}."
            raise InputError(f"there is no key {written!r}. {advice}".rstrip("."))
        given[known[name_key(written)]] = each
    return given
