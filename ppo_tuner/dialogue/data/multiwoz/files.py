"""Reads MultiWOZ's seven database files."""

import logging
import math
from typing import Any

from ppo_tuner.common.text import readable
from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.data.multiwoz.database import Tables
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    COLUMNS,
    DOMAIN_NAMES,
    DOMAINS,
    SLOT_NAMES,
    members,
)
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.errors import InputError

_log = logging.getLogger(__name__)

_FILES = {domain: f"{domain}_db.json" for domain in DOMAIN_NAMES[:DOMAINS]}
_LIMIT = 64  # MiB; the real timetable takes 0.7
_TIMES = "leaveAt", "arriveBy"
_FLAGS = "parking", "internet"
_OTHER_SPELLINGS = {
    **dict.fromkeys(("true", "t", "y", "1", "1.0"), "yes"),
    **dict.fromkeys(("false", "f", "n", "0", "0.0"), "no"),
}
_MOST_NAMED = 10  # rows, in one message


def read_tables(source: Source) -> Tables:
    if missing := [name for name in _FILES.values() if name not in source]:
        raise InputError(
            f"{source.path} lacks {', '.join(missing)}. Name the MultiWOZ folder that holds db/, "
            "or get it with `ppo-tuner data fetch multiwoz`."
        )
    _warn_of_other_tables(source)
    tables = {}
    for domain, name in _FILES.items():
        content = source.read_json(name, _LIMIT)
        rows = _taxis(content) if domain == "taxi" else content
        tables[domain] = _rows(domain, rows, f"{name} in {source.path}")
    return tables


def _warn_of_other_tables(source: Source) -> None:
    # macOS puts a hidden twin of each file into an archive.
    tables = {name for name in source.files if name.endswith("_db.json") and name[0] != "."}
    if others := sorted(tables - set(_FILES.values())):
        _log.warning(
            "Nothing reads %s in %s: the MultiWOZ world has only its seven domains. To use a "
            "table of your own, put it in another folder and run `ppo-tuner data init` on it. "
            "See docs/services.md.",
            *(", ".join(others), source.path),
        )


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


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _first_few(faults: list[str]) -> str:
    shown = "; ".join(faults[:_MOST_NAMED])
    return f"{shown}; and {len(faults) - _MOST_NAMED:,} more" if faults[_MOST_NAMED:] else shown


def _timed_trains(rows: list[dict[str, Any]], where: str) -> list[dict[str, Any]]:
    """Return the trains whose times can be read. Any other would fit every time.

    A bare number is not read, as 5.25 or 1230 could each stand for several times.
    """
    kept, faults = [], []
    for nth, row in enumerate(rows, 1):
        for column in _TIMES:
            given = row.get(column, "")
            time = read_time(given) if isinstance(given, str) else None
            if time is None:
                name = readable(_text(row.get("trainID", "the train")), 40)
                faults.append(f"{name} in row {nth:,}, with {column} {given!r:.40}")
                break
            # The lexicon reads 5:00 itself, and stored fingerprints are of that spelling.
            if given.strip().zfill(5) != time:
                row[column] = time
        else:
            kept.append(row)
    advice = f'{_first_few(faults)}. Write each time as text, from "00:00" to "24:59".'
    if not kept:
        raise InputError(f"No train of {where} has times that can be read: {advice}")
    if faults:
        _log.warning("%s: trains whose times cannot be read are left out: %s", where, advice)
    return kept


def _standardise_flags(rows: list[dict[str, Any]], where: str) -> None:
    """Spell a hotel's parking and internet as users ask for them: yes or no."""
    faults = []
    for nth, row in enumerate(rows, 1):
        for column in _FLAGS:
            given = _text(row.get(column, "")).strip().lower()
            if given in _OTHER_SPELLINGS:
                row[column] = _OTHER_SPELLINGS[given]
            elif given not in ("yes", "no", "", "?"):  # the lexicon reads these itself
                faults.append(f"{column} {row[column]!r:.40} in row {nth:,}")
    if faults:
        _log.warning(
            "%s has values that fit neither yes nor no: %s. Write one of the two.",
            *(where, _first_few(faults)),
        )


def _rows(domain: str, content: Any, where: str) -> list[dict[str, str]]:
    if not (isinstance(content, list) and content and all(isinstance(r, dict) for r in content)):
        expected = 'a list "taxi_types"' if domain == "taxi" else "a list of objects, one a row"
        raise InputError(f"{where} holds no rows. It must hold {expected}.")
    columns = [SLOT_NAMES[slot] for slot in members(COLUMNS[DOMAIN_NAMES.index(domain)])]
    spelt = {column.lower(): column for column in columns}
    rows = [
        {spelt[k.lower()]: v for k, v in row.items() if k.lower() in spelt and not _is_missing(v)}
        for row in content
    ]
    if absent := [column for column in columns if not any(column in row for row in rows)]:
        raise InputError(f"No row of {where} has {', '.join(absent)}. Add these fields.")
    if domain == "train":
        rows = _timed_trains(rows, where)
    elif domain == "hotel":
        _standardise_flags(rows, where)
    return [{column: _text(value) for column, value in row.items()} for row in rows]
