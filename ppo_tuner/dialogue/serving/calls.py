"""Makes the calls that a frame waits for, and gives it their answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo_tuner.dialogue.acts import BOOK, CANCEL, DONT_CARE, REFERENCE, UNAVAILABLE, UNSETTLED
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.serving import steps
from ppo_tuner.dialogue.serving.backends import Backend, BackendError, call, read_row
from ppo_tuner.dialogue.serving.memory import Memory
from ppo_tuner.dialogue.simulation import frame as f

_LOOKED_AT = 20  # results among which the row under discussion is sought


def values_of(intent: np.void, memory: Memory) -> dict[str, str]:
    """Return the values that a call gets, as `frame.call_values` does for the kernels."""
    is_change, believed = intent["changed"] != NOTHING, memory.named(memory.frame["belief"])
    row = memory.booking if is_change else memory.named(memory.frame["row"])
    values = {REFERENCE: row[REFERENCE]} if is_change else memory.named(intent["defaults"])
    for place in members(intent["parameters"]):
        slot = memory.service.slot_names[place]
        value = (row if intent["bound"] >> place & 1 else believed).get(slot, DONT_CARE)
        if value != DONT_CARE:
            values[slot] = value
    return {slot: value for slot, value in values.items() if value != DONT_CARE}


def _choose_row(search: np.void, memory: Memory, rows: Sequence[Any]) -> tuple[int, dict[str, str]]:
    """Move the cursor. Return the effect on the frame, and the row there."""
    frame, service = memory.frame, memory.service
    name = next((service.slot_names[place] for place in members(search["name"])), None)
    told = {service.slot_names[place] for place in members(search["facts"])}

    def row_at(place: int) -> dict[str, str]:
        row = read_row(rows[place], service.slots_by_key, name if search["lookup"] else None)
        return {slot: text for slot, text in row.items() if slot in told}

    held = {slot: text for slot, text in memory.named(frame["row"]).items() if slot in told}
    places = [memory.cursor, *range(_LOOKED_AT)] if frame["has_row"] else []
    found = next((at for at in places if at < len(rows) and row_at(at) == held), None)
    wants_next = frame["calls"] >> f.NEXT_ROW & 1
    if found is None:  # its cells may have changed, so an alternative is still a later row
        is_same_search = wants_next and frame["searched"]
        memory.cursor = (memory.cursor + 1) % len(rows) if is_same_search else 0
        return steps.NEW_ROW, row_at(memory.cursor)
    memory.cursor = found
    if not wants_next:
        return steps.KEEP_ROW, held
    if found + 1 == len(rows) and (found == 0 or not frame["exhausted"]):
        return steps.NO_OTHER_ROW, held
    memory.cursor = (found + 1) % len(rows)
    return steps.NEW_ROW, row_at(memory.cursor)


def _search(intents: np.ndarray, memory: Memory, backend: Backend) -> str | None:
    frame, service = memory.frame, memory.service
    search, name = intents[frame["search"]], service.intent_names[frame["search"]]
    try:
        rows = call(backend, service.name, name, values_of(search, memory))
        effect, row = _choose_row(search, memory, rows) if len(rows) else (steps.KEEP_ROW, {})
    except BackendError:
        if not frame["searched"]:  # the next turn searches again
            steps.take_answer(intents, memory.array, steps.KEEP_ROW, 0, memory.cells({}))
            frame["searched"] = frame["notices"] = 0
        return UNAVAILABLE
    steps.take_answer(intents, memory.array, effect, len(rows), memory.cells(row))
    return None


def _transact(intents: np.ndarray, memory: Memory, backend: Backend) -> str | None:
    """A call that went wrong may have taken effect all the same, so it is never resent."""
    intent, service = memory.frame["transaction"], memory.service
    name, values = service.intent_names[intent], values_of(intents[intent], memory)
    row, fault = None, UNSETTLED if values in memory.unsettled else None
    try:
        rows = [] if fault else call(backend, service.name, name, values)
        if len(rows):
            slots = service.slots_by_key | {REFERENCE: REFERENCE}
            row = read_row(rows[0], slots, REFERENCE if name == BOOK else None)
    except BackendError:
        memory.unsettled, fault = [*memory.unsettled, values], UNSETTLED
    if row is not None:
        reference = {REFERENCE: row.pop(REFERENCE)} if REFERENCE in row else {}
        if name in service.changes:
            memory.change_booking(None if name == CANCEL else values | reference)
        else:
            memory.add_booking(values | reference)
    effect = steps.FAILED if row is None else steps.SUCCEEDED
    steps.take_answer(intents, memory.array, effect, 0, memory.cells(row or {}))
    return fault


def make_calls(intents: np.ndarray, memory: Memory, backend: Backend) -> str | None:
    """Return UNAVAILABLE or UNSETTLED if the back end did not answer as it should."""
    if memory.frame["calls"] >> f.TRANSACT & 1:
        return _transact(intents, memory, backend)
    return _search(intents, memory, backend) if memory.frame["calls"] else None
