"""Runs each user's requests in their order, and turns away those that are too many."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException

MOST_WAITING = 2000  # requests, of all users
_THREADS = 256  # and so users who can wait for a slow back end before others notice
_MINUTE = 60

Result = TypeVar("Result")


class Allowance:
    """Each user may send `rate` messages at once, and earns as many again in a minute.

    It goes by users, since behind a proxy all have one address.
    """

    def __init__(self, rate: int) -> None:
        self._cost = _MINUTE / rate
        self._paid_at = OrderedDict[str, float]()  # when each has its whole allowance again

    def spend(self, user: str, now: float) -> float:
        """Count a message, or return the seconds for which it is too early."""
        while self._paid_at and next(iter(self._paid_at.values())) <= now:
            self._paid_at.popitem(last=False)
        paid_at = max(self._paid_at.get(user, now), now) + self._cost
        if (early := round(paid_at - now - _MINUTE, 3)) > 0:
            return early
        self._paid_at[user] = paid_at
        self._paid_at.move_to_end(user)
        return 0


class Queue:
    """Use it from one event loop."""

    def __init__(self, rate: int) -> None:
        self._allowance, self._threads = Allowance(rate), CapacityLimiter(_THREADS)
        self._locks = WeakValueDictionary[str, asyncio.Lock]()
        self._waiting = 0

    async def run(self, user: str, work: Callable[..., Result], *arguments: object) -> Result:
        """Call `work(user, *arguments)` in a thread, once the user's earlier calls have ended."""
        if self._waiting >= MOST_WAITING:
            raise HTTPException(503, "The server is busy. Please try again.", {"Retry-After": "5"})
        if early := self._allowance.spend(user, time.monotonic()):
            headers = {"Retry-After": str(math.ceil(early))}
            raise HTTPException(429, "That is too many messages. Please wait a moment.", headers)
        lock = self._locks.setdefault(user, asyncio.Lock())
        self._waiting += 1
        try:
            async with lock:
                return await to_thread.run_sync(work, user, *arguments, limiter=self._threads)
        finally:
            self._waiting -= 1
