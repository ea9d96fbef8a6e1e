"""The core of a study: it is asked for trials, is told their results, and journals both."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ppo_tuner.errors import InputError
from ppo_tuner.search.problem import Problem
from ppo_tuner.search.sampler import Sampler
from ppo_tuner.search.strategy import History, StrategyFactory
from ppo_tuner.search.surrogate_ppo import SurrogatePPO
from ppo_tuner.space.scales import OutOfSpaceError
from ppo_tuner.study.events import apply_event, for_each_event, last_space
from ppo_tuner.study.evidence import Evidence
from ppo_tuner.study.interrupts import uninterrupted
from ppo_tuner.study.journal import Event, Journal
from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import StudySettings, stored_part, stored_settings
from ppo_tuner.study.stored_space import migrate_addresses, space_event
from ppo_tuner.study.trial import Trial, TrialState, copied
from ppo_tuner.study.try_first import FROM_USER, TryFirst
from ppo_tuner.study.warm_start.results import EARLIER, EarlierResults
from ppo_tuner.study.warm_start.sources import warm_start_event

_log = logging.getLogger(__name__)

RETRIED = "retried"  # the source of a trial that repeats an interrupted one


class StudyCore:
    """The core is one search: its space, its trials, and the strategy that proposes them.

    `Study` and `PPOTuner` each stand on one. Any thread may ask and tell, in any order, and an ask
    never waits for a result. Every change is in the journal before its call returns, and the search
    goes on from what was there.

    Args:
        space: A search space in NNI's format. A bad one raises SpaceError. None is the journal's.
        settings: The objectives, the seed, the constraints and what to try first.
        strategy: Makes the strategy for a space.
        journal: Where the study is stored; None writes nothing.
    """

    def __init__(
        self,
        space: Any,
        settings: StudySettings,
        strategy: StrategyFactory = SurrogatePPO,
        journal: Journal | None = None,
    ) -> None:
        self.settings, self.journal = settings, journal or Journal()
        self.space = last_space(self.journal.events) if space is None else copied(space)
        problem, self.objectives = Problem(self.space, settings.constraints), Objectives(settings)
        self._evidence = Evidence(self.objectives)
        self._lock, self._depth = threading.RLock(), 0
        self._unsaved: list[Event] = []
        self.trials: list[Trial] = []
        self._given: list[Any] = []  # each trial's parameters, out of its user's reach
        for_each_event(self.journal.events, self._apply)
        for number, params in migrate_addresses(self.journal.events, self.space).items():
            self._given[number] = params
        self._random = self._fresh_random()
        tried = [self._given[trial.number] for trial in self.trials if trial.source == FROM_USER]
        self._try_first = TryFirst(settings.try_first, tried, problem, self._random)
        self._sampler = Sampler(problem, strategy, self._random)
        self._points: dict[int, np.ndarray] = {}  # by number, of the trials in the space
        self._earlier: EarlierResults | None = None
        source = Path(settings.warm_start) if settings.warm_start else None
        self._warm_start, is_new = warm_start_event(source, self.journal)
        if is_new and self._warm_start:
            _log.warning("%s", EarlierResults(self._warm_start, problem, self.objectives).summary())
            self.record(**self._warm_start)
        with self.transaction():
            self._enter_problem(problem)
            if space is not None:
                self._store_space()
            if self.journal.path and stored_settings(self.journal.events) != stored_part(settings):
                self.record("settings", **stored_part(settings))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Keeps other threads and processes out, and journals all changes made within at once."""
        with self._lock, contextlib.ExitStack() as outermost:
            if not self._depth:
                outermost.enter_context(self.journal.lock())
                outermost.enter_context(uninterrupted())
                self._catch_up()
                outermost.callback(self._save)
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1

    def ask(self, *, beside_trials: bool = False, **notes: Any) -> Trial | None:
        """Returns a running trial, or None if no configuration is left.

        Its configuration is new, unless it repeats an interrupted trial or `try_first` lists it.
        `notes` are stored with the event.
        """
        with self.transaction():
            if (number := self._next_to_retry()) is not None:
                return self.add(self._given[number], RETRIED, retries=number, **notes)
            if (point := self._try_first.next_point(self._points.values())) is not None:
                return self.add(self._sampler.space.configuration(point), FROM_USER, **notes)
            if (proposal := self._sampler.propose(self._history(), beside_trials)) is None:
                return None
            params = self._sampler.space.configuration(proposal.point)
            return self.add(params, proposal.source, **notes)

    @property
    def why_spent(self) -> str:
        """A sentence on why `ask` has just returned None."""
        if self._sampler.gave_up:
            return (
                "The tuner gave up looking for another configuration that meets the constraints. "
                "Some may be left: loosen a constraint, or narrow the ranges."
            )
        return "Every configuration of the space has been proposed."

    def add(self, params: dict[str, Any] | None, source: str, **notes: Any) -> Trial:
        """Starts a trial that was chosen elsewhere. One that is off the space teaches nothing."""
        with self.transaction():
            # A journal in memory keeps the options themselves, and is pickled with them.
            written = self._sampler.space.stored(params) if self.journal.path else params
            fields = {"source": source, "parameters": copied(written), "time": time.time()}
            self.record("trial", trial=len(self.trials), **fields, **notes)
            trial = self.trials[-1]
            self._given[-1], trial.params = copied(params), copied(params)
            self._place(trial, params)
            return trial

    def amend(self, trial: Trial, params: dict[str, Any] | None) -> None:
        """Gives a running trial the configuration that it has really used; None is off the space.

        The journal is not told, so this is for an adapter whose trials are stored elsewhere.
        """
        self._given[trial.number], trial.params = params, copied(params)
        if (point := self._sampler.take(params)) is None:
            self._points.pop(trial.number, None)
        else:
            self._points[trial.number] = point

    def report(self, number: int, value: Any, step: int) -> None:
        """Takes a running trial's intermediate value. The first one at a step stands."""
        if isinstance(value, dict):
            name = self.objectives.names[0]
            if name not in value:
                raise InputError(f"The report {value!r} lacks {name!r}. Add it, or give a number.")
            value = value[name]
        with self.transaction():
            if (trial := self.trials[number]).has_ended and not trial.interrupted:
                raise InputError(f"Trial {number} has ended. Report before you tell its result.")
            if step not in trial.intermediate_values:
                self.record("intermediate", trial=number, step=step, value=read_metric(value))

    def should_prune(self, number: int) -> bool:
        """Whether a running trial's intermediate values say that it is not worth finishing."""
        with self.transaction():
            return self._evidence.should_prune(self.trials[number], self.trials)

    def tell(self, trial: Trial, result: Any, job: str | None = None, **notes: Any) -> None:
        """Ends a trial with its result, in place of any earlier end.

        A result that `Objectives.read` refuses fails the trial. `job` names the process that ran
        it, and `notes` are stored with the event.
        """
        values, metrics, failure = self.objectives.read(result)
        fields: dict[str, Any] = {"value": values[0] if values else None, "metrics": metrics}
        if failure:
            fields["failure"] = failure
        elif len(self.objectives.names) > 1:
            fields["values"] = values
        self.record("result", trial=trial.number, **notes, job=job, **fields, time=time.time())

    def fail(self, trial: Trial, failure: str | None = None, traceback: str | None = None) -> None:
        """Ends a running trial that has given no result. A late one may still be told."""
        self._end(trial, failure=failure, traceback=traceback)

    def revoke(self, trial: Trial, failure: str, traceback: str | None = None) -> None:
        """Fails a trial that has crashed, whatever result it had given before."""
        cause = {"failure": failure} | ({"traceback": traceback} if traceback else {})
        self.record("ended", trial=trial.number, **cause, time=time.time())

    def prune(self, trial: Trial) -> None:
        """Ends a running trial that was stopped early for its intermediate values."""
        self._end(trial, state=TrialState.PRUNED.value)

    def interrupt(self, trial: Trial, cause: str) -> None:
        """Ends a running trial through no fault of its own, so the next ask tries it again.

        That happens once, as its configuration may be what made the user give up.
        """
        self._end(trial, failure=cause, interrupted=trial.source != RETRIED)

    def record(self, event: str, **fields: Any) -> None:
        """Applies an event and journals it. An adapter may store events of its own this way."""
        with self.transaction():
            self._apply(entry := {"event": event, **fields})
            self._unsaved.append(entry)

    def set_space(self, space: Any) -> None:
        """Replaces the space. A new strategy learns from the trials that still lie in it."""
        with self.transaction():
            self._sampler.set_problem(problem := Problem(space, self.settings.constraints))
            self._try_first.set_problem(problem)
            self.space = copied(space)
            self._enter_problem(problem)
            self._store_space()

    def why_outside(self, trial: Trial) -> str | None:
        """Why the present space and its constraints would not give a trial's configuration."""
        try:
            if not self.is_in_space(trial):
                self.check_params(self._given[trial.number])
            elif not self._constraints.hold(self._points[trial.number][None])[0]:
                return f"it breaks {' or '.join(map(repr, self.settings.constraints))}"
        except OutOfSpaceError as error:
            return str(error)
        return None

    def is_in_space(self, trial: Trial) -> bool:
        return trial.number in self._points

    def check_params(self, params: Any) -> None:
        """Raises OutOfSpaceError, with the reason, unless the present space holds them."""
        self._sampler.space.locate(params)

    def _apply(self, event: Event) -> None:
        apply_event(self.trials, event)
        if event["event"] == "trial":
            self._given.append(event["parameters"])
            self.trials[-1].host = self
        elif event["event"] in ("result", "ended"):  # its code may have changed them
            self.trials[event["trial"]].params = copied(self._given[event["trial"]])

    def _end(self, trial: Trial, **fields: Any) -> None:
        with self.transaction():
            if trial.state is TrialState.RUNNING:
                known = {name: value for name, value in fields.items() if value}
                self.record("ended", trial=trial.number, **known, time=time.time())

    def _save(self) -> None:
        if self._unsaved:
            self.journal.append(self._unsaved)  # after an error, the next transaction writes them
            self._unsaved = []

    def _catch_up(self) -> None:
        """Applies what other processes have added to the journal."""
        known, line = len(self.trials), len(self.journal.events) + 2
        for_each_event(self.journal.read_new(may_grow=not self._unsaved), self._apply, line)
        for trial in self.trials[known:]:
            self._place_stored(trial)
            if trial.source == FROM_USER:
                self._try_first.strike(trial.params)
        if len(self.trials) > known:
            self._random.bit_generator.state = self._fresh_random().bit_generator.state

    def _fresh_random(self) -> np.random.Generator:
        """After a restart or in a second process, the same draws would land beside the first."""
        seed = self.settings.seed
        return np.random.default_rng(None if seed is None else [seed, len(self.trials)])

    def _next_to_retry(self) -> int | None:
        if not (
            waiting := [t.number for t in self.trials if t.interrupted and self.is_in_space(t)]
        ):
            return None
        retried = {event.get("retries") for event in [*self.journal.events, *self._unsaved]}
        return next((number for number in waiting if number not in retried), None)

    def _enter_problem(self, problem: Problem) -> None:
        self._points, self._constraints = {}, problem.constraints
        if self._warm_start:
            self._earlier = earlier = EarlierResults(self._warm_start, problem, self.objectives)
            for point in earlier.spent:
                self._sampler.take(problem.space.configuration(point))
            if earlier.best is not None:
                self._sampler.queue(problem.space.configuration(earlier.best), EARLIER)
        for trial in self.trials:
            self._place_stored(trial)

    def _store_space(self) -> None:
        if event := space_event(self.space, [*self.journal.events, *self._unsaved]):
            self.record(**event)

    def _place(self, trial: Trial, params: Any) -> None:
        if (point := self._sampler.take(params)) is not None:
            self._points[trial.number] = point

    def _place_stored(self, trial: Trial) -> None:
        """JSON has turned tuples into lists and objects into text. The space still has them."""
        space = self._sampler.space
        self._place(trial, params := space.restored(self._given[trial.number]))
        if (point := self._points.get(trial.number)) is not None:
            params = space.configuration(point)
        self._given[trial.number], trial.params = copied(params), copied(params)

    def _history(self) -> History:
        placed = {self.trials[number]: point for number, point in self._points.items()}
        if self._earlier:
            placed = self._earlier.level_with(placed) | placed
        points = np.array(list(placed.values())).reshape(-1, len(self._sampler.space.axes))
        return self._evidence.history(list(placed), points)
