"""Reads MultiWOZ's seven database files."""

from typing import Any

from ppo_tuner.dialogue.worlds.multiwoz.database import Tables
from ppo_tuner.dialogue.worlds.multiwoz.ontology import (
    COLUMNS,
    DOMAIN_NAMES,
    DOMAINS,
    SLOT_NAMES,
    members,
)
from ppo_tuner.dialogue.worlds.source import Source
from ppo_tuner.errors import InputError

_FILES = {domain: f"{domain}_db.json" for domain in DOMAIN_NAMES[:DOMAINS]}
_LIMIT = 64  # MiB; the real timetable takes 0.7


def read_tables(source: Source) -> Tables:
    if missing := [name for name in _FILES.values() if name not in source]:
        raise InputError(
            f"{source.path} lacks {', '.join(missing)}. Name the MultiWOZ folder that holds db/, "
            "or get it with `ppo-tuner data fetch multiwoz`."
        )
    tables = {}
    for domain, name in _FILES.items():
        content = source.read_json(name, _LIMIT)
        rows = _taxis(content) if domain == "taxi" else content
        tables[domain] = _rows(domain, rows, f"{name} in {source.path}")
    return tables


def _taxis(content: Any) -> list[dict[str, Any]]:
    """The file lists makes, not rows. Nothing checks a taxi's number, so it is made up."""
    if isinstance(content, list) and content:
        content = content[0]
    fields = content.items() if isinstance(content, dict) else ()
    makes = next((value for key, value in fields if key.lower() == "taxi_types"), None)
    if not isinstance(makes, list):
        return []
    return [
        {"car type": make, "phone": f"07700900{nth % 1000:03}"} for nth, make in enumerate(makes)
    ]


def _text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _rows(domain: str, content: Any, where: str) -> list[dict[str, str]]:
    if not (isinstance(content, list) and content and all(isinstance(r, dict) for r in content)):
        expected = 'a list "taxi_types"' if domain == "taxi" else "a list of objects, one a row"
        raise InputError(f"{where} holds no rows. It must hold {expected}.")
    columns = [SLOT_NAMES[slot] for slot in members(COLUMNS[DOMAIN_NAMES.index(domain)])]
    spelt = {column.lower(): column for column in columns}
    rows = [
        {spelt[k.lower()]: _text(v) for k, v in row.items() if k.lower() in spelt and v is not None}
        for row in content
    ]
    if absent := [column for column in columns if not any(column in row for row in rows)]:
        raise InputError(f"No row of {where} has {', '.join(absent)}. Add these fields.")
    return rows
