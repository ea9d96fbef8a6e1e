"""Files each result under the right trial, once, and journals every change.

A proposal goes out under a ticket, and its result comes back with that ticket and the
name of the job that ran it. Every change is an event, so a restart replays the journal.
"""

import contextlib
import copy
import logging
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.search.problem import Problem
from ppo_tuner.search.sampler import Engine
from ppo_tuner.search.settings import SearchSettings
from ppo_tuner.space.parse import SpaceError
from ppo_tuner.space.scales import MisfitError, identity
from ppo_tuner.study.journal import Event, Journal
from ppo_tuner.study.metric import read_metric

_log = logging.getLogger(__name__)


class Ledger:
    """Not thread-safe."""

    def __init__(self, space: Any, settings: SearchSettings, journal: Journal | None) -> None:
        """Raises SpaceError, or InputError for a journal that cannot be used."""
        self._constraints, self._journal = settings.constraints, journal
        earlier = journal.earlier if journal else []
        try:
            problem = Problem(space, self._constraints)
        except SpaceError as error:
            # NNI stores an update unchecked, and would replay a bad one at every resume.
            if not (spaces := [event["space"] for event in earlier if "space" in event]):
                raise
            _log.warning("%s The search goes on in its last good space.", error)
            space, problem = spaces[-1], Problem(spaces[-1], self._constraints)
        sources = [event["source"] for event in earlier if "source" in event]
        self.engine = Engine(problem, settings, earlier_sources=sources)
        self.tickets: dict[int, int] = {}  # the number of each one's trial
        self._runs: dict[str, set[int | None]] = defaultdict(set)  # each job's reported tickets
        self._alike: dict[str, list[int]] = defaultdict(list)  # trials by their configuration
        self._unsent: deque[int] = deque()
        self._space: Any = None
        self._unsaved: list[Event] = []
        for line, event in enumerate(earlier, 2):
            try:
                self._apply(event)
            except (LookupError, TypeError):
                raise InputError(
                    f"Line {line} of the tuner's journal does not follow from those before it. "
                    "Restore the file, or cut it before that line."
                ) from None
        self._note_space(space)

    @contextlib.contextmanager
    def saving(self) -> Iterator[None]:
        """Every change within is on disk at the end, in one write."""
        try:
            yield
        finally:
            if self._journal and self._unsaved:
                self._journal.append(self._unsaved)
            self._unsaved = []

    def set_space(self, space: Any) -> None:
        self.engine.set_problem(Problem(space, self._constraints))
        self._note_space(space)

    def propose(self, ticket: int) -> dict[str, Any] | None:
        """None if the space has nothing left."""
        while self._unsent and not self.engine.trials[self._unsent[0]].point.size:
            self._unsent.popleft()  # the space has changed
        if self._unsent:
            number = self._unsent.popleft()
        elif proposal := self.engine.ask():
            number = self._new_trial(*proposal)
        else:
            return None
        self._record(event="sent", trial=number, ticket=ticket)
        return copy.deepcopy(self.engine.trials[number].configuration)

    def has_counted(self, job: str, ticket: int | None) -> bool:
        return ticket in self._runs.get(job, ())

    def report(self, ticket: int | None, job: str | None, value: Any, parameters: Any) -> None:
        """`parameters` are used only if the ticket is not one of ours."""
        number = None if ticket is None else self.tickets.get(ticket)
        if job is not None and self.has_counted(job, ticket):
            _log.warning("Job %s reported again; its first result stands.", job)
            return
        if number is None:
            if not isinstance(parameters, dict):
                _log.warning("Skipped the result %.300r, whose parameters are unknown.", value)
                return
            number = self._new_trial(parameters, "customised")
        elif (trial := self.engine.trials[number]).reported:
            if job is None:
                _log.warning("Trial %s reported again; its first result stands.", ticket)
                return
            # After a resume, NNI can give a second job the parameters that one has finished.
            number = self._new_trial(trial.configuration, "repeated")
        if read_metric(value) is None:
            _log.warning("Trial %s reported %.300r, which counts as a failure.", ticket, value)
        self._result(number, value, ticket=ticket, job=job)

    def end(self, ticket: int) -> None:
        """A trial that ends with no result has failed, unless its result still comes."""
        number = self.tickets.get(ticket)
        if number is not None and self.engine.trials[number].score is None:
            self._record(event="ended", trial=number)

    def send_again(self, submitted: Collection[int]) -> None:
        """After a restart, queue the proposals that never reached a job."""
        reached = {self.tickets[ticket] for ticket in submitted if ticket in self.tickets}
        waiting = (n for n, trial in enumerate(self.engine.trials) if trial.score is None)
        self._unsent = deque(number for number in waiting if number not in reached)

    def take(self, entry: Any) -> None:
        """An imported result. A resume replays all earlier ones, and our own trials' too."""
        metric = read_metric(entry.get("value")) if isinstance(entry, Mapping) else None
        if metric is None:
            _log.warning("Skipped the entry %.300r: it has no finite value.", entry)
            return
        parameters = entry.get("parameter")
        # By job first, because NNI may pair a job's result with another's parameters.
        if str(entry.get("trialJobId")) in self._runs:
            return
        alike = {n: self.engine.trials[n] for n in self._alike.get(identity(parameters), [])}
        if any(trial.value == metric for trial in alike.values()):
            return
        try:
            self.engine.locate(parameters)
        except MisfitError as error:
            _log.warning("Skipped %r, which does not fit the space: %s.", parameters, error)
            return
        waiting = [number for number, trial in alike.items() if not trial.reported]
        number = waiting[0] if waiting else self._new_trial(parameters, "imported")
        self._result(number, entry["value"], ticket=None, job=None)

    def _new_trial(self, parameters: dict[str, Any], source: str) -> int:
        number = len(self.engine.trials)
        self._record(event="trial", trial=number, source=source, parameters=parameters)
        return number

    def _result(self, number: int, value: Any, *, ticket: int | None, job: str | None) -> None:
        beside = value.items() if isinstance(value, Mapping) else ()
        metrics = {str(name): read_metric(each) for name, each in beside if name != "default"}
        found = {"value": read_metric(value), "metrics": metrics}
        self._record(event="result", trial=number, ticket=ticket, job=job, **found)

    def _note_space(self, space: Any) -> None:
        if space != self._space:
            self._record(event="space", space=space)

    def _record(self, **event: Any) -> None:
        self._apply(event)
        self._unsaved.append(event)

    def _apply(self, event: Event) -> None:
        if event["event"] == "space":
            self._space = event["space"]
        elif event["event"] == "trial":
            self.engine.add(event["parameters"], event["source"])
            self._alike[identity(event["parameters"])].append(event["trial"])
        elif event["event"] == "sent":
            self.tickets[event["ticket"]] = event["trial"]
        elif event["event"] == "ended":
            self.engine.tell(self.engine.trials[event["trial"]], None)
        else:
            trial = self.engine.trials[event["trial"]]
            self.engine.tell(trial, event["value"])
            trial.reported, trial.value = True, event["value"]
            if event["job"] is not None:
                self._runs[event["job"]].add(event["ticket"])
