"""`Study`: a search from plain Python, with no server."""

import functools
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppo_tuner.common.text import readable
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.checks import (
    PathLike,
    ending_of,
    journal_path,
    running_trial,
    why_none_is_best,
)
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.direction import inherited_direction
from ppo_tuner.study.failures import commonest_cause
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.folders import Folders
from ppo_tuner.study.journal import Journal, SharedJournal
from ppo_tuner.study.ledger import Ask
from ppo_tuner.study.outcome import Objective
from ppo_tuner.study.runners.base import Runner
from ppo_tuner.study.runners.choice import runner_for
from ppo_tuner.study.running import Ending, end_abandoned, run_trials
from ppo_tuner.study.settings import RunSettings, with_stored
from ppo_tuner.study.standings import Configuration
from ppo_tuner.study.stored_space import keys_with_lost_options
from ppo_tuner.study.trial import Trial, TrialState, copied

if TYPE_CHECKING:
    import pandas as pd

_log = logging.getLogger(__name__)


class Study:
    """A study is one search for the best configuration of a space. docs/study.md is its guide.

    Args:
        space: A search space in NNI's format, as a dictionary or the path of a JSON or YAML file.
        direction: "minimize" or "maximize". The default is that of the storage, or else that of
            `warm_start`, or else to minimize.
        seed: The same seed and order of calls, reopenings among them, give the same proposals.
        storage: A folder for the journal. The same folder again goes on, with the stored space,
            objectives and constraints for those that are left out. Several processes may share
            it. Without it nothing is written.
        try_first: Configurations to propose before any other. Missing keys are drawn at random.
        constraints: Conditions that every proposal meets, such as "a + b <= 10".
        warm_start: Earlier results to learn from: the folder of a study or of `ppo-tuner run`, or
            its trials.csv. Their space may differ. They do not become trials of this study.
        objectives: In place of `direction`, such as {"accuracy": "maximize", "size": "minimize"}.
            Results are then dictionaries, or tuples in that order.
        metric_constraints: Conditions that a result must meet to be best, such as "size <= 5".
        related: Earlier searches of other tasks, each given as for `warm_start`. Their scores may
            have other scales, and their spaces may overlap this one only in part.
        n_warmup_steps: No trial is pruned before this step.

    Raises:
        ValueError: For a bad argument, with the cause and the fix.
    """

    def __init__(
        self,
        space: Mapping[str, Any] | PathLike | None = None,
        direction: str | None = None,
        seed: int | None = None,
        storage: PathLike | None = None,
        *,
        try_first: Sequence[Mapping[str, Any]] | None = None,
        constraints: Sequence[str] | None = None,
        warm_start: PathLike | None = None,
        objectives: Mapping[str, str] | None = None,
        metric_constraints: Sequence[str] | None = None,
        related: Sequence[PathLike] | PathLike | None = None,
        n_warmup_steps: int = 0,
    ) -> None:
        if direction is not None and objectives is not None:
            raise InputError("Give direction or objectives, and not both.")
        if isinstance(space, str | os.PathLike):
            space = read_document(Path(space).expanduser())
        given = {
            "direction": direction,
            "seed": seed,
            "try_first": try_first,
            "constraints": constraints,
            "warm_start": warm_start,
            "objectives": objectives,
            "metric_constraints": metric_constraints,
            "related": related,
            "n_warmup_steps": n_warmup_steps,
        }
        path = None if storage is None else journal_path(storage)
        if space is None and path and not path.exists():
            raise InputError(
                f"{storage} holds no study. Check the path, or give a space to start one."
            )
        journal = SharedJournal(path) if path else Journal()
        self._open(space, {k: v for k, v in given.items() if v is not None}, journal)

    def _open(
        self, space: Any, given: dict[str, Any], journal: Journal, folders: Folders | None = None
    ) -> None:
        with journal.lock():
            journal.read_new(may_grow=True)  # another process may have come first
            settings, _ = with_stored(given, journal.events)
            if not given.keys() & {"direction", "objectives"}:
                inherited = inherited_direction(journal, settings.warm_start)
                settings, _ = with_stored(given | inherited, journal.events)
            self.core = StudyCore(space, settings, journal=journal, folders=folders)
            end_abandoned(self.core)
        # A storage keeps its own order, but a tuple follows the one that the caller has written.
        self.core.objectives.order = list(given.get("objectives") or self.core.objectives.names)
        self._stopping, self._warned_of = False, set[Trial]()
        self._lost = keys_with_lost_options(journal.events) if space is None else []
        self._warn_of_changes()

    def _warn_of_changes(self) -> None:
        if self._lost:
            _log.warning("%s Until then, no trial can run.", self._ask_for_space())
        elif outside := [trial for trial in self.core.trials if self.core.why_outside(trial)]:
            _log.warning(
                "%d of the %d trials lie outside the present space, such as trial %d (%s). "
                "They can still be the best.",
                len(outside),
                len(self.core.trials),
                outside[0].number,
                readable(str(self.core.why_outside(outside[0]))),
            )

    def optimize(
        self,
        objective: Objective,
        n_trials: int | None = None,
        timeout: float | None = None,
        n_jobs: int = 1,
        *,
        n_seeds: int = 1,
        executor: Executor | None = None,
        trial_timeout: float | None = None,
        callbacks: Iterable[Callable[["Study", Trial], object]] | None = None,
        show_progress_bar: bool = True,
    ) -> None:
        """Runs new trials until a budget or the space is spent, or `stop` is called.

        An exception in the objective fails that trial, and the search goes on. Ctrl-C keeps every
        result, and the next call tries the interrupted configurations again.

        Args:
            objective: Takes a trial and returns its result, or raises TrialPruned.
            n_trials: How many new trials to run.
            timeout: Seconds after which no trial starts. The running ones finish.
            n_jobs: Above 1, so many worker processes run the trials. -1 is one for each core.
            n_seeds: Each proposal runs as so many trials, with different seeds.
            executor: It runs the trials, `n_jobs` at a time, in place of worker processes.
            trial_timeout: Seconds after which a trial is stopped, and counts as pruned.
            callbacks: Each is called here, with the study and each trial that has ended.
            show_progress_bar: Whether to draw a bar on standard error.

        Raises:
            Exception: The cause of the failures, if the call's first 20 trials all fail alike, or
                if in the end several of the study's have failed and none is complete.
        """
        run = RunSettings(
            n_trials=n_trials,
            timeout=timeout,
            n_jobs=n_jobs,
            n_seeds=n_seeds,
            trial_timeout=trial_timeout,
        )
        runner = runner_for(objective, run, executor, self.core.space)
        if self._lost:
            _log.warning("No trial has run. %s", self._ask_for_space())
            return
        ask = functools.partial(self.core.ask, n_seeds=run.n_seeds)
        ending = self._run(runner, ask, run, callbacks, show_progress_bar)
        if ending.is_spent:
            _log.warning("%s", self.core.why_spent)
        self._raise_if_fruitless(ending)

    def finals(
        self,
        objective: Objective,
        finalists: int = 3,
        n_seeds: int = 3,
        n_jobs: int = 1,
        *,
        executor: Executor | None = None,
        callbacks: Iterable[Callable[["Study", Trial], object]] | None = None,
        show_progress_bar: bool = True,
    ) -> Configuration:
        """Runs the leading configurations on fresh seeds, and returns `recommend()`.

        Their runs are trials, and are never pruned. A second call runs only those that are missing,
        unless the search has gone on since. The last four arguments are as for `optimize`.
        """
        finals, run = Finals(finalists=finalists, n_seeds=n_seeds), RunSettings(n_jobs=n_jobs)
        runner = runner_for(objective, run, executor, self.core.space)
        if self._lost:
            raise InputError(self._ask_for_space())
        self.recommend()  # raises if there is no leader
        ask = functools.partial(self.core.ask_in_finals, finals)
        self._run(runner, ask, run, callbacks, show_progress_bar)
        return self.recommend()

    def _run(
        self,
        runner: Runner,
        ask: Ask,
        run: RunSettings,
        callbacks: Iterable[Callable[["Study", Trial], object]] | None,
        show_progress_bar: bool,
    ) -> Ending:
        from ppo_tuner.study.progress_bar import ProgressBar

        listeners, self._stopping = list(callbacks or ()), False
        with ProgressBar(self.core, run.n_trials, show_progress_bar) as bar:

            def on_end(trial: Trial) -> bool:
                bar.add(trial)
                for listener in listeners:
                    listener(self, trial)
                return self._stopping

            return run_trials(self.core, ask, runner, run.n_trials, run.timeout, on_end)

    def enqueue_trial(self, params: Mapping[str, Any]) -> None:
        """Has a configuration run next, even if it has been tried. Missing keys are proposed."""
        if self._lost:
            raise InputError(self._ask_for_space())
        self.core.enqueue(copied(params))

    def recommend(self) -> Configuration:
        """The configuration that should do best when it is trained again.

        It has `params` and `trials`. Its `mean` and `interval` over seeds are None until it has
        run on fresh ones. Raises ValueError where `best_trial` does.
        """
        self._check_one_objective()
        with self.core.transaction():
            if (winner := self.core.standings().winner) is None:
                raise InputError(why_none_is_best(self.core.trials, self.core.objectives))
        self._with_warning(winner.trials[:1])
        return winner

    def _check_one_objective(self) -> None:
        if len(self.core.objectives.names) > 1:
            raise InputError("With several objectives no one trial is best. Use best_trials.")

    def stop(self) -> None:
        """Makes `optimize` return once its running trials have ended. Call it from a callback."""
        self._stopping = True

    def ask(self) -> Trial | None:
        """Returns a new running trial, or None with a warning if no configuration is left."""
        if self._lost:
            raise InputError(self._ask_for_space())
        if (trial := self.core.ask()) is None:
            _log.warning("%s", self.core.why_spent)
        return trial

    def tell(self, trial: Trial | int, value: Any = None, state: str | None = None) -> Trial:
        """Ends a running trial, and returns it. Trials may be told in any order.

        Args:
            trial: One that `ask` returned, or its number.
            value: Its result: a number, a dictionary of metrics, or a tuple of the objectives.
            state: "pruned" or "failed", in place of a result.
        """
        ending = ending_of(state, value)
        with self.core.transaction():
            own = running_trial(trial, self.core.trials)
            if ending is TrialState.PRUNED:
                self.core.prune(own)
            elif ending is TrialState.FAILED:
                self.core.fail(own, "it was told as failed")
            else:
                self.core.tell(own, value)
                if own.failure:
                    _log.warning("Trial %d failed: %s.", own.number, own.failure)
        return own

    @property
    def trials(self) -> list[Trial]:
        """Every trial, by number, with those of other processes on the same storage."""
        with self.core.transaction():
            return list(self.core.trials)

    @property
    def best_trials(self) -> list[Trial]:
        """The Pareto front of the trials that meet the constraints, by the first objective."""
        return self._with_warning(self.core.objectives.pareto_front(self.trials))

    @property
    def best_trial(self) -> Trial:
        """The best single result that meets the constraints. Raises ValueError if there is none."""
        self._check_one_objective()
        objectives, trials = self.core.objectives, self.trials
        if not (ranked := objectives.ranked(trials)):
            raise InputError(why_none_is_best(trials, objectives))
        return self._with_warning(ranked[:1])[0]

    @property
    def best_params(self) -> dict[str, Any]:
        return dict(copied(self.best_trial.params))

    @property
    def best_value(self) -> float:
        return self.best_trial.value or 0.0

    def trials_dataframe(self) -> "pd.DataFrame":
        """A row for each trial, under Optuna's names for the columns."""
        from ppo_tuner.study.frame import as_frame

        return as_frame(self.trials, self.core.objectives)

    def report(self, path: PathLike = "report.html") -> Path:
        """Writes the report, one HTML page that needs no other file. Returns its path."""
        from ppo_tuner.report.study import render_study

        file = Path(path).expanduser()
        write_atomically(file, render_study(self.core, self.trials).encode(errors="replace"))
        return file

    def __repr__(self) -> str:
        states = Counter(trial.state.value for trial in self.trials)
        return f"<Study: {', '.join(f'{n} {state}' for state, n in states.items()) or 'no trials'}>"

    def __getstate__(self) -> dict[str, Any]:
        """The policy is not kept: as after any restart, it is learned afresh from the trials."""
        with self.core.transaction():
            journal = self.core.journal
            return {
                "space": None if self._lost else self.core.space,
                "settings": dict(self.core.settings),
                "journal": journal.path,
                "events": [] if journal.path else list(journal.events),
                "folders": self.core.folders,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        path = state["journal"]
        journal = SharedJournal(path) if path else Journal(events=state["events"])
        self._open(state["space"], state["settings"], journal, state.get("folders"))

    def _ask_for_space(self) -> str:
        return (
            f"The options of {readable(', '.join(map(repr, self._lost)))} are Python objects, such "
            "as tuples, classes or functions, which a storage holds only as lists and texts. "
            "Give the space again: Study(space, storage=...)."
        )

    def _with_warning(self, best: list[Trial]) -> list[Trial]:
        """Says, once for each, which of the best trials the present space could not give."""
        for trial in best:
            is_news = not self._lost and trial not in self._warned_of
            if is_news and (reason := self.core.why_outside(trial)):
                self._warned_of.add(trial)
                _log.warning(
                    "The best trial, %d, lies outside the present space: %s.",
                    trial.number,
                    readable(reason),
                )
        return best

    def _raise_if_fruitless(self, ending: Ending) -> None:
        """One failure by itself may be chance, and its warning has shown the cause."""
        states = Counter(trial.state for trial in self.trials if not trial.interrupted)
        if ending.gave_up:
            _log.warning("The search stops, as all %d trials failed alike.", len(ending.failures))
        elif states[TrialState.COMPLETE] or states[TrialState.FAILED] < 2 or not ending.failures:
            return
        raise commonest_cause(ending.failures)
