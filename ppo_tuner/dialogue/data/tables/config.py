"""Reads and checks `services.yml`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path, PurePosixPath
from typing import Any

from ppo_tuner.common.text import did_you_mean
from ppo_tuner.dialogue.acts import AMEND, CHANGES, DONT_CARE
from ppo_tuner.dialogue.values import as_text, name_key
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document

FILE_NAME = "services.yml"
MOST_SERVICES = 32
ANY = "any"


@dataclass(frozen=True)
class ServiceConfig:
    """One service, as services.yml declares it."""

    table: str | None = None
    name: str | None = None
    search: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)
    at_most: list[str] = field(default_factory=list)
    at_least: list[str] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    decimal: str | None = None
    book: dict[str, list[Any] | None] | None = None  # None for a detail that takes any value
    changes: list[str] = field(default_factory=list)


_KEYS = {name_key(each.name): each.name for each in fields(ServiceConfig)}
_LISTS = "search", "required", "at_most", "at_least", "key", "changes"


def _text(value: Any, what: str) -> str:
    if not (text := as_text(value)):
        raise InputError(f"{what} is {value!r}. Give a name")
    return text


def _names(value: Any, key: str) -> list[str]:
    items = value.split(",") if isinstance(value, str) else value
    return [
        _text(item, f"An item of {key}") for item in (items if type(items) is list else [items])
    ]


def _by_name(value: Any, what: str, example: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a dictionary, such as {example}")
    named = {_text(name, f"A name in {what}"): each for name, each in value.items()}
    if len(set(map(name_key, named))) < len(value):
        raise InputError(f"A name stands twice in {what}. Keep one")
    return named


def _choices(detail: str, value: Any) -> list[Any] | None:
    if isinstance(value, str) and value.lower() == ANY:
        return None
    if type(value) is not list or not value:
        raise InputError(f"The detail {detail} is {value!r}. Give a list of its values, or {ANY}")
    if any(as_text(item) in (None, "", DONT_CARE) for item in value):
        raise InputError(f"Each value of the detail {detail} must be a text or a number")
    return value


def _changes(written: list[str], book: Mapping[str, Any] | None) -> list[str]:
    if unknown := [each for each in written if name_key(each) not in CHANGES]:
        raise InputError(f"changes has {unknown[0]!r}. Give {' or '.join(CHANGES)}, or both")
    changes = [change for change in CHANGES if change in map(name_key, written)]
    if changes and book is None:
        raise InputError("changes needs book, with the details of a booking")
    if AMEND in changes and not book:
        raise InputError(f"{AMEND} changes a booking's details, and book lists none")
    return changes


def _service(entry: Any) -> ServiceConfig:
    given: dict[str, Any] = {}
    for written, value in _by_name(entry, "it", "{table: clinics.csv, name: clinic}").items():
        if (key := _KEYS.get(name_key(written))) is None:
            advice = did_you_mean(written, _KEYS.values()) or f"Use {', '.join(_KEYS.values())}."
            raise InputError(f"there is no key {written!r}. {advice}".rstrip("."))
        if key == "book":
            details = _by_name({} if value is None else value, "book", "{day: [monday, friday]}")
            given[key] = {detail: _choices(detail, each) for detail, each in details.items()}
        elif value is not None:
            given[key] = _names(value, key) if key in _LISTS else _text(value, key)
    given["changes"] = _changes(given.get("changes", []), given.get("book"))
    config = ServiceConfig(**given)
    if config.decimal not in (None, ".", ","):
        raise InputError(f'decimal is {config.decimal!r}. Give "." or ","')
    if both := set(map(name_key, config.at_most)) & set(map(name_key, config.at_least)):
        raise InputError(f"{both.pop()} is in both at_most and at_least. Keep one")
    if config.table is None:
        if needy := [key for key in given if key not in ("book", "changes") and given[key]]:
            raise InputError(f"{needy[0]} needs a table. Name its file in table")
        if not config.book:
            raise InputError("it needs a table, or book with at least one detail")
    elif config.name is None:
        raise InputError("name is missing. Give the column by which a row is offered")
    elif (path := PurePosixPath(config.table)).is_absolute() or ".." in path.parts:
        raise InputError(f"{config.table} is outside the folder. Put it beside {FILE_NAME}")
    return config


def parse_config(document: Any, path: Path) -> dict[str, ServiceConfig]:
    """Check the content of the file at `path`, and return its services by name."""
    where, configs = str(path), {}
    try:
        top = _by_name(document, "it", "{services: {clinic: ...}}")
        if list(map(name_key, top)) != ["services"]:
            raise InputError("it must have the one key services, with each service below that")
        entries = _by_name(next(iter(top.values())), "services", "{clinic: {table: clinics.csv}}")
        if not 0 < len(entries) <= MOST_SERVICES:
            raise InputError(f"it has {len(entries)} services. Give 1 to {MOST_SERVICES}")
        for name, entry in entries.items():
            where = f"the service {name} of {path}"
            configs[name] = _service(entry)
    except InputError as error:
        cause = str(error)
        stop = "" if cause.endswith("?") else "."
        raise InputError(f"In {where}, {cause[0].lower()}{cause[1:]}{stop}") from None
    return configs


def read_config(path: Path) -> dict[str, ServiceConfig]:
    return parse_config(read_document(path), path)
