"""Calls a caller's back end, and turns whatever goes wrong there into one error."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ppo_tuner.common.text import readable
from ppo_tuner.dialogue.values import as_text, name_key

_log = logging.getLogger(__name__)

# Takes a service, an intent and its values, and returns rows.
Backend = Callable[[str, str, dict[str, str]], Sequence[Mapping[str, Any]]]


class BackendError(Exception):
    """The back end raised, or returned something other than rows. It is logged when made."""

    def __init__(self, message: str, cause: Exception | None = None) -> None:
        super().__init__(message)
        _log.error("%s The user gets an apology.", message, exc_info=cause)


def call(backend: Backend, service: str, intent: str, values: Mapping[str, str]) -> Sequence[Any]:
    """Return the back end's rows, each of which `read_row` must still check."""
    try:
        rows: Any = backend(service, intent, dict(values))
    except Exception as error:
        raise BackendError(f"The back end failed in {intent} of {service}.", error) from error
    if isinstance(rows, str | bytes) or not isinstance(rows, Sequence):
        shown = readable(repr(rows), 80)
        raise BackendError(f"{intent} of {service} returned {shown}, not a list of dictionaries.")
    return rows


def read_row(row: Any, slots: Mapping[str, str], needed: str | None) -> dict[str, str]:
    """Return the filled cells of the slots, which are given by `name_key`. Others are ignored."""
    if not isinstance(row, Mapping):
        raise BackendError(f"The back end gave {readable(repr(row), 80)} as a row, no dictionary.")
    cells = {}
    for column, cell in row.items():
        if slot := slots.get(name_key(str(column))):
            if (text := as_text(cell)) is None:
                raise BackendError(f"The back end gave a {type(cell).__name__} as the {slot}.")
            cells[slot] = text
    if needed and not cells.get(needed):
        raise BackendError(f"The back end gave a row without its {needed}.")
    return {slot: text for slot, text in cells.items() if text}
