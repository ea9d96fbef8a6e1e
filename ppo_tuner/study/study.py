"""The study: it is asked for trials, is told their results, and journals both."""

import contextlib
import copy
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ppo_tuner.search.problem import Problem
from ppo_tuner.search.sampler import FROM_USER, Sampler
from ppo_tuner.search.strategy import History, StrategyFactory
from ppo_tuner.search.surrogate_ppo import SurrogatePPO
from ppo_tuner.study.events import apply_event, last_space, replay
from ppo_tuner.study.journal import Event, Journal
from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Trial, TrialState


class Study:
    """A study is one search: its space, its trials, and the strategy that proposes them.

    Any thread may ask and tell, in any order, and an ask never waits for a result. With a journal,
    every change is on disk before its call returns, and the study goes on from what was there.

    Args:
        space: A search space in NNI's format. A bad one raises SpaceError.
        settings: The direction, the seed, the constraints and what to try first.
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
        problem, earlier = Problem(space, settings.constraints), journal.earlier if journal else []
        self.settings, self.trials, self._journal = settings, replay(earlier), journal
        self._lock, self._depth = threading.RLock(), 0
        self._unsaved: list[Event] = []
        self._space = last_space(earlier)
        # After a restart, the same draws would land beside the first trials.
        random = np.random.default_rng(
            None if settings.seed is None else [settings.seed, len(self.trials)]
        )
        tried_first = sum(trial.source == FROM_USER for trial in self.trials)
        self._sampler = Sampler(problem, strategy, settings.try_first[tried_first:], random)
        self._enter_space(space)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Keeps other threads out, and writes all changes made within to the journal at once."""
        with self._lock:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
                if self._unsaved and not self._depth:
                    if self._journal:  # after an error, the next transaction writes them too
                        self._journal.append(self._unsaved)
                    self._unsaved = []

    def ask(self) -> Trial | None:
        """Returns a running trial with a configuration not seen before, or None if none is left."""
        with self.transaction():
            if (proposal := self._sampler.propose(self._history())) is None:
                return None
            return self.add(self._sampler.space.configuration(proposal.point), proposal.source)

    @property
    def gave_up(self) -> bool:
        """Whether configurations may be left, although `ask` has just returned None."""
        return self._sampler.gave_up

    def add(self, params: dict[str, Any], source: str) -> Trial:
        """Starts a trial that was chosen elsewhere. One that is off the space teaches nothing."""
        with self.transaction():
            fields = {"source": source, "parameters": copy.deepcopy(params), "time": time.time()}
            self.record("trial", trial=len(self.trials), **fields)
            self._place(self.trials[-1])
            return self.trials[-1]

    def tell(self, trial: Trial, result: Any, job: str | None = None, **notes: Any) -> None:
        """Ends a trial with its result, in place of any earlier end.

        A result is a finite number, or a dictionary with one under "default". Anything else fails
        the trial. `job` names the process that ran it, and `notes` are stored with the event.
        """
        beside = result.items() if isinstance(result, Mapping) else ()
        metrics = {str(name): read_metric(each) for name, each in beside if name != "default"}
        fields = {"value": read_metric(result), "metrics": metrics, "time": time.time()}
        self.record("result", trial=trial.number, **notes, job=job, **fields)

    def fail(self, trial: Trial) -> None:
        """Ends a running trial that has given no result. A late one may still be told."""
        with self.transaction():
            if trial.state is TrialState.RUNNING:
                self.record("ended", trial=trial.number)

    def record(self, event: str, **fields: Any) -> None:
        """Applies an event and journals it. An adapter may store events of its own this way."""
        with self.transaction():
            apply_event(self.trials, entry := {"event": event, **fields})
            self._unsaved.append(entry)

    def set_space(self, space: Any) -> None:
        """Replaces the space. A new strategy learns from the trials that still lie in it."""
        with self.transaction():
            self._sampler.set_problem(Problem(space, self.settings.constraints))
            self._enter_space(space)

    def is_in_space(self, trial: Trial) -> bool:
        return trial.number in self._points

    def check_params(self, params: Any) -> None:
        """Raises OutOfSpaceError, with the reason, unless the present space holds them."""
        self._sampler.space.locate(params)

    def _enter_space(self, space: Any) -> None:
        self._points: dict[int, np.ndarray] = {}  # by number, of the trials in the space
        for trial in self.trials:
            self._place(trial)
        if space != self._space:
            self._space = copy.deepcopy(space)
            self.record("space", space=self._space)

    def _place(self, trial: Trial) -> None:
        if (point := self._sampler.take(trial.params)) is not None:
            self._points[trial.number] = point

    def _history(self) -> History:
        trials = [self.trials[number] for number in self._points]
        values = np.array([0.0 if trial.value is None else trial.value for trial in trials], float)
        return History(
            np.array(list(self._points.values())).reshape(-1, len(self._sampler.space.axes)),
            values if self.settings.maximize else -values,
            np.array([trial.state is TrialState.COMPLETE for trial in trials], bool),
            np.array([trial.state is TrialState.FAILED for trial in trials], bool),
        )
