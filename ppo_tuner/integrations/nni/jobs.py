"""Turns NNI's records of its jobs into outcomes, and ranks those. Nothing else does either."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ppo_tuner.integrations.nni.causes import bad_report, no_report
from ppo_tuner.integrations.nni.floats import space_as_written, with_floats
from ppo_tuner.integrations.nni.payloads import decode, is_opaque
from ppo_tuner.study.journal import JOURNAL_NAME, read_journal
from ppo_tuner.study.metric import read_metric

_Item = TypeVar("_Item")


class Final(NamedTuple):
    parameter_id: str
    stored: str


class JobRecord(NamedTuple):
    """One job, as the manager or its database gives it."""

    name: str
    status: str
    log_path: str | None
    sent: dict[str, Any]  # the `parameter_id` and `parameters` that it was submitted with
    final: Final | None = None  # its first final result


@dataclass(frozen=True)
class Outcome:
    """One trial that has ended."""

    job: str
    status: str
    folder: Path
    parameters: Any
    score: float | None  # None for a failure
    reported: Any
    has_reported: bool = True

    @cached_property
    def cause(self) -> str:
        """Why it has no score."""
        return (
            bad_report(self.reported) if self.has_reported else no_report(self.status, self.folder)
        )


def best_first(
    items: Iterable[_Item], score: Callable[[_Item], float | None], maximize: bool
) -> list[_Item]:
    """Those with a score. Of equal ones, the earlier comes first."""
    scored = [each for each in items if score(each) is not None]
    return sorted(scored, key=lambda each: score(each) or 0, reverse=maximize)


def _trial_folder(experiment: Path, record: JobRecord) -> Path:
    """The logged path is stale if the experiment was moved, and a worker's if it was remote."""
    local, fetched = (
        experiment / each / record.name for each in ("environments/local-env/trials", "trials")
    )
    stored = Path((record.log_path or str(local)).removeprefix("file://localhost:"))
    return next(filter(os.path.isdir, (local, fetched)), stored)


class OutcomeReader:
    def __init__(self, experiment: Path, config: Mapping[str, Any], jobs: Iterable[JobRecord]):
        self._experiment, self._space = experiment, space_as_written(config)
        # A customised trial has no id.
        sent = (job.sent for job in jobs if job.sent["parameter_id"] is not None)
        self._sent = {str(each["parameter_id"]): each["parameters"] for each in sent}

    @cached_property
    def journalled(self) -> dict[str, float | None] | None:
        """Each job's score as our tuner has it; None for another tuner."""
        if not (path := self._experiment / "checkpoint" / JOURNAL_NAME).is_file():
            return None
        results = (event for event in read_journal(path) if event.get("event") == "result")
        return {event["job"]: event["value"] for event in results}

    def read(self, job: JobRecord) -> Outcome:
        parameters, reported = job.sent["parameters"], None
        if job.final:
            # A job may have been handed another's parameters. Its result names the true ones.
            parameters = self._sent.get(job.final.parameter_id, parameters)
            reported = decode(job.final.stored, 2)
        score = read_metric(reported)
        if is_opaque(reported):  # the tuner runs the trial's code, and could rebuild it
            score = (self.journalled or {}).get(job.name)
        folder, parameters = (
            _trial_folder(self._experiment, job),
            with_floats(parameters, self._space),
        )
        return Outcome(job.name, job.status, folder, parameters, score, reported, bool(job.final))
