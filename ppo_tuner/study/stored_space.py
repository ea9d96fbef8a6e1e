"""The space in a journal, which holds only texts for the options that are Python's objects."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ppo_tuner.space.objects import ADDRESS, brief, objects_in, stored_key, survives_json
from ppo_tuner.space.scales import identity
from ppo_tuner.study.journal import Event, last_event

_REPR = re.compile(rf"^<(class|function|built-in|ufunc) .*>$|{ADDRESS.pattern}")


def space_event(space: Any, events: Sequence[Event]) -> Event | None:
    """The event that stores a space, or None if it is the journal's last already."""
    objects, last = _keys_with_objects(space), last_event(events, "space")
    if last and identity(last.get("space")) == identity(space) and _objects(last) == objects:
        return None
    return {"event": "space", "space": space, "objects": objects}


def keys_with_lost_options(events: Sequence[Event]) -> list[str]:
    """The keys of the stored space whose options were not stored as they are."""
    return _objects(last) if (last := last_event(events, "space")) else []


def migrate_addresses(events: Sequence[Event], space: Any) -> dict[int, Any]:
    """The parameters, by trial, that name objects by their addresses, with the space's objects.

    A `space` event without `objects` has those. Only their order tells two lambdas apart.
    """
    known: dict[str, Any] = {}
    migrated = {}
    for event in events:
        if event["event"] == "space" and "objects" not in event:
            known |= _by_address(event.get("space"), space)
        elif event["event"] == "trial" and known:
            migrated[event["trial"]] = _replaced(event["parameters"], known)
    return migrated


def _objects(event: Event) -> list[str]:
    if isinstance(listed := event.get("objects"), list):
        return listed
    space = event.get("space")
    entries = space.items() if isinstance(space, dict) else ()
    return [key for key, entry in entries if any(map(_REPR.search, _texts(entry)))]


def _keys_with_objects(space: Any) -> list[str]:
    entries = space.items() if isinstance(space, dict) else ()
    return [stored_key(key) for key, entry in entries if not survives_json({key: _options(entry)})]


def _options(entry: Any) -> Any:
    """What of an entry may reach a trial. Its own list or tuple of options or bounds does not."""
    if not isinstance(entry, dict):
        return entry
    if "_name" in entry:
        return {key: _options(part) for key, part in entry.items()}
    if "_type" not in entry:
        return entry
    value, kind = entry["_value"], str(entry["_type"]).lower()
    if kind == "input_choice":
        return list(value["candidates"])
    return list(map(_options, value)) if kind.endswith("choice") else None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def _by_address(old: Any, space: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if not (isinstance(old, dict) and isinstance(space, dict)):
        return found
    for key, entry in space.items():
        texts, objects = defaultdict(list), defaultdict(list)
        for text in filter(ADDRESS.search, _texts(old.get(stored_key(key)))):
            texts[ADDRESS.sub("", text)].append(text)
        for each in objects_in(entry):
            objects[brief(each)].append(each)
        for shown, alike in texts.items():
            if len(alike) == len(objects[shown]):
                found.update(zip(alike, objects[shown], strict=True))
    return found


def _replaced(value: Any, known: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(part, known) for key, part in value.items()}
    if isinstance(value, list):
        return [_replaced(part, known) for part in value]
    return known.get(value, value) if isinstance(value, str) else value
