"""Runs each trial as a Slurm job, which outlives the process that has submitted it."""

import hashlib
import logging
import math
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cloudpickle

from ppo_tuner.common.text import last_error, readable
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.interrupts import uninterrupted
from ppo_tuner.study.outcome import Objective, Outcome
from ppo_tuner.study.runners import slurm_job
from ppo_tuner.study.runners.base import Runner
from ppo_tuner.study.runners.mail import Inbox
from ppo_tuner.study.trial import Trial

_log = logging.getLogger(__name__)

_LOG_NAME = "slurm.log"
_POLL_SECONDS = 0.5  # between two looks at the mail
# Between two questions to the controller, which others need too: once a job is done, and before.
_SOON, _LATER = 1.0, 10.0
_FILE_LAG = 90.0  # seconds, after which a network file system shows a job's last words
_UNKNOWN = "UNKNOWN"  # the controller forgets a job some minutes after its end
_LOST = "PREEMPTED", "NODE_FAIL", "BOOT_FAIL"
_STOPPED = {
    "TIMEOUT": "its job reached its time limit",
    "DEADLINE": "its job reached its deadline",
    "OUT_OF_MEMORY": "its job ran out of memory",
    "CANCELLED": "its job was cancelled",
    _UNKNOWN: "squeue does not list its job",
}
_OVER = "COMPLETED", "FAILED", *_LOST, *_STOPPED


def _call(*words: str, script: str = "", environment: Mapping[str, str] | None = None) -> str:
    # In a session of its own, so that Ctrl-C cannot leave a job of which nobody has heard.
    done = subprocess.run(
        words, input=script, env=environment, capture_output=True, text=True, start_new_session=True
    )
    if done.returncode:
        raise InputError(f"{words[0]} failed: {readable(' '.join(done.stderr.split()), 1000)}")
    return done.stdout


def _unfiltered() -> dict[str, str]:
    """A user's own defaults for `squeue` and `scancel` could hide our jobs from them."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    return kept | ({"SLURM_CLUSTERS": named} if (named := kept.get("SBATCH_CLUSTERS")) else {})


def _queue() -> dict[str, str]:
    """The state of each of this user's jobs, by name. It needs no accounting, as `sacct` would."""
    every = f"--user={os.getuid()}", "--all", "--states=all"
    lines = _call("squeue", *every, "--noheader", "--format=%T %j", environment=_unfiltered())
    return {name: state for state, _, name in (line.partition(" ") for line in lines.splitlines())}


@dataclass
class _Job:
    inbox: Inbox
    is_adopted: bool = False
    state: str = "PENDING"
    over_since: float = math.inf

    @property
    def name(self) -> str:
        """It follows from the trial alone, so a killed search finds the job without its id."""
        trial = self.inbox.trial
        digest = hashlib.sha256(f"{trial.start_time} {trial.given_seed}".encode()).hexdigest()
        return f"ppo-tuner-{trial.number}-{digest[:8]}"

    @property
    def task(self) -> Path:
        return self.inbox.path.with_suffix(".task")

    def outcome(self) -> Outcome | None:
        """None until Slurm is done with it, since it may be requeued whatever it has mailed."""
        mailed = self.inbox.outcome
        if self.state not in _OVER:
            return None
        # A script may answer the signal that stops its job with an early result.
        if mailed and self.state in ("COMPLETED", "FAILED", _UNKNOWN):
            return mailed
        if self.state in _LOST or (self.state == _UNKNOWN and self.is_adopted):
            return Outcome(failure=f"its job was lost ({self.state})", interrupted=True)
        if self.state in _STOPPED:
            return Outcome(failure=_STOPPED[self.state])
        if self.state == "COMPLETED" and time.monotonic() < self.over_since + _FILE_LAG:
            return None
        log = Path(self.inbox.trial.folder or "", _LOG_NAME)
        lines = log.read_text(errors="replace").splitlines() if log.is_file() else []
        cause = last_error(lines) or next(
            reversed(lines), "it was killed, or cannot reach its folder"
        )
        return Outcome(failure=f"its job failed: {readable(cause)}")


class Slurm(Runner):
    """This runner submits a job for each trial. The nodes must see this Python and the folders.

    Args:
        flags: For `sbatch`.
        environment: Variables to set in the jobs, which have this process's too.
    """

    def __init__(
        self, objective: Objective, slots: int, flags: Sequence[str], environment: Mapping[str, str]
    ) -> None:
        super().__init__(slots)
        self._objective, self._flags = objective, flags
        self._environment = {**os.environ, **environment}
        self._jobs: list[_Job] = []
        self._asked, self._is_cut_off = time.monotonic(), False

    def start(self, trial: Trial) -> None:
        self._jobs.append(job := _Job(Inbox(trial)))
        write_atomically(job.task, cloudpickle.dumps((self._objective, trial, job.inbox.path)))
        command = shlex.join([sys.executable, "-m", slurm_job.__name__, str(job.task)])
        _call(
            *("sbatch", f"--job-name={job.name}", f"--chdir={trial.folder}", "--requeue"),
            *(f"--output={_LOG_NAME}", "--open-mode=append", *self._flags),
            script=f"#!/bin/sh\nexec {command}\n",
            environment=self._environment,
        )

    def adopt(self, trial: Trial) -> bool:
        self._jobs.append(_Job(Inbox(trial), is_adopted=True))
        self._asked = -math.inf
        return True

    def wait(self) -> None:
        while True:
            with uninterrupted():
                self._follow()
            if self._ended:
                return
            time.sleep(_POLL_SECONDS)

    def collect(self) -> list[tuple[Trial, Outcome]]:
        if not self._ended:  # it was interrupted, and a result in the mail must not be lost
            for job in self._jobs:
                job.inbox.hear()
            self._ended = [(j.inbox.trial, j.inbox.outcome) for j in self._jobs if j.inbox.outcome]
        return super().collect()

    def close(self) -> None:
        with uninterrupted():
            for job in list(self._jobs):
                self._cancel(job)
                self._forget(job)

    def _follow(self) -> None:
        pause = _SOON if any(job.inbox.outcome for job in self._jobs) else _LATER
        if self._jobs and time.monotonic() >= self._asked + pause:
            self._ask_controller()
        for job in list(self._jobs):
            job.inbox.hear()
            outcome = job.outcome()
            if outcome is None and job.inbox.is_poor and job.inbox.outcome is None:
                self._cancel(job)
                outcome = Outcome(pruned=True)
            if outcome is not None:
                if job.state == _UNKNOWN:  # lest it runs on, unlisted
                    self._cancel(job)
                self._forget(job)
                self._ended.append((job.inbox.trial, outcome))

    def _ask_controller(self) -> None:
        """Jobs run on while it is down, so the search waits."""
        try:
            states = _queue()
        except InputError as error:
            if not self._is_cut_off:
                _log.warning("%s The search waits for Slurm.", error)
            self._is_cut_off = True
        else:
            self._is_cut_off = False
            for job in self._jobs:
                job.state = states.get(job.name, _UNKNOWN)
                if job.state in _OVER:
                    job.over_since = min(job.over_since, time.monotonic())
        self._asked = time.monotonic()

    def _cancel(self, job: _Job) -> None:
        try:
            _call(
                "scancel", f"--user={os.getuid()}", f"--name={job.name}", environment=_unfiltered()
            )
        except InputError as error:
            _log.warning("%s The job %s ends at its next report.", error, job.name)

    def _forget(self, job: _Job) -> None:
        self._jobs.remove(job)
        job.inbox.close()
        job.task.unlink(missing_ok=True)
