"""Follows a running experiment to its end."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from ppo_tuner.integrations.nni.diagnosis import check_health, failure
from ppo_tuner.integrations.nni.jobs import Final, JobRecord, Outcome, OutcomeReader
from ppo_tuner.integrations.nni.manager import Manager
from ppo_tuner.integrations.nni.payloads import is_opaque
from ppo_tuner.integrations.nni.rest import ENDED, sent_to

_POLL_SECONDS = 0.5
# Some tuners say "no more trials" only while they wait for results.
_IDLE_POLLS = 8


def _record(job: dict[str, Any]) -> JobRecord:
    return JobRecord(job["trialJobId"], job["status"], job.get("logPath"), sent_to(job))


def _with_result(manager: Manager, job: JobRecord) -> JobRecord:
    if not manager.job.local and job.status == "FAILED":
        with contextlib.suppress(OSError):  # the answer is the log, not JSON
            manager.rest.get(f"trial-file/{job.name}/stderr")  # downloads its logs
    finals = manager.rest.get(f"metric-data/{job.name}?type=FINAL")
    return (
        job._replace(final=Final(str(finals[0]["parameterId"]), finals[0]["data"]))
        if finals
        else job
    )


def _new_outcomes(manager: Manager, jobs: list[dict[str, Any]], seen: set[str]) -> list[Outcome]:
    ended = [job for job in jobs if job["status"] in ENDED and job["trialJobId"] not in seen]
    if not ended:
        return []
    ended.sort(key=lambda job: job.get("endTime", 0))
    reader = OutcomeReader(manager.folder, manager.rest.config(), map(_record, jobs))
    outcomes = [reader.read(_with_result(manager, _record(job))) for job in ended]
    # A score that only our tuner can decode comes once that has journalled it.
    return [
        each
        for each in outcomes
        if not is_opaque(each.reported)
        or reader.journalled is None
        or each.job in reader.journalled
    ]


def watch(manager: Manager, say: Callable[[str], None]) -> Iterator[list[Outcome]]:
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
            outcomes = _new_outcomes(manager, jobs, seen)
        except OSError as error:
            if manager.was_stopped():
                return
            raise failure(manager, f"NNI's manager does not answer ({error}).") from None
        if outcomes:
            seen.update(outcome.job for outcome in outcomes)
            yield outcomes

        spent = state["status"] == "TUNER_NO_MORE_TRIAL" and len(seen) == len(jobs)
        # Workers may take minutes to start, and until then there is no job.
        idle = idle + 1 if spent and (jobs or manager.job.local) else 0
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
