"""The core of a study: it says which trial runs next, and learns from the results."""

import contextlib
import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ppo_tuner.common.seeds import FINALS, LEADER, REPLICATE
from ppo_tuner.search.problem import Problem
from ppo_tuner.search.sampler import Sampler
from ppo_tuner.search.strategy import History, StrategyFactory
from ppo_tuner.search.surrogate_ppo import SurrogatePPO
from ppo_tuner.space.parse import SpaceError
from ppo_tuner.space.scales import OutOfSpaceError
from ppo_tuner.study.backlog import ENQUEUED, Backlog
from ppo_tuner.study.events import last_space
from ppo_tuner.study.evidence import Noise, noise_of
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.folders import Folders
from ppo_tuner.study.journal import Event, Journal
from ppo_tuner.study.ledger import Ledger
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.related import related_event, related_tasks
from ppo_tuner.study.settings import StudySettings, stored_part, stored_settings
from ppo_tuner.study.standings import Standings
from ppo_tuner.study.stored_space import migrate_addresses, space_event
from ppo_tuner.study.trial import Trial, copied
from ppo_tuner.study.try_first import FROM_USER, TryFirst
from ppo_tuner.study.warm_start.results import EARLIER, EarlierResults
from ppo_tuner.study.warm_start.sources import warm_start_event

_log = logging.getLogger(__name__)

# A noisy search looks at its leader at this trial, and then after every so many. A trial near the
# leader teaches nearly as much as a repeat, and may do better.
_FIRST_REPEAT, _REPEAT_EVERY = 12, 8


