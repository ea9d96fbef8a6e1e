"""Runs trials in worker processes, which stay alive from one trial to the next."""

import contextlib
import io
import logging
import math
import multiprocessing
import os
import pickle
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from multiprocessing import connection
from typing import Any

import loky

from ppo_tuner.common.offspring import Offspring, list_children
from ppo_tuner.common.text import signal_name
from ppo_tuner.errors import InputError
from ppo_tuner.study.interrupts import uninterrupted
from ppo_tuner.study.outcome import Objective, Outcome
from ppo_tuner.study.runners import worker
from ppo_tuner.study.runners.base import Runner
from ppo_tuner.study.runners.pickling import pickled_objective
from ppo_tuner.study.trial import Trial

_log = logging.getLogger(__name__)

_THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
_POLL_SECONDS = 0.05
_ROUND_SECONDS = 1.0  # a worker's forks keep its pipes open, so those do not tell of its death
# Between two looks at the workers' offspring, which list every process. It grows as trials run.
_WATCH_SECONDS, _LONGEST_WATCH = 1.0, 30.0
_PRUNED = Outcome(pruned=True)
_GRACE_SECONDS = 3.0  # in which a dismissed worker may finish its threads and its exit handlers


class _Worker:
    """One process, with a pipe for its trials and one for their calls to the study."""

    def __init__(self, pickled: bytes, environment: dict[str, str], slot: int) -> None:
        self.slot, self.begun = slot, math.inf  # when its trial entered the objective
        self.jobs, far_jobs = multiprocessing.Pipe()
        self.calls, far_calls = multiprocessing.Pipe()
        mark = f"PPO_TUNER_WORKER_{secrets.token_hex(8).upper()}"  # a nested study adds its own
        # Unlike multiprocessing's own, loky's processes do not run the main script again.
        self._process = loky.backend.get_context("loky").Process(
            target=worker.serve,
            args=(far_jobs, far_calls, pickled, os.getpid(), mark),
            env=environment | {mark: "1"},
        )
        with far_jobs, far_calls:
            self._process.start()
        self.offspring = Offspring(self._process.pid, mark)

    @property
    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def send(self, job: bytes) -> None:
        self.begun = math.inf
        with contextlib.suppress(OSError):  # it has just died, which `hear` will find
            self.jobs.send_bytes(job)

    def hear(self, trial: Trial) -> Outcome | None:
        """Answers its trial's call, if there is one. Returns the outcome once there is one."""
        try:
            if self.is_alive:
                if self.calls.poll():
                    self._answer(trial)
                return self.jobs.recv() if self.jobs.poll() else None
        except (EOFError, OSError):
            self.await_exit(time.monotonic() + _GRACE_SECONDS)
        self.kill()
        return Outcome(failure=_cause_of_death(self._process.exitcode))

    def _answer(self, trial: Trial) -> None:
        method, *arguments = self.calls.recv()
        if method == worker.BEGUN:
            self.begun = time.monotonic()
            return
        try:
            answer = getattr(trial.host, method)(*arguments)
        except InputError as error:
            answer = error
        self.calls.send(answer)

    def await_exit(self, deadline: float) -> bool:
        while self.is_alive and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return not self.is_alive

    def kill(self) -> None:
        """Ends it, with all that it has started."""
        self.offspring.kill()
        self.await_exit(time.monotonic() + _GRACE_SECONDS)
        self.jobs.close()
        self.calls.close()


class _TrialPickler(pickle.Pickler):
    """Sends an option as its index, so that it is the very object that the objective knows."""

    def __init__(self, file: io.BytesIO, indices: dict[int, int]) -> None:
        super().__init__(file)
        self._indices = indices

    def persistent_id(self, value: Any) -> int | None:
        return self._indices.get(id(value))


