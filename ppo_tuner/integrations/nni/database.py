"""An experiment as NNI has stored it. Reading it does not disturb one that runs."""

import contextlib
import json
import sqlite3
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from nni.tools.nnictl.config_utils import Experiments

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.record import RECORD_NAME
from ppo_tuner.integrations.nni.config import maximizes
from ppo_tuner.integrations.nni.jobs import Final, JobRecord, Outcome, OutcomeReader
from ppo_tuner.integrations.nni.payloads import decode
from ppo_tuner.integrations.nni.rest import ENDED, sent_to
from ppo_tuner.study.metric import read_metric

_DATABASE = Path("db", "nni.sqlite")
_ADVICE = (
    "Name the folder that `ppo-tuner run` wrote, or an id from `nnictl experiment list --all`."
)


class History(NamedTuple):
    folder: Path
    config: dict[str, Any]
    seconds: int  # that it has run
    maximize: bool
    outcomes: list[Outcome]  # in the order in which they were proposed
    unfinished: int
    curves: dict[str, list[float]]  # intermediate results, by trial

    @property
    def service(self) -> dict[str, Any]:
        service = self.config.get("trainingService")
        return self.config | (service if isinstance(service, dict) else {})


def _nnis_home() -> Path:
    return Path.home() / "nni-experiments"


def latest_experiment(runs: Path) -> Path:
    """The last to start, of the results folders in `runs` and NNI's own experiments."""
    started = {record.parent: record.stat().st_mtime for record in runs.glob(f"*/{RECORD_NAME}")}
    if (link := _nnis_home() / "_latest").exists():
        started[link] = link.lstat().st_mtime
    if not started:
        raise InputError(f"There is no search in {runs} or {_nnis_home()}. {_ADVICE}")
    return max(started, key=started.__getitem__)


def find_experiment(name: str) -> Path:
    """By its folder or id."""
    home = _nnis_home()
    places = [Path(name), home / name]
    if not any((place / _DATABASE).is_file() for place in places):
        known = Experiments().get_all_experiments().get(name, {})
        places.append(Path(known.get("logDir", home), name))
    for place in places:
        if (place / _DATABASE).is_file():
            return place.resolve()
    raise InputError(f"There is no experiment at {name}. {_ADVICE}")


def _rows(folder: Path) -> list[list[Any]]:
    queries = (
        "select params, execDuration from ExperimentProfile order by revision desc limit 1",
        "select trialJobId, event, data, logPath from TrialJobEvent order by timestamp, rowid",
        "select trialJobId, parameterId, type, data from MetricData order by timestamp, rowid",
    )
    address = f"{(folder / _DATABASE).as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True, timeout=30)) as database:
        # All at once: NNI cannot write while a query is open.
        return [database.execute(query).fetchall() for query in queries]


def read_history(folder: Path) -> History:
    try:
        ((config, seconds),), events, metrics = _rows(folder)
        config = json.loads(config)
    except (sqlite3.Error, ValueError) as error:
        raise InputError(
            f"Cannot read {folder / _DATABASE} ({error}). If it has just started, try again."
        ) from None
    jobs: dict[str, JobRecord] = {}
    for name, event, data, log in events:
        job = jobs.get(name) or JobRecord(name, event, None, sent_to({}))
        if job.sent["parameters"] is None and str(data).startswith('{"parameter_id"'):
            job = job._replace(sent=json.loads(data))
        status = event if event in (*ENDED, "WAITING", "RUNNING") else job.status
        jobs[name] = job._replace(status=status, log_path=log or job.log_path)
    jobs.pop("", None)  # events of no job, such as imports
    curves = defaultdict(list)
    for name, parameter_id, kind, data in metrics:
        if kind != "FINAL":
            if (value := read_metric(decode(data, 2))) is not None:
                curves[name].append(value)
        elif name in jobs and jobs[name].final is None:
            jobs[name] = jobs[name]._replace(final=Final(str(parameter_id), data))
    reader = OutcomeReader(folder, config, jobs.values())
    outcomes = [reader.read(job) for job in jobs.values() if job.status in ENDED or job.final]
    tuner = config.get("tuner") or config.get("advisor") or {}
    maximize = maximizes(tuner.get("name"), tuner.get("classArgs") or {})
    unfinished = len(jobs) - len(outcomes)
    return History(folder, config, int(seconds or 0), maximize, outcomes, unfinished, dict(curves))
