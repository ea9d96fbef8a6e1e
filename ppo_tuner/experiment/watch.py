"""Follows a running experiment to its end, and finds the cause when it fails."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.manager import Manager
from ppo_tuner.search.metric import read_metric

_POLL_SECONDS = 0.5
_ENDED = ("SUCCEEDED", "FAILED", "USER_CANCELED", "SYS_CANCELED", "EARLY_STOPPED")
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
        lines = _lines(self.folder / "trial.stderr")
        return lines[-1] if lines else "it crashed without a message"


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    except OSError:
        return []


def _tuner_has_failed(manager: Manager) -> bool:
    """When a tuner raises or dies, NNI's status stays RUNNING, perhaps for ever."""
    log = _lines(manager.folder / "log" / "dispatcher.log")
    raised = any("] ERROR (nni.runtime.msg_dispatcher_base/" in line for line in log)
    return raised or not manager.tuner_is_alive()


def _tuner_failure(manager: Manager, fallback: str) -> InputError:
    """NNI reports only that the tuner is gone. The reason is in the tuner's log."""
    logs = manager.folder / "log"
    for name in "dispatcher.log", "nnictl_stderr.log":
        for line in reversed(_lines(logs / name)):
            if re.match(r"[\w.]+(Error|Exception)\b", line) and not line.startswith("NNIError"):
                return InputError(f"The experiment failed: {line}\nIts logs are in {logs}.")
    return InputError(f"The experiment failed: {fallback}\nIts logs are in {logs}.")


def _decode(text: Any) -> Any:
    """The manager wraps a metric's JSON in more JSON."""
    try:
        return _decode(json.loads(text)) if isinstance(text, str) else text
    except ValueError:
        return text


def _outcome(manager: Manager, job: dict[str, Any], jobs: list[dict[str, Any]]) -> Outcome:
    finals = manager.get(f"metric-data/{job['trialJobId']}?type=FINAL")
    sent = [json.loads(record) for other in (job, *jobs) for record in other["hyperParameters"]]
    reported = _decode(finals[0]["data"]) if finals else None
    # A job may have been handed another's parameters. Its result names the true ones.
    used = [s for s in sent if finals and str(s["parameter_id"]) == str(finals[0]["parameterId"])]
    return Outcome(
        job=job["trialJobId"],
        status=job["status"],
        folder=Path(job.get("logPath", "").removeprefix("file://localhost:")),
        parameters=(used or sent or [{}])[0].get("parameters"),
        score=read_metric(reported),
        reported=reported,
    )


def watch(manager: Manager) -> Iterator[Outcome]:
    """Yield each trial as it ends. Raises InputError if the experiment fails."""
    seen: set[str] = set()
    idle = 0
    while True:
        try:
            # The status first, so that the jobs are no older than a DONE.
            state, jobs = manager.get("check-status"), manager.get("trial-jobs")
            ended = [j for j in jobs if j["status"] in _ENDED and j["trialJobId"] not in seen]
            ended.sort(key=lambda job: job.get("endTime", 0))
            outcomes = [_outcome(manager, job, jobs) for job in ended]
        except OSError as error:
            raise _tuner_failure(manager, f"NNI's manager does not answer ({error}).") from None
        seen.update(outcome.job for outcome in outcomes)
        yield from outcomes

        spent = state["status"] == "TUNER_NO_MORE_TRIAL" and len(seen) == len(jobs)
        idle = idle + 1 if spent else 0
        if state["status"] in ("DONE", "STOPPING", "STOPPED") or idle > _IDLE_POLLS:
            return
        if state["status"] == "ERROR" or _tuner_has_failed(manager):
            raise _tuner_failure(manager, " ".join(state["errors"]) or "the tuner has exited.")
        time.sleep(_POLL_SECONDS)
