"""The bookings of known users, by which a later session finds them again."""

import json
from collections.abc import Collection, Mapping, Sequence

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.serving.state import State
from ppo_tuner.dialogue.serving.store import Store
from ppo_tuner.dialogue.values import folded, name_key

_Key = tuple[str, str]  # a service and a reference


def _key(booking: State) -> _Key:
    return booking["service"], booking["values"].get(REFERENCE, "")


def in_own_words(service: Service, stored: Mapping[str, str]) -> dict[str, str]:
    """Return those of some stored values whose slots the service still has, as it spells them."""
    slots = {name: service.slots_by_key.get(name_key(name)) for name in stored}
    return {slot: stored[name] for name, slot in slots.items() if slot}


class Ledger:
    """Each user's bookings as a session stores them."""

    def __init__(self, store: Store, services: Mapping[str, Service]) -> None:
        self._store, self._services = store, services

    def _read(self, text: str | None) -> State | None:
        """Return None for a booking that is cancelled, or that no longer fits its service."""
        booking: State | None = json.loads(text) if text else None
        if booking is None or not (service := self._services.get(booking["service"])):
            return None
        booking |= {part: in_own_words(service, booking[part]) for part in ("values", "row")}
        return booking if all(slot in booking["values"] for slot in service.naming) else None

    def current(self, user: str, held: Sequence[State], named: Collection[str]) -> list[State]:
        """Return a session's bookings as they now stand, after any others that the user names."""
        if not (held or named):
            return []
        query = "SELECT service, reference, booking FROM ledger WHERE user = ? ORDER BY rowid"
        own = {(service, ref): text for service, ref, text in self._store.run(query, user)}
        keys = [*map(_key, held)]
        others = [
            self._read(own[key]) for key in own if folded(key[1]) in named and key not in keys
        ]
        standing = [self._read(own[_key(each)]) if _key(each) in own else each for each in held]
        return list(filter(None, others + standing))

    def record(self, user: str, before: Sequence[State], after: Sequence[State]) -> None:
        """Enter what one turn has changed."""
        gone = {_key(each): None for each in before if each not in after}
        made = {_key(b): json.dumps(b) for b in after if b not in before and _key(b)[1]}
        if gone or made:
            with self._store.transaction():
                for key, text in (gone | made).items():
                    self._store.run("REPLACE INTO ledger VALUES (?, ?, ?, ?)", user, *key, text)
