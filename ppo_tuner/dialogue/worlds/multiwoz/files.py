"""Reads MultiWOZ's seven database files from a folder or a zip archive."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from ppo_tuner.dialogue.worlds.multiwoz.database import Tables
from ppo_tuner.dialogue.worlds.multiwoz.ontology import (
    COLUMNS,
    DOMAIN_NAMES,
    DOMAINS,
    SLOT_NAMES,
    members,
)
from ppo_tuner.errors import InputError

_FILES = {domain: f"{domain}_db.json" for domain in DOMAIN_NAMES[:DOMAINS]}
# Where the files lie below the path given: in MultiWOZ, and in a copy of ConvLab-2.
_PLACES = ("db", ".", "multiwoz/db", "data/multiwoz/db")
_LARGEST_FILE = 64 << 20  # the real timetable takes 0.7 MiB


def read_tables(path: Path) -> Tables:
    if path.is_dir():
        found = [
            {file.name: file for file in (path / place).glob("*_db.json")} for place in _PLACES
        ]
        files = max(found, key=len)
        sizes = {name: file.stat().st_size for name, file in files.items()}
        return _read(path, sizes, lambda name: files[name].read_bytes())
    try:
        with zipfile.ZipFile(path) as archive:
            entries = {PurePosixPath(entry.filename).name: entry for entry in archive.infolist()}
            sizes = {name: entry.file_size for name, entry in entries.items()}
            return _read(path, sizes, lambda name: archive.read(entries[name]))
    except zipfile.BadZipFile as error:
        raise InputError(
            f"{path} is neither a folder nor a whole zip archive ({error}). "
            "Name the MultiWOZ folder that holds db/."
        ) from None


def _read(path: Path, sizes: dict[str, int], read: Callable[[str], bytes]) -> Tables:
    if missing := [name for name in _FILES.values() if name not in sizes]:
        raise InputError(
            f"{path} lacks {', '.join(missing)}. Name the MultiWOZ folder that holds db/."
        )
    tables = {}
    for domain, name in _FILES.items():
        where = f"{name} in {path}"
        if sizes[name] > _LARGEST_FILE:
            raise InputError(f"{where} is over the limit of {_LARGEST_FILE >> 20} MiB.")
        try:
            content = json.loads(read(name))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{where} is not valid JSON ({error}). Copy it again.") from None
        tables[domain] = _rows(domain, _taxis(content) if domain == "taxi" else content, where)
    return tables


def _taxis(content: Any) -> list[dict[str, Any]]:
    """The file lists makes, not rows. Nothing checks a taxi's number, so it is made up."""
    if isinstance(content, list) and content:
        content = content[0]
    makes = content.get("taxi_types") if isinstance(content, dict) else None
    if not isinstance(makes, list):
        return []
    return [
        {"car type": make, "phone": f"07700900{nth % 1000:03}"} for nth, make in enumerate(makes)
    ]


def _rows(domain: str, content: Any, where: str) -> list[dict[str, str]]:
    if not (isinstance(content, list) and content and all(isinstance(r, dict) for r in content)):
        expected = 'a list "taxi_types"' if domain == "taxi" else "a list of objects, one a row"
        raise InputError(f"{where} holds no rows. It must hold {expected}.")
    columns = [SLOT_NAMES[slot] for slot in members(COLUMNS[DOMAIN_NAMES.index(domain)])]
    rows = [
        {column: str(row[column]) for column in columns if row.get(column) is not None}
        for row in content
    ]
    if absent := [column for column in columns if not any(column in row for row in rows)]:
        raise InputError(f"No row of {where} has {', '.join(absent)}. Add these fields.")
    return rows
