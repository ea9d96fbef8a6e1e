"""Follows a running experiment to its end, and finds the cause when it fails."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.manager import Manager, read_lines
from ppo_tuner.rest import ENDED, decode, sent_to
from ppo_tuner.search.metric import read_metric

_POLL_SECONDS = 0.5
# Some tuners say "no more trials" only while they wait for results.
_IDLE_POLLS = 8


@dataclass(frozen=True)
class Outcome:
    """One trial that has ended."""

    job: str
    status: str
    folder: Path
    parameters: Any
    score: float | None  # None for a failure
    reported: Any

    @property
    def cause(self) -> str:
        """Why it has no score."""
        if self.reported is not None:
            return f"it reported {self.reported!r}, which is not a finite number"
        if self.status == "SUCCEEDED":
            return "it ended without calling nni.report_final_result"
        if self.status != "FAILED":
            return "it was stopped"
        lines = read_lines(self.folder / "trial.stderr")
        return lines[-1] if lines else "it crashed without a message"


def best_first(outcomes: Iterable[Outcome], maximize: bool) -> list[Outcome]:
    """Those with a score. Of equal ones, the earlier comes first."""
    scored = [each for each in outcomes if each.score is not None]
    return sorted(scored, key=lambda each: each.score or 0, reverse=maximize)


def _tuner_has_failed(manager: Manager) -> bool:
    """When a tuner raises or dies, NNI's status stays RUNNING, perhaps for ever."""
    log = manager.log("dispatcher.log")
    raised = any("] ERROR (nni.runtime.msg_dispatcher_base/" in line for line in log)
    return raised or not manager.tuner_is_alive()


def _every_worker_is_lost(manager: Manager) -> bool:
    """NNI tries once to restart a worker. With none left, it waits for ever."""
    if not (machines := manager.job.service.get("machineList")):
        return False
    log = manager.log("nnimanager.log")
    return sum(") Failed to recover worker " in line for line in log) >= len(machines)


def _tuner_failure(manager: Manager, fallback: str) -> InputError:
    """NNI reports only that the tuner is gone. The reason is in the tuner's log."""
    logs = manager.folder / "log"
    for name in "dispatcher.log", "nnictl_stderr.log":
        for line in reversed(manager.log(name)):
            if re.match(r"[\w.]+(Error|Exception)\b", line) and not line.startswith("NNIError"):
                return InputError(f"The experiment failed: {line}\nIts logs are in {logs}.")
    return InputError(f"The experiment failed: {fallback}\nIts logs are in {logs}.")


def _outcome(manager: Manager, job: dict[str, Any], sent: dict[str, Any]) -> Outcome:
    """`sent` has the parameters of every job, by their id."""
    name, own = job["trialJobId"], sent_to(job)
    finals = manager.rest.get(f"metric-data/{name}?type=FINAL")
    reported = decode(finals[0]["data"], 2) if finals else None
    # A job may have been handed another's parameters. Its result names the true ones.
    used = str(finals[0]["parameterId"] if finals else own["parameter_id"])
    folder = Path(job.get("logPath", "").removeprefix("file://localhost:"))
    if not manager.job.local:
        folder = manager.folder / "trials" / name
        if job["status"] == "FAILED":
            with contextlib.suppress(OSError):  # the answer is the log, not JSON
                manager.rest.get(f"trial-file/{name}/stderr")  # downloads its logs to that folder
    return Outcome(
        job=name,
        status=job["status"],
        folder=folder,
        parameters=own["parameters"] if used == str(own["parameter_id"]) else sent.get(used),
        score=read_metric(reported),
        reported=reported,
    )


def watch(manager: Manager) -> Iterator[Outcome]:
    """Yield each trial as it ends. Raises InputError if the experiment fails."""
    seen: set[str] = set()
    idle = 0
    while True:
        try:
            start = time.monotonic()
            # The status first, so that the jobs are no older than a DONE.
            state, jobs = manager.rest.get("check-status"), manager.rest.get("trial-jobs")
            # Listing thousands of jobs is slow, and must not keep the manager from its work.
            pause = max(_POLL_SECONDS, 5 * (time.monotonic() - start))
            ended = [j for j in jobs if j["status"] in ENDED and j["trialJobId"] not in seen]
            ended.sort(key=lambda job: job.get("endTime", 0))
            sent = {str(each["parameter_id"]): each["parameters"] for each in map(sent_to, jobs)}
            outcomes = [_outcome(manager, job, sent) for job in ended]
        except OSError as error:
            raise _tuner_failure(manager, f"NNI's manager does not answer ({error}).") from None
        seen.update(outcome.job for outcome in outcomes)
        yield from outcomes

        spent = state["status"] == "TUNER_NO_MORE_TRIAL" and len(seen) == len(jobs)
        # Workers may take minutes to start, and until then there is no job.
        idle = idle + 1 if spent and (jobs or manager.job.local) else 0
        if state["status"] in ("DONE", "STOPPING", "STOPPED") or idle > _IDLE_POLLS:
            return
        if state["status"] == "ERROR" or _tuner_has_failed(manager):
            raise _tuner_failure(manager, " ".join(state["errors"]) or "the tuner has exited.")
        if _every_worker_is_lost(manager):
            raise InputError(
                "Every worker is lost. The results so far are kept: when the workers are back, "
                "go on with `ppo-tuner resume`."
            )
        time.sleep(pause)
