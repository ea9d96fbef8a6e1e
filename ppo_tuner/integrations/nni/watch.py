"""Follows a running experiment to its end."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from ppo_tuner.integrations.nni.diagnosis import check_health, failure
from ppo_tuner.integrations.nni.jobs import JobRecord, Report, TrialReader
from ppo_tuner.integrations.nni.manager import Manager
from ppo_tuner.integrations.nni.rest import ENDED, sent_to
from ppo_tuner.study.trial import Trial

_POLL_SECONDS = 0.5
# Some tuners say "no more trials" only while they wait for results.
_IDLE_POLLS = 8


def _record(job: dict[str, Any]) -> JobRecord:
    times = job.get("startTime"), job.get("endTime")
    return JobRecord(job["trialJobId"], job["status"], job.get("logPath"), sent_to(job), *times)


def _reports(manager: Manager, job: JobRecord) -> list[Report]:
    if not manager.config.local and job.status == "FAILED":
        with contextlib.suppress(OSError):  # the answer is the log, not JSON
            manager.rest.get(f"trial-file/{job.name}/stderr")  # downloads its logs
    return [
        Report(each["type"] == "FINAL", str(each["parameterId"]), each["data"], each["sequence"])
        for each in manager.rest.get(f"metric-data/{job.name}")
    ]


def _newly_ended(manager: Manager, jobs: list[dict[str, Any]], seen: set[str]) -> list[Trial]:
    ended = [
        _record(job) for job in jobs if job["status"] in ENDED and job["trialJobId"] not in seen
    ]
    if not ended:
        return []
    ended.sort(key=lambda job: job.end_time or 0)
    config, objectives = manager.rest.config(), manager.config.objectives
    reader = TrialReader(manager.folder, config, objectives, map(_record, jobs))
    trials = (reader.read(job, _reports(manager, job)) for job in ended)
    return [trial for trial in trials if trial.has_ended]


def watch(manager: Manager, say: Callable[[str], None]) -> Iterator[list[Trial]]:
    """Yields the trials that have ended since the last time. Raises InputError if NNI fails."""
    seen: set[str] = set()
    idle, waits_for_gpu = 0, False
    while True:
        try:
            start = time.monotonic()
            # The status first, so that the jobs are no older than a DONE.
            state, jobs = manager.rest.get("check-status"), manager.rest.get("trial-jobs")
            # Listing thousands of jobs is slow, and must not keep the manager from its work.
            pause = max(_POLL_SECONDS, 5 * (time.monotonic() - start))
            ended = _newly_ended(manager, jobs, seen)
        except OSError as error:
            if manager.was_stopped():
                return
            raise failure(manager, f"NNI's manager does not answer ({error}).") from None
        if ended:
            seen.update(trial.name for trial in ended)
            yield ended

        spent = state["status"] == "TUNER_NO_MORE_TRIAL" and len(seen) == len(jobs)
        # Workers may take minutes to start, and until then there is no job.
        idle = idle + 1 if spent and (jobs or manager.config.local) else 0
        awaited = sum(job["status"] in ENDED for job in jobs) > len(seen)
        if (
            (state["status"] == "DONE" and not awaited)
            or idle > _IDLE_POLLS
            or manager.was_stopped()
        ):
            return
        check_health(manager, state)
        if not waits_for_gpu and (waits_for_gpu := bool(manager.noted("GPUs busy"))):
            say("Waiting for a GPU: other programs use them all. `useActiveGpu: true` shares them.")
        time.sleep(pause)