class Workers(Runner):
    """This runner has a process for each slot. One that dies fails its own trial, and is replaced.

    Whatever a worker has started ends with it.

    Args:
        objective: It is pickled once, by value if it comes from a script or a notebook.
        slots: The number of processes; -1 is one for each core.
        environment: Variables to set in them.
        options: The objects among the space's options, which are pickled with the objective.
        seconds: A trial that runs longer is killed, and has the outcome `late`.
        gpus: For each slot, the devices that its trials see. There are no more slots than those.
    """

    def __init__(
        self,
        objective: Objective,
        slots: int,
        environment: Mapping[str, str] | None = None,
        options: Sequence[Any] = (),
        *,
        seconds: float | None = None,
        late: Outcome = _PRUNED,
        gpus: Sequence[str] = (),
    ) -> None:
        self._pickled = pickled_objective(objective, options, list(options))
        self._indices = {id(option): index for index, option in enumerate(options)}
        slots = loky.cpu_count() if slots == -1 else slots
        super().__init__(slots := min(slots, len(gpus) or slots))
        # Otherwise each worker's libraries would start a thread for every core.
        threads = os.environ.get(_THREAD_VARIABLES[0]) or str(max(loky.cpu_count() // slots, 1))
        shares = {name: os.environ.get(name, threads) for name in _THREAD_VARIABLES}
        devices = [{"CUDA_VISIBLE_DEVICES": each} for each in gpus] or [{}] * slots
        self._environments = [shares | dict(environment or {}) | each for each in devices]
        self._seconds, self._late = seconds or math.inf, late
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Trial] = {}
        self._next_round = self._last_start = self._last_watch = time.monotonic()

    def start(self, trial: Trial) -> None:
        _TrialPickler(job := io.BytesIO(), self._indices).dump(trial)
        while self._idle and not self._idle[-1].is_alive:  # it died between two trials
            self._idle.pop().kill()
        chosen = self._idle.pop() if self._idle else self._new_worker()
        self._busy[chosen], self._last_start = trial, time.monotonic()
        chosen.send(job.getvalue())

    def _new_worker(self) -> _Worker:
        slot = min(set(range(self.slots)) - {each.slot for each in self._busy})
        return _Worker(self._pickled, self._environments[slot], slot)

    def wait(self) -> None:
        while not self._ended:
            pipes = {pipe: each for each in self._busy for pipe in (each.jobs, each.calls)}
            limit = min(each.begun for each in self._busy) + self._seconds
            pause = max(min(self._next_round, limit) - time.monotonic(), 0)
            ready = {pipes[pipe] for pipe in connection.wait(list(pipes), pause)}  # type: ignore[index]
            with uninterrupted():
                is_round = time.monotonic() >= min(self._next_round, limit)
                self._listen(list(self._busy) if is_round else ready)
                if is_round:
                    self._next_round = time.monotonic() + _ROUND_SECONDS
                age = max(self._last_watch - self._last_start, _WATCH_SECONDS)
                if time.monotonic() >= self._last_watch + min(age, _LONGEST_WATCH):
                    self._watch(self._busy)

    def collect(self) -> list[tuple[Trial, Outcome]]:
        self._listen(list(self._busy))
        return super().collect()

    def close(self) -> None:
        """Kills the busy workers. The idle may exit by themselves, unless Ctrl-C says otherwise."""
        try:
            with uninterrupted():
                self._watch(self._idle)
                while self._busy:
                    self._busy.popitem()[0].kill()
                for each in self._idle:
                    each.send(worker.DISMISSAL)
            deadline = time.monotonic() + _GRACE_SECONDS
            if not all(each.await_exit(deadline) for each in self._idle):
                _log.warning(
                    "A trial has left a thread or a process running, which is ended now. "
                    "If its work matters, wait for it in the objective."
                )
        finally:
            with uninterrupted():
                while self._idle:
                    self._idle.pop().kill()

    def _watch(self, workers: Iterable[_Worker]) -> None:
        children, self._last_watch = list_children(), time.monotonic()
        for each in workers:
            each.offspring.watch(children)

    def _listen(self, workers: Iterable[_Worker]) -> None:
        for each in workers:
            outcome = each.hear(self._busy[each])
            if outcome is None and time.monotonic() >= each.begun + self._seconds:
                each.kill()
                outcome = self._late
            if outcome is not None:
                self._ended.append((self._busy.pop(each), outcome))
                if not each.jobs.closed:
                    self._idle.append(each)


def _cause_of_death(code: int | None) -> str:
    if code is None or code >= 0:
        return f"its worker process died with exit code {code}"
    name = signal_name(-code)
    hint = ", perhaps for lack of memory" if name == "SIGKILL" else ""
    return f"its worker process died with {name}{hint}"
