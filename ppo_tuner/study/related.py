"""Reads the searches of other tasks, and places their results in a study's space."""

import contextlib
import logging
from pathlib import Path

import numpy as np

from ppo_tuner.common.text import readable
from ppo_tuner.errors import InputError
from ppo_tuner.search.strategy import Task
from ppo_tuner.space.parameters import Space
from ppo_tuner.space.scales import OutOfSpaceError
from ppo_tuner.study.events import replay
from ppo_tuner.study.evidence import Evidence
from ppo_tuner.study.journal import JOURNAL_NAME, Event, Journal, last_event, read_journal
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import SHIPPED, StudySettings, with_stored
from ppo_tuner.study.table import flatten
from ppo_tuner.study.warm_start.placing import Placer
from ppo_tuner.study.warm_start.sources import find_results, read_source

_log = logging.getLogger(__name__)

_EVENT = "related"
_EXPERIENCE = Path(__file__).with_name("experience")
_FEWEST_RESULTS = 3  # that tell good from bad


def _shipped(name: str) -> list[Path]:
    folders = {f"{SHIPPED}{folder.name}": folder for folder in sorted(_EXPERIENCE.iterdir())}
    if name not in folders:
        raise InputError(f"There is no experience named {name}. There are {', '.join(folders)}.")
    return sorted(folders[name].glob("*.csv"))


def _read_task(source: Path) -> Event:
    """Each result has `parameters` and a `score`. A table does not say which way is better."""
    results, file = read_source(source)["results"], find_results(source)
    pairs, direction = [(each["parameters"], each["value"]) for each in results], None
    events = read_journal(file) if file.suffix == Path(JOURNAL_NAME).suffix else []
    settings, stored = with_stored({}, events)
    if stored:  # its curves tell more than its results, and its pruned trials where not to look
        trials, direction = replay(events), "maximize"
        scores = Evidence(Objectives(settings)).values(trials, is_noisy=True)[:, 0].tolist()
        pairs = [(flatten(t.params), s) for t, s in zip(trials, scores, strict=True)]
    return {
        "source": str(source),
        "direction": direction,
        "results": [
            {"parameters": parameters, "score": score}
            for parameters, score in pairs
            if score is not None and not np.isnan(score)
        ],
    }


def read_related(sources: list[str]) -> Event:
    """Raises InputError for a source that cannot be read."""
    tasks = []
    for name in sources:
        if name.startswith(SHIPPED):
            tasks += [
                _read_task(file) | {"source": f"{name}/{file.stem}", "direction": "maximize"}
                for file in _shipped(name)
            ]
        else:
            tasks.append(_read_task(Path(name)))
    return {"event": _EVENT, "sources": sources, "tasks": tasks}


def related_event(
    settings: StudySettings, journal: Journal, space: Space
) -> tuple[Event | None, bool]:
    """A study's related tasks, and whether they are new. The journal's serve unless others come."""
    stored = last_event(journal.events, _EVENT)
    if not settings.related or (stored and stored["sources"] == settings.related):
        return stored, False
    event, placer = read_related(settings.related), Placer(space, is_lenient=True)
    if useless := [each["source"] for each in event["tasks"] if not _placed(each, placer, True)]:
        _log.warning(
            "Nothing is learnt from %s. A related search needs %d results, not all equal, and a "
            "parameter with the name of one in this space.",
            ", ".join(useless),
            _FEWEST_RESULTS,
        )
    elif unknown := _unknown_names(event, space):
        _log.warning("No related search has %s, so those are searched afresh.", readable(unknown))
    return event, True


def _unknown_names(event: Event, space: Space) -> str:
    """The space's top-level parameters that no task has, which may be for want of one spelling."""
    results = (result for task in event["tasks"] for result in task["results"])
    columns = {column for result in results for column in result["parameters"]}
    names = dict.fromkeys(axis.name for axis in space.axes if not axis.branch)
    return ", ".join(n for n in names if not any(f"{c}.".startswith(f"{n}.") for c in columns))


def related_tasks(event: Event | None, space: Space, maximize: bool) -> tuple[Task, ...]:
    """`maximize` is the study's direction, which a task with none is taken to share."""
    if event is None:
        return ()
    placer = Placer(space, is_lenient=True)
    return tuple(filter(None, (_placed(task, placer, maximize) for task in event["tasks"])))


def _placed(task: Event, placer: Placer, maximize: bool) -> Task | None:
    points, scores = [], []
    for result in task["results"]:
        with contextlib.suppress(OutOfSpaceError):
            points.append(placer.place(result["parameters"]).point)
            scores.append(result["score"])
    if len(scores) < _FEWEST_RESULTS or len(set(scores)) < 2:
        return None
    sign = 1 if task["direction"] or maximize else -1
    return Task(np.array(points), sign * np.array(scores, float))
