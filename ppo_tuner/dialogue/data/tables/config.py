"""Reads and checks `services.yml`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ppo_tuner.dialogue.acts import AMEND, CHANGES, DONT_CARE
from ppo_tuner.dialogue.data.tables.entries import by_key, by_name, one_text, some_names
from ppo_tuner.dialogue.data.tables.own_words import Question, read_faq, read_wording
from ppo_tuner.dialogue.dates import ORDERS
from ppo_tuner.dialogue.slots import DATE, EMAIL, NUMBER, PHONE, TEXT, TIME
from ppo_tuner.dialogue.values import as_text, name_key
from ppo_tuner.dialogue.wording import Wording
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document

FILE_NAME = "services.yml"
MOST_SERVICES = 32
ANY = "any"
# What a detail that lists no values takes, by the word for it.
DETAIL_TYPES = {
    ANY: TEXT, "date": DATE, "time": TIME, "number": NUMBER, "phone": PHONE, "email": EMAIL,
}  # fmt: skip


class Capacity(NamedTuple):
    """The column that says how many places a row has, and the detail that says how many go."""

    column: str
    detail: str | None = None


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
    # Each detail has its values, a word of DETAIL_TYPES, or None for `any`.
    book: dict[str, list[Any] | str | None] | None = None
    changes: list[str] = field(default_factory=list)
    sheet: str | None = None
    dates: str | None = None
    several: list[str] = field(default_factory=list)
    capacity: Capacity | None = None
    describe: dict[str, str] = field(default_factory=dict)
    synonyms: dict[str, dict[str, list[str]]] = field(default_factory=dict)


@dataclass(frozen=True)
class FolderConfig:
    """All that services.yml declares."""

    services: dict[str, ServiceConfig]
    faq: dict[str, Question] = field(default_factory=dict)
    wording: Wording = field(default_factory=Wording)


_KEYS = [each.name for each in fields(ServiceConfig)]
_LISTS = "search", "required", "at_most", "at_least", "key", "changes", "several"
_WITHOUT_A_TABLE = "book", "changes", "describe", "synonyms", "dates"


def _choices(detail: str, value: Any) -> list[Any] | str | None:
    if isinstance(value, str) and value.lower() in DETAIL_TYPES:
        return None if value.lower() == ANY else value.lower()
    if type(value) is not list or not value:
        *types, last = reversed(DETAIL_TYPES)
        raise InputError(
            f"The detail {detail} is {value!r}. Give its type ({', '.join(types)}), "
            f"a list of its values, or {last}"
        )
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


def _capacity(value: Any) -> Capacity:
    entry = {"column": value} if isinstance(value, str) else value
    given = by_key(entry, Capacity._fields, "capacity", "{column: places, detail: people}")
    detail = given.get("detail")
    column = one_text(given.get("column"), "The column of capacity")
    return Capacity(column, None if detail is None else one_text(detail, "The detail of capacity"))


def _synonyms(slot: str, value: Any) -> dict[str, list[str]]:
    by_value = by_name(value, f"synonyms of {slot}", "{beginner: [novice]}")
    return {meant: some_names(words, f"synonyms of {meant}") for meant, words in by_value.items()}


def _entry(key: str, value: Any) -> Any:
    if key == "book":
        details = by_name({} if value is None else value, "book", "{day: [monday, friday]}")
        return {detail: _choices(detail, each) for detail, each in details.items()}
    if key == "describe":
        described = by_name(value, key, "{price: what one place costs}").items()
        return {slot: one_text(words, f"The description of {slot}") for slot, words in described}
    if key == "synonyms":
        slots = by_name(value, key, "{level: {beginner: [novice]}}")
        return {slot: _synonyms(slot, each) for slot, each in slots.items()}
    if key == "capacity":
        return _capacity(value)
    return some_names(value, key) if key in _LISTS else one_text(value, key)


def _service(entry: Any) -> ServiceConfig:
    written = by_key(entry, _KEYS, "it", "{table: clinics.csv, name: clinic}").items()
    given = {
        key: _entry(key, value) for key, value in written if value is not None or key == "book"
    }
    given["changes"] = _changes(given.get("changes", []), given.get("book"))
    config = ServiceConfig(**given)
    if config.decimal not in (None, ".", ","):
        raise InputError(f'decimal is {config.decimal!r}. Give "." or ","')
    if config.dates not in (None, *ORDERS):
        raise InputError(f"dates is {config.dates!r}. Give {' or '.join(ORDERS)}")
    if config.capacity and config.book is None:
        raise InputError("capacity needs book, with the details of a booking")
    if both := set(map(name_key, config.at_most)) & set(map(name_key, config.at_least)):
        raise InputError(f"{both.pop()} is in both at_most and at_least. Keep one")
    if config.table is None:
        if needy := [key for key in given if key not in _WITHOUT_A_TABLE and given[key]]:
            raise InputError(f"{needy[0]} needs a table. Name its file in table")
        if not config.book:
            raise InputError("it needs a table, or book with at least one detail")
    elif config.name is None:
        raise InputError("name is missing. Give the column by which a row is offered")
    elif (path := PurePosixPath(config.table)).is_absolute() or ".." in path.parts:
        raise InputError(f"{config.table} is outside the folder. Put it beside {FILE_NAME}")
    return config


def parse_config(document: Any, path: Path) -> FolderConfig:
    """Check the content of the file at `path`."""
    where, configs = str(path), {}
    try:
        keys = "services", "faq", "wording", "labels"
        top = by_key(document, keys, "it", "{services: {clinic: ...}}")
        faq = read_faq(top.get("faq") or {})
        wording = read_wording(top.get("wording") or {}, top.get("labels") or {})
        entries = by_name(top.get("services"), "services", "{clinic: {table: clinics.csv}}")
        if not 0 < len(entries) <= MOST_SERVICES:
            raise InputError(f"it has {len(entries)} services. Give 1 to {MOST_SERVICES}")
        for name, entry in entries.items():
            where = f"the service {name} of {path}"
            configs[name] = _service(entry)
    except InputError as error:
        cause = str(error)
        stop = "" if cause.endswith("?") else "."
        raise InputError(f"In {where}, {cause[0].lower()}{cause[1:]}{stop}") from None
    return FolderConfig(configs, faq, wording)


def read_config(path: Path) -> FolderConfig:
    return parse_config(read_document(path), path)
