"""Runs trials in worker processes, which stay alive from one trial to the next."""

import multiprocessing
import os
import re
import threading
from collections.abc import Mapping
from concurrent.futures import BrokenExecutor, Future
from multiprocessing import connection

import cloudpickle
import loky

from ppo_tuner.errors import InputError
from ppo_tuner.study import worker
from ppo_tuner.study.interrupts import uninterrupted
from ppo_tuner.study.outcome import Objective, Outcome
from ppo_tuner.study.trial import Trial

_THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


class _Worker:
    """One process in a pool of its own, since a death breaks a pool with all its trials."""

    def __init__(self, pickled_objective: bytes, environment: dict[str, str]) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        self.pool = loky.ProcessPoolExecutor(
            1,
            initializer=worker.start,
            initargs=(far_end, pickled_objective, os.getpid()),
            env=environment,
        )
        self._far_end = far_end  # kept open, so that a death is not read as a request

    def answer(self, trial: Trial) -> None:
        """Answers one call that its trial has made to the study."""
        method, *arguments = self.pipe.recv()
        try:
            answer = getattr(trial.host, method)(*arguments)
        except InputError as error:
            answer = error
        self.pipe.send(answer)

    def close(self, kill: bool) -> None:
        self.pool.shutdown(kill_workers=kill)
        self.pipe.close()
        self._far_end.close()


class Workers:
    """This runner has a process for each slot. One that dies fails its own trial, and is replaced.

    Args:
        objective: It is pickled once, by value if it comes from a script or a notebook.
        slots: The number of processes; -1 is one for each core.
        environment: Variables to set in them.
    """

    def __init__(
        self, objective: Objective, slots: int, environment: Mapping[str, str] | None = None
    ) -> None:
        try:
            self._pickled = cloudpickle.dumps(objective)
        except Exception as error:  # an object's own __reduce__ may raise anything
            raise InputError(
                f"The objective cannot be sent to worker processes: {error}. Make what it uses, "
                "such as a connection, inside it, or give n_jobs=1."
            ) from error
        slots = loky.cpu_count() if slots == -1 else slots
        # Otherwise each worker's libraries would start a thread for every core.
        threads = os.environ.get(_THREAD_VARIABLES[0]) or str(max(loky.cpu_count() // slots, 1))
        shares = {name: os.environ.get(name, threads) for name in _THREAD_VARIABLES}
        self.slots, self._environment = slots, shares | dict(environment or {})
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, tuple[Trial, Future[Outcome]]] = {}
        self._bell, self._bell_rope = multiprocessing.Pipe(duplex=False)  # rung at each end
        self._ringing = threading.Lock()

    def start(self, trial: Trial) -> None:
        chosen = self._idle.pop() if self._idle else _Worker(self._pickled, self._environment)
        try:
            future = chosen.pool.submit(worker.run, trial)
        except BrokenExecutor:  # it died between two trials
            chosen.close(kill=True)
            self.start(trial)
            return
        self._busy[chosen] = trial, future
        future.add_done_callback(self._ring)

    def wait(self) -> None:
        while not any(future.done() for _, future in self._busy.values()):
            ready = connection.wait([self._bell, *(each.pipe for each in self._busy)])
            with uninterrupted():
                if self._bell in ready:
                    self._bell.recv_bytes()
                for each, (trial, _) in self._busy.items():
                    if each.pipe in ready:
                        each.answer(trial)

    def collect(self) -> list[tuple[Trial, Outcome]]:
        ended = []
        while self._bell.poll():
            self._bell.recv_bytes()
        for each, (trial, future) in list(self._busy.items()):
            if not future.done():
                continue
            del self._busy[each]
            if error := future.exception():
                each.close(kill=True)
                ended.append((trial, Outcome(failure=_cause_of_death(error))))
            else:
                self._idle.append(each)
                ended.append((trial, future.result()))
        return ended

    def close(self) -> None:
        for each in [*self._busy, *self._idle]:
            each.close(kill=each in self._busy)
        self._busy, self._idle = {}, []

    def _ring(self, future: Future[Outcome]) -> None:
        with self._ringing:
            self._bell_rope.send_bytes(b".")


def _cause_of_death(error: BaseException) -> str:
    """The pool's own message is a paragraph, with the exit code in it as {SIGKILL(-9)}."""
    if found := re.search(r"\{(SIG\w+|\w+\(-?\d+\))", str(error)):
        hint = ", perhaps for lack of memory" if found[1] == "SIGKILL" else ""
        return f"its worker process died with {found[1]}{hint}"
    return f"its worker process failed: {error}"
