"""Turns what a user gives, text or acts, into checked acts."""

import inspect
import numbers
import threading
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ppo_tuner.common.text import did_you_mean, readable
from ppo_tuner.dialogue.acts import Act, Topic
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.values import as_text
from ppo_tuner.dialogue.wishes import OPERATORS
from ppo_tuner.errors import InputError

if TYPE_CHECKING:
    from ppo_tuner.dialogue.language.understanding import Understander

USER_KINDS = (
    "greet", "inform_intent", "affirm_intent", "negate_intent", "inform", "request",
    "request_alts", "select", "affirm", "negate", "thank_you", "goodbye",
)  # fmt: skip
MOST_ACTS = 32  # in a user's turn
LONGEST_TEXT = 1000  # characters

# Takes a text, and perhaps `after` and `now`. Returns acts.
OwnUnderstander = Callable[..., Iterable[Act]]

_EXAMPLE = 'Act("inform", "clinic", "area", "north")'


def _checked(act: Any) -> Act:
    """Return a user's act with its kind in lower case, and its value as text."""
    if not isinstance(act, Act):
        raise InputError(f"{readable(repr(act), 80)} is no Act. Give acts such as {_EXAMPLE}.")
    kind, confidence = str(act.kind).lower(), act.confidence
    if kind not in USER_KINDS:
        advice = did_you_mean(kind, USER_KINDS) or f"The kinds are {', '.join(USER_KINDS)}."
        raise InputError(f"A user has no act {act.kind!r}. {advice}")
    if not (isinstance(confidence, numbers.Real) and 0 <= float(confidence) <= 1):
        raise InputError(f"The confidence of {kind} is {confidence!r}. Give a number from 0 to 1.")
    if not all(name is None or isinstance(name, str) for name in (act.service, act.slot)):
        raise InputError(f"The service and the slot of {kind} must be text, as in {_EXAMPLE}.")
    if kind in ("inform", "request") and not act.slot:
        raise InputError(f"{kind} needs a slot, as in {_EXAMPLE}.")
    value = None if act.value is None else as_text(act.value)
    if value is None and (kind == "inform" or act.value is not None):
        raise InputError(
            f"The value of {act.slot or kind} is {act.value!r}. Give text or a number."
        )
    if act.operator not in (None, *OPERATORS):
        raise InputError(
            f"The operator of {kind} is {act.operator!r}. Give {', '.join(OPERATORS)}."
        )
    return Act(kind, act.service or None, act.slot or None, value, float(confidence), act.operator)


def checked_turn(acts: Any) -> list[Act]:
    is_one = isinstance(acts, Act | str | bytes) or not isinstance(acts, Iterable)
    given = [acts] if is_one else list(acts)
    if len(given) > MOST_ACTS:
        raise InputError(f"A turn has {len(given)} acts. Give at most {MOST_ACTS}.")
    return [_checked(act) for act in given]


class Listener:
    """Reads text with our understander, or with the owner's."""

    def __init__(self, offering: Offering, own: OwnUnderstander | None) -> None:
        self._offering, self._own = offering, own
        self._parameters = inspect.signature(own).parameters if own else {}
        self._ours: Understander | None = None
        self._lock = threading.Lock()

    def _understander(self) -> "Understander":
        """It indexes every value, which a bot that gets only acts is spared."""
        from ppo_tuner.dialogue.language.understanding import Understander

        with self._lock:
            self._ours = self._ours or Understander(self._offering)
        return self._ours

    def understand(
        self, text: Any, after: Sequence[Act], now: datetime | None, topic: Topic | None
    ) -> list[Act]:
        if not isinstance(text, str):
            raise InputError(f"{readable(repr(text), 80)} is no text. Give what the user wrote.")
        if len(text) > LONGEST_TEXT:
            raise InputError(
                f"The text has {len(text):,} characters. Give at most {LONGEST_TEXT:,}."
            )
        if self._own is None:
            return self._understander()(text, after, now, topic)[:MOST_ACTS]
        from ppo_tuner.dialogue.language.understanding.answers import without_doubtful_yes

        given = {"after": list(after), "now": now}
        wanted = {name: value for name, value in given.items() if name in self._parameters}
        return without_doubtful_yes(checked_turn(self._own(text, **wanted)), text, after)
