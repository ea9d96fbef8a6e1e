"""Gives the fields of schemas and dialogues the types that they have in the published files."""

import json
from typing import Any

from ppo_tuner.dialogue.turn import SLOT_KINDS
from ppo_tuner.errors import InputError

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _wrong(field: str, value: Any, expected: str) -> InputError:
    return InputError(f"{field} is {json.dumps(value):.60}. Give {expected}.")


def _flag(owner: dict[str, Any], field: str) -> bool:
    value = owner[field]
    if value in (True, False):
        return bool(value)
    if (flag := _FLAGS.get(str(value).strip().lower())) is None:
        raise _wrong(f"{field} of {owner['name']}", value, "true or false")
    return flag


def _text(field: str, value: Any) -> str:
    if value is None or isinstance(value, list | dict):
        raise _wrong(field, value, "a text or a number")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _texts(field: str, value: Any) -> list[str]:
    """A lone value stands for a list of it, and null for an empty list."""
    if not isinstance(value, list):
        value = [] if value in (None, "", {}) else [value]
    return [item if type(item) is str else _text(f"An item of {field}", item) for item in value]


def _by_slot(field: str, value: Any) -> dict[str, Any]:
    """A slot whose value is null has none."""
    if not isinstance(value, dict):
        raise _wrong(field, value, "an object with a value for each slot")
    return {slot: each for slot, each in value.items() if each is not None}


def _row(field: str, value: Any) -> dict[str, str]:
    if isinstance(value, dict) and set(map(type, value.values())) == {str}:
        return value  # as nearly all are
    return {slot: _text(slot, each) for slot, each in _by_slot(field, value).items()}


def _normalise_intent(intent: dict[str, Any]) -> None:
    intent["is_transactional"] = _flag(intent, "is_transactional")
    for field in "required_slots", "result_slots":
        intent[field] = _texts(field, intent[field])
    optional = intent["optional_slots"] or {}
    defaults = _row(f"optional_slots of {intent['name']}", optional)
    intent["optional_slots"] = {slot: defaults.get(slot, "dontcare") for slot in optional}


def normalise_service(service: dict[str, Any]) -> dict[str, Any]:
    for slot in service["slots"]:
        slot["is_categorical"] = _flag(slot, "is_categorical")
    for intent in service["intents"]:
        _normalise_intent(intent)
    return service


def _normalise_action(action: dict[str, Any]) -> None:
    """The format lets an action leave out all but `act`."""
    act = action["act"] = str(action["act"]).strip().upper()
    action["slot"] = action.get("slot") or ""
    action["values"] = _texts("values", action.get("values"))
    action["canonical_values"] = _texts("canonical_values", action.get("canonical_values"))
    if act.lower() in SLOT_KINDS and not action["slot"]:
        raise InputError(f"An action {act} has no slot. Name the slot that it is about.")
    if act == "OFFER_INTENT" and not (action["canonical_values"] or action["values"]):
        raise InputError(f"An action {act} has no values. Name the intent that it offers.")


def _normalise_frame(frame: dict[str, Any]) -> None:
    for action in frame["actions"]:
        _normalise_action(action)
    if call := frame.pop("service_call", None):
        frame["service_call"] = call | {"parameters": _row("parameters", call["parameters"])}
        results = frame.get("service_results") or []
        if not isinstance(results, list):
            raise _wrong("service_results", results, "a list of objects, one a row")
        frame["service_results"] = [_row("An item of service_results", row) for row in results]
    if (state := frame.get("state")) and "slot_values" in state:
        given = _by_slot("slot_values", state["slot_values"] or {})
        spellings = {slot: _texts(slot, each) for slot, each in given.items()}
        state["slot_values"] = {slot: each for slot, each in spellings.items() if each}


def normalise_turn(turn: dict[str, Any]) -> None:
    speaker = str(turn["speaker"]).strip().upper()
    if speaker not in ("USER", "SYSTEM"):
        raise _wrong("speaker", turn["speaker"], '"USER" or "SYSTEM"')
    turn["speaker"] = speaker
    for frame in turn["frames"]:
        _normalise_frame(frame)
