"""Turns NNI's records of its jobs into trials, whichever tuner proposed them."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.integrations.nni.causes import bad_report, crash, no_report
from ppo_tuner.integrations.nni.floats import space_as_written, with_floats
from ppo_tuner.integrations.nni.payloads import decode, is_opaque
from ppo_tuner.integrations.nni.rest import ENDED
from ppo_tuner.study.events import replay
from ppo_tuner.study.journal import JOURNAL_NAME, read_journal
from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Job, Trial, TrialState

_MILLISECONDS = 1000
# The manager logs the id in quotes only when the assessor has asked it to stop that job.
_ASSESSORS_STOP = re.compile(rb'\) cancelTrialJob: "(\w+)"')


class Report(NamedTuple):
    """One result of a job, as NNI has stored it."""

    is_final: bool
    parameter_id: str
    stored: str
    sequence: int  # from 0 among the job's intermediate results, and again if it is restarted


class JobRecord(NamedTuple):
    """One job, as the manager or its database gives it."""

    name: str
    status: str
    log_path: str | None
    sent: dict[str, Any]  # the `parameter_id` and `parameters` that it was submitted with
    start_time: int | None = None  # in milliseconds
    end_time: int | None = None


def _fail_after_result(trial: Trial, cause: str) -> None:
    """What the trial should have left, such as its model, may be missing. So it cannot win."""
    trial.failure = f"it reported {trial.value:.4g}, and then failed: {cause}"
    trial.metrics = trial.metrics or {"default": trial.value}
    trial.state, trial.value, trial.values = TrialState.FAILED, None, None


class TrialReader:
    """A reader makes trials of the jobs of one experiment."""

    def __init__(
        self,
        experiment: Path,
        config: Mapping[str, Any],
        objectives: Objectives,
        jobs: Iterable[JobRecord],
    ) -> None:
        """`jobs` are all that the experiment has, in the order of their submission."""
        self._experiment, self._space = experiment, space_as_written(config)
        self._objectives, self._has_assessor = objectives, bool(config.get("assessor"))
        self._numbers: dict[str, int] = {}
        self._sent: dict[str, Any] = {}  # the parameters of each id
        for number, job in enumerate(jobs):
            self._numbers[job.name] = number
            if job.sent["parameter_id"] is not None:  # a customised trial has none
                self._sent[str(job.sent["parameter_id"])] = job.sent["parameters"]

    def read(self, job: JobRecord, reports: Iterable[Report]) -> Trial:
        """The job's trial. It is still running while only our tuner could say what it scored."""
        source = "tuner" if job.sent["parameter_id"] is not None else "customised"
        source = job.sent.get("source", source)  # our tuner says more
        trial = Trial(self._numbers[job.name], job.sent["parameters"], source)
        trial.given_seed, trial.used_seed = job.sent.get("seed"), bool(job.sent.get("uses_seed"))
        trial.job = Job(job.name, folder := self._folder(job))
        trial.start_time = job.start_time and job.start_time / _MILLISECONDS
        trial.end_time = job.end_time and job.end_time / _MILLISECONDS
        final = None
        for report in reports:
            if report.is_final:
                final = final or report  # the first one stands
            elif (value := self._first_objective(decode(report.stored, 2))) is not None:
                trial.intermediate_values[report.sequence + 1] = value
        if final:
            # Without preload.js a job may get another's parameters. Its result names the true ones.
            trial.params = self._sent.get(final.parameter_id, trial.params)
            self._take_result(trial, decode(final.stored, 2))
            if trial.value is not None and (cause := crash(job.status, folder)):
                _fail_after_result(trial, cause)
        elif job.status in ENDED and job.name in self._pruned:
            trial.state = TrialState.PRUNED
        elif job.status in ENDED:
            trial.state, trial.failure = TrialState.FAILED, no_report(job.status, folder)
        trial.params = with_floats(trial.params, self._space)
        return trial

    def _first_objective(self, result: Any) -> float | None:
        name = self._objectives.names[0]
        return read_metric(result.get(name, result) if isinstance(result, Mapping) else result)

    def _take_result(self, trial: Trial, result: Any) -> None:
        trial.values, _, failure = self._objectives.read(result)
        trial.value = trial.values[0] if trial.values else None
        # The tuner may run the code of a pickle, so its journal has what we cannot decode.
        if is_opaque(result) and self._journalled is not None:
            if trial.name not in self._journalled:
                return
            trial.value = self._journalled[trial.name]
        trial.metrics = dict(result) if isinstance(result, Mapping) else {}
        if trial.value is None:
            needs_more = self._objectives.constraints.texts or self._objectives.names != ["default"]
            trial.state = TrialState.FAILED
            trial.failure = failure if needs_more else bad_report(result)
        else:
            trial.state = TrialState.COMPLETE

    @cached_property
    def _pruned(self) -> set[str]:
        """The jobs that the assessor has stopped. Their status says only how they exited."""
        if self._has_assessor:
            with contextlib.suppress(OSError):
                log = (self._experiment / "log/nnimanager.log").read_bytes()
                return {name.decode() for name in _ASSESSORS_STOP.findall(log)}
        return set()

    @cached_property
    def _journalled(self) -> dict[str, float | None] | None:
        """Each job's value as our tuner has it; None under another tuner."""
        if not (path := self._experiment / "checkpoint" / JOURNAL_NAME).is_file():
            return None
        return {trial.name: trial.value for trial in replay(read_journal(path)) if trial.job}

    def _folder(self, job: JobRecord) -> Path:
        """The logged path is stale if the experiment was moved, and a worker's if it was remote."""
        local = self._experiment / "environments/local-env/trials" / job.name
        fetched = self._experiment / "trials" / job.name
        logged = Path((job.log_path or str(local)).removeprefix("file://localhost:"))
        return next(filter(os.path.isdir, (local, fetched)), logged)
