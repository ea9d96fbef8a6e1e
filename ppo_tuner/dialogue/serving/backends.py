"""What answers a bot's calls, and how a caller's back end is made to do that."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime
from functools import cached_property
from itertools import islice, product
from typing import Any, NamedTuple, Protocol

from ppo_tuner.common.text import readable
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.serving.store import Store
from ppo_tuner.dialogue.values import as_text, name_key
from ppo_tuner.dialogue.wishes import admits, conditions_of, is_plain, own_rule

_log = logging.getLogger(__name__)

# Takes a service, an intent, its values and perhaps `context`. Returns rows, or an awaitable.
Backend = Callable[..., Any]
Found = Sequence[Mapping[str, Any]]

ASYNC_SECONDS = 30.0  # that an async back end has by default
_MOST_SEARCHES = 32  # into which one with several values is divided


class Refused(Exception):  # noqa: N818
    """A back end raises this to turn a call down. The user hears its reason."""


class NoRoomError(Refused):
    """A row has too few places."""

    def __init__(self, left: int) -> None:
        self.left = left


class PastError(Refused):
    """A row has already begun."""


class BackendError(Exception):
    """The back end raised, or returned something other than rows. It is logged when made."""

    def __init__(self, message: str, cause: BaseException | None = None) -> None:
        super().__init__(message)
        _log.error("%s The user gets an apology.", message, exc_info=cause)


class CallContext(NamedTuple):
    """What a back end gets as `context`."""

    user: str | None
    key: str | None  # the same whenever the same transaction is sent again; None in a search
    now: datetime | None


class Desk(Protocol):
    """The back end as a bot sees it. Both calls may raise Refused or BackendError."""

    can_resend: bool  # a transaction, as it knows one that it has had by its key

    def search(
        self, service: Service, intent: str, wishes: Mapping[str, str], room: int, call: CallContext
    ) -> Found:
        """Return the rows that meet the wishes, have `room` places left, and have not begun."""

    def transact(
        self, service: Service, intent: str, values: Mapping[str, str], call: CallContext
    ) -> Found:
        """Return one row if the transaction was made, and none if not."""


def read_row(row: Any, service: Service, needed: str | None = None) -> dict[str, str]:
    """Return a row's filled cells and any reference, by their slots. Others are ignored."""
    if not isinstance(row, Mapping):
        raise BackendError(f"The back end gave {readable(repr(row), 80)} as a row, no dictionary.")
    cells = {}
    for column, cell in row.items():
        if slot := service.slots_by_key.get(name_key(str(column))):
            if (text := as_text(cell)) is None:
                raise BackendError(f"The back end gave a {type(cell).__name__} as the {slot}.")
            cells[slot] = service.as_cell(slot, text)
    if needed and not cells.get(needed):
        raise BackendError(f"The back end gave a row without its {needed}.")
    return {slot: text for slot, text in cells.items() if text}


def _takes_context(backend: Backend) -> bool:
    try:
        return "context" in inspect.signature(backend).parameters
    except ValueError:  # a built-in function has none
        return False


def _in_a_thread(work: Callable[[], Any]) -> Future[Any]:
    """A pool's thread would keep the program from ending while a call hangs."""
    future = Future[Any]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class CallerDesk:
    """The `Desk` around a caller's function, which knows only each column's own rule."""

    def __init__(self, backend: Backend, seconds: float | None, store: Store) -> None:
        self._backend, self._seconds, self._store = backend, seconds, store
        self.can_resend, self._lock = _takes_context(backend), threading.Lock()

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """One for all calls, so that a back end can keep its connections."""
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        return loop

    def _awaited(self, pending: Awaitable[Any]) -> Any:
        async def wait() -> Any:
            return await pending

        with self._lock:
            future = asyncio.run_coroutine_threadsafe(wait(), self._loop)
        try:
            return future.result(self._seconds or ASYNC_SECONDS)
        finally:
            future.cancel()

    def transact(
        self, service: Service, intent: str, values: Mapping[str, str], call: CallContext
    ) -> Found:
        """The store knows of the call while it lasts, in case the process is killed then."""
        was_sent = self._store.run("SELECT 1 FROM unanswered WHERE key = ?", call.key)
        self._store.run("REPLACE INTO unanswered VALUES (?, ?)", call.key, call.user)
        try:
            if was_sent and not self.can_resend:
                raise BackendError(
                    f"{intent} of {service.name} was cut off, and is not sent again."
                )
            with self._store.paused():
                rows = self._call(service, intent, values, call)
        except (BackendError, Refused):  # which the session remembers
            self._forget(call)
            raise
        self._forget(call)
        return rows

    def _forget(self, call: CallContext) -> None:
        self._store.run("DELETE FROM unanswered WHERE key = ?", call.key)

    def _call(
        self, service: Service, intent: str, values: Mapping[str, str], call: CallContext
    ) -> Found:
        def work() -> Any:
            more = {"context": call} if self.can_resend else {}
            return self._backend(service.name, intent, dict(values), **more)

        try:
            rows = _in_a_thread(work).result(self._seconds) if self._seconds else work()
            rows = self._awaited(rows) if inspect.isawaitable(rows) else rows
        except Refused:
            raise
        except Exception as error:
            failure = f"The back end failed in {intent} of {service.name}."
            raise BackendError(failure, error) from error
        if isinstance(rows, str | bytes) or not isinstance(rows, Sequence):
            shown = readable(repr(rows), 80)
            raise BackendError(
                f"{intent} of {service.name} returned {shown}, not a list of dictionaries."
            )
        return rows

    def search(
        self, service: Service, intent: str, wishes: Mapping[str, str], room: int, call: CallContext
    ) -> Found:
        """What the back end cannot be told, its rows are checked for."""
        options = [_plain_values(service, intent, *pair) for pair in wishes.items()]
        searches = [
            {slot: value for slot, value in zip(wishes, values, strict=True) if value}
            for values in islice(product(*options), _MOST_SEARCHES)
        ]
        with self._store.paused():
            answers = [self._call(service, intent, values, call) for values in searches]
        checked = {slot: wish for slot, wish in wishes.items() if not is_plain(wish)}
        if not (checked or service.terms.places or (call.now and service.terms.when)):
            return answers[0]
        rows = {tuple(read_row(row, service).items()): None for rows in answers for row in rows}
        return [
            row
            for row in map(dict, rows)
            if service.has_room(row, room)
            and not service.has_begun(row, call.now)
            and all(_meets(service, row, *pair) for pair in checked.items())
        ]


def _plain_values(service: Service, intent: str, name: str, wish: str) -> Sequence[str | None]:
    """Return values whose searches together find all that meets a wish. None leaves it out."""
    slot = service.slot(name)
    conditions = conditions_of(slot, wish)
    if own := [value for operator, value in conditions if operator == own_rule(slot)]:
        return own
    if name not in service.required[intent]:
        return [None]
    if slot.limit:  # it is sent at its loosest, since the rows are checked
        return [*slot.spellings.values()][-1 if slot.limit == "at most" else 0 :][:1]
    return [v for v in slot.spellings.values() if admits(slot, conditions, v)][:_MOST_SEARCHES]


def _meets(service: Service, row: Mapping[str, str], name: str, wish: str) -> bool:
    slot, cell = service.slot(name), service.sized(name, row.get(name, ""))
    return bool(cell) and admits(slot, conditions_of(slot, wish), cell)