class StudyCore(Ledger):
    """The core is one search: its space, its trials, and the strategy that proposes them.

    `Study` and `PPOTuner` each stand on one. Any thread may ask and tell, in any order, and an ask
    never waits for a result.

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
        folders: Folders | None = None,
    ) -> None:
        self.settings, journal, self._backlog = settings, journal or Journal(), Backlog()
        self.space = last_space(journal.events) if space is None else copied(space)
        problem = Problem(self.space, settings.constraints)
        entropy = None if settings.seed is None else [settings.seed]
        super().__init__(journal, Objectives(settings), entropy, folders)
        for number, params in migrate_addresses(journal.events, self.space).items():
            self._given[number] = params
        self._random = self._fresh_random()
        tried = [self._given[trial.number] for trial in self.trials if trial.source == FROM_USER]
        self._try_first = TryFirst(settings.try_first, tried, problem, self._random)
        self._sampler = Sampler(problem, strategy, self._random)
        self._points: dict[int, np.ndarray] = {}  # by number, of the trials in the space
        self._earlier: EarlierResults | None = None
        source = Path(settings.warm_start) if settings.warm_start else None
        self._warm_start, is_new = warm_start_event(source, journal)
        if is_new and self._warm_start:
            _log.warning("%s", EarlierResults(self._warm_start, problem, self.objectives).summary())
            self.record(**self._warm_start)
        self._related, is_new = related_event(settings, journal, problem.space)
        if is_new and self._related:
            self.record(**self._related)
        with self.transaction():
            self._enter_problem(problem)
            if space is not None:
                self._store_space()
            if journal.path and stored_settings(journal.events) != stored_part(settings):
                self.record("settings", **stored_part(settings))

    def ask(
        self,
        *,
        beside_trials: bool = False,
        n_seeds: int = 1,
        budget: int | None = None,
        may_repeat: bool = True,
        **notes: Any,
    ) -> Trial | None:
        """Returns a running trial, or None if no configuration is left.

        Args:
            beside_trials: Whether other threads of this process may be running trials.
            n_seeds: How many trials a new configuration gets.
            budget: Of trials in all. The settings' finals take its last ones.
            may_repeat: Whether a leader may run again where results are noisy.
            notes: They are stored with the event.
        """
        with self.transaction():
            own = {"n_seeds": n_seeds, **notes} if n_seeds > 1 else notes
            trial = (
                self._next_enqueued(beside_trials, own)
                or self.retry(**notes)
                or self._next_replicate(notes)
                or self._next_in_budgeted_finals(budget, notes)
                or self._next_to_try_first(own)
                or (self._next_leader(notes) if may_repeat and n_seeds == 1 else None)
                or self._next_proposal(beside_trials, own)
            )
            if trial is None and (finals := Finals.of(self.settings)):  # the space is spent
                return self.ask_in_finals(finals, **notes)
            return trial

    def ask_in_finals(self, finals: Finals, **notes: Any) -> Trial | None:
        """Returns the next trial of the finals, or None once all have begun."""
        with self.transaction():
            if retried := self.retry(only_finals=True, **notes):
                return retried
            entrant = finals.next_entrant(self.standings())
            return entrant and self.start(self._given[entrant.number], FINALS, **notes)

    def enqueue(self, params: Any) -> None:
        """Has a configuration run next. Raises SpaceError if the space does not hold it."""
        with self.transaction():
            self._problem.first_points([params], self._fresh_random(), "enqueue_trial")
            self.record(ENQUEUED, parameters=copied(self._as_written(params)))

    def standings(self) -> Standings:
        with self.transaction():
            return Standings(self.trials, self.evidence, self._placed(), self._problem.axes)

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
            self._place(trial := super().add(params, source, **notes), params)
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

    def should_prune(self, number: int) -> bool:
        with self.transaction():
            is_warm = (self.trials[number].last_step or 0) >= self.settings.n_warmup_steps
            return is_warm and super().should_prune(number)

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
            elif not self._problem.constraints.hold(self._points[trial.number][None])[0]:
                return f"it breaks {' or '.join(map(repr, self.settings.constraints))}"
        except OutOfSpaceError as error:
            return str(error)
        return None

    def is_in_space(self, trial: Trial) -> bool:
        return trial.number in self._points

    def check_params(self, params: Any) -> None:
        """Raises OutOfSpaceError, with the reason, unless the present space holds them."""
        self._problem.space.locate(params)

    def _next_enqueued(self, beside_trials: bool, notes: dict[str, Any]) -> Trial | None:
        problem = self._problem
        for place, stored in self._backlog.enqueued.items():
            with contextlib.suppress(SpaceError):  # the space has changed since, so it waits
                given = problem.space.restored(stored)
                (point,) = problem.first_points([given], self._random)
                if problem.leaves_open(given, point) and (
                    proposal := self._sampler.propose(self._history(), beside_trials)
                ):
                    point = problem.blended(given, proposal.point, point)
                params = problem.space.configuration(point)
                return self.start(params, ENQUEUED, place=place, **notes)
        return None

    def _next_replicate(self, notes: dict[str, Any]) -> Trial | None:
        for number in self._backlog.seeds_owed:
            if number in self._points:
                return self.start(self._given[number], REPLICATE, replicates=number, **notes)
        return None

    def _next_in_budgeted_finals(self, budget: int | None, notes: dict[str, Any]) -> Trial | None:
        wanted = Finals.of(self.settings)
        if not (budget and wanted and (finals := wanted.within(budget))):
            return None
        begun = sum(not (trial.interrupted or trial.source == "imported") for trial in self.trials)
        if not 0 < budget - begun <= finals.trials:
            return None
        return self.ask_in_finals(finals, **notes)

    def _next_to_try_first(self, notes: dict[str, Any]) -> Trial | None:
        if (point := self._try_first.next_point(self._points.values())) is None:
            return None
        return self.start(self._problem.space.configuration(point), FROM_USER, **notes)

    def _next_leader(self, notes: dict[str, Any]) -> Trial | None:
        """A leader that was only lucky would draw the proposals after it."""
        since = len(self.trials) - _FIRST_REPEAT
        if since < 0 or since % _REPEAT_EVERY or len(self.objectives.names) > 1:
            return None
        if not self._noise().calls_for_repeats:
            return None
        standings = self.standings()
        for leader in standings.ranked[:1]:
            first = leader.trials[0]
            if len(standings.runs_of(first)) == 1 and not self.why_outside(first):
                return self.start(self._given[first.number], LEADER, **notes)
        return None

    def _next_proposal(self, beside_trials: bool, notes: dict[str, Any]) -> Trial | None:
        if (proposal := self._sampler.propose(self._history(), beside_trials)) is None:
            return None
        params = self._problem.space.configuration(proposal.point)
        return self.start(params, proposal.source, **notes)

    def _as_written(self, params: Any) -> Any:
        """A journal in memory keeps the options themselves, and is pickled with them."""
        return self._problem.space.stored(params) if self.journal.path else params

    def _may_retry(self, trial: Trial) -> bool:
        return self.is_in_space(trial) or trial.source == FINALS

    def _apply(self, event: Event) -> None:
        super()._apply(event)
        self._backlog.apply(event)

    def _catch_up(self) -> None:
        known = len(self.trials)
        super()._catch_up()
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

    def _enter_problem(self, problem: Problem) -> None:
        self._points, self._problem = {}, problem
        self._tasks = related_tasks(self._related, problem.space, self.settings.maximize)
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

    def _placed(self) -> dict[Trial, np.ndarray]:
        return {self.trials[number]: point for number, point in self._points.items()}

    def _noise(self) -> Noise:
        groups = defaultdict(list)
        for trial, point in self._placed().items():
            groups[point.tobytes()].append(trial)
        return noise_of(groups.values(), self.evidence)

    def _history(self) -> History:
        placed = self._placed()
        if self._earlier:
            placed = self._earlier.level_with(placed) | placed
        points = np.array(list(placed.values())).reshape(-1, len(self._problem.axes))
        history = self.evidence.history(list(placed), points, self._noise().is_likely)
        suggested = points[[trial.source == FROM_USER for trial in placed]]
        return history._replace(suggested=tuple(suggested), related=self._tasks)
