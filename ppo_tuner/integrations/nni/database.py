"""An experiment as NNI has stored it. Reading it does not disturb one that runs."""

import contextlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ppo_tuner.config.presence import why_absent
from ppo_tuner.config.stored import Experiment
from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.algorithms import objectives_of
from ppo_tuner.integrations.nni.floats import space_as_written
from ppo_tuner.integrations.nni.jobs import JobRecord, Report, TrialReader
from ppo_tuner.integrations.nni.rest import ENDED, sent_to

_DATABASE = Path("db", "nni.sqlite")
_PATHS = {"trialCodeDirectory", "codeDirectory", "searchSpaceFile"}  # in a config
FINDING_ADVICE = (
    "Name the folder that `ppo-tuner run` wrote, or an id from `nnictl experiment list --all`."
)


def experiments_home() -> Path:
    return Path.home() / "nni-experiments"


def find_experiment(name: str) -> Path:
    """The folder of the experiment that has this folder or id."""
    home = experiments_home()
    places = [Path(name), home / name]
    if not (any((place / _DATABASE).is_file() for place in places) or why_absent()):
        from nni.tools.nnictl.config_utils import Experiments

        known = Experiments().get_all_experiments().get(name, {})
        places.append(Path(known.get("logDir", home), name))
    for place in places:
        if (place / _DATABASE).is_file():
            return place.resolve()
    raise InputError(f"There is no experiment at {name}. {FINDING_ADVICE}")


def _rows(folder: Path) -> list[list[Any]]:
    queries = (
        "select params, execDuration from ExperimentProfile order by revision desc limit 1",
        "select trialJobId, event, data, logPath, timestamp from TrialJobEvent "
        "order by timestamp, rowid",
        "select trialJobId, parameterId, type, data, sequence from MetricData "
        "order by timestamp, rowid",
    )
    address = f"{(folder / _DATABASE).as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True, timeout=30)) as database:
        # All at once: NNI cannot write while a query is open.
        return [database.execute(query).fetchall() for query in queries]


def _jobs(events: list[Any]) -> list[JobRecord]:
    jobs: dict[str, JobRecord] = {}
    for name, event, data, log, time in events:
        job = jobs.get(name) or JobRecord(name, event, None, sent_to({}), start_time=time)
        if job.sent["parameters"] is None and str(data).startswith('{"parameter_id"'):
            job = job._replace(sent=json.loads(data))
        if event in (*ENDED, "WAITING", "RUNNING"):
            job = job._replace(status=event, end_time=time if event in ENDED else None)
        jobs[name] = job._replace(log_path=log or job.log_path)
    return [job for job in jobs.values() if job.name]  # imports are events of no job


def read_experiment(folder: Path) -> Experiment:
    try:
        ((text, seconds),), events, metrics = _rows(folder)
        config, jobs = json.loads(text), _jobs(events)
    except (sqlite3.Error, ValueError) as error:
        raise InputError(
            f"Cannot read {folder / _DATABASE} ({error}). If it has just started, try again."
        ) from None
    reports = defaultdict(list)
    for name, parameter_id, kind, data, sequence in metrics:
        reports[name].append(Report(kind == "FINAL", str(parameter_id), data, sequence))
    objectives, tuner = objectives_of(config), config.get("tuner") or config.get("advisor") or {}
    reader = TrialReader(folder, config, objectives, jobs)
    service = config.get("trainingService")
    service = config | (service if isinstance(service, dict) else {})
    return Experiment(
        trials=[reader.read(job, reports[job.name]) for job in jobs],
        ended_jobs=sum(job.status in ENDED for job in jobs),
        seconds=int(seconds or 0),
        objectives=objectives,
        space=space_as_written({"searchSpace": config.get("searchSpace")}),
        title=str(config.get("experimentName") or ""),
        tuner=str(tuner.get("name") or tuner.get("className")),
        trial_command=str(service.get("trialCommand", "")),
        trial_folder=Path(service.get("trialCodeDirectory", "")),
        max_trials=config.get("maxTrialNumber"),
    )


def rewrite_config(
    folder: Path, moved: Callable[[Path], Path], command: Callable[[str, Path], str]
) -> None:
    """Changes a stopped experiment's paths, and its trials' commands given with their folders."""
    latest = "select rowid, params, logDir from ExperimentProfile order by revision desc limit 1"
    address = f"{(folder / _DATABASE).as_uri()}?mode=rw"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=30)) as database:
            ((row, text, old_folder),) = database.execute(latest).fetchall()
            config = json.loads(text) | {"experimentWorkingDirectory": str(folder.parent)}
            services = config["trainingService"]
            holders = [config, *(services if isinstance(services, list) else [services])]
            for holder in filter(None, [*holders, config.get("tuner"), config.get("assessor")]):
                for key in holder.keys() & _PATHS:
                    holder[key] = str(moved(Path(holder[key])))
                if "trialCommand" in holder:
                    code = Path(holder["trialCodeDirectory"])
                    holder["trialCommand"] = command(holder["trialCommand"], code)
            with database:
                database.execute(
                    "update ExperimentProfile set params = ?, logDir = ? where rowid = ?",
                    (json.dumps(config), str(folder), row),
                )
                database.execute(
                    "update TrialJobEvent set logPath = replace(logPath, ?, ?)",
                    (old_folder, str(folder)),
                )
    except InputError:
        raise
    except (sqlite3.Error, ValueError):
        raise InputError(
            f"NNI has stored no experiment in {folder}. Start it with `ppo-tuner run`."
        ) from None
