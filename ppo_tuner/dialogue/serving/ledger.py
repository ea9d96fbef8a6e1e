"""The bookings of known users, by which a later session finds them again."""

from collections.abc import Collection, Sequence

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.serving.state import State
from ppo_tuner.dialogue.values import folded

_Key = tuple[str, str]  # a service and a reference


def _key(booking: State) -> _Key:
    return booking["service"], booking["values"].get(REFERENCE, "")


class Ledger:
    """Each user's bookings as a session stores them, and None for one that is cancelled."""

    def __init__(self) -> None:
        self._by_user: dict[str, dict[_Key, State | None]] = {}

    def current(self, user: str, held: Sequence[State], named: Collection[str]) -> list[State]:
        """Return a session's bookings as they now stand, after any others that the user names."""
        own, keys = dict(self._by_user.get(user, {})), [*map(_key, held)]
        others = [own[key] for key in own if folded(key[1]) in named and key not in keys]
        return list(filter(None, [*others, *(own.get(_key(each), each) for each in held)]))

    def record(self, user: str, before: Sequence[State], after: Sequence[State]) -> None:
        """Enter what one turn has changed."""
        gone = {_key(each): None for each in before if each not in after}
        made = {_key(each): each for each in after if each not in before and _key(each)[1]}
        if gone or made:
            self._by_user.setdefault(user, {}).update(gone | made)
