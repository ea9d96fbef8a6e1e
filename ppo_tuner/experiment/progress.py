"""Shows each trial as it ends, and keeps the best so far in the results folder."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from ppo_tuner.common.seeds import FINALS, LEADER
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.winner import keep_model, keep_parameters
from ppo_tuner.report.columns import shown
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.outcome import HOPELESS
from ppo_tuner.study.trial import Trial, TrialState
from ppo_tuner.trials.base import MODEL_FOLDER, BuiltinTrial


def with_metrics(trial: Trial, names: Iterable[str]) -> str:
    values = trial.metrics | {"default": trial.metrics.get("default", trial.value)}
    return ", ".join(f"{name} {shown(values[name])}" for name in names)


def _how_far(trial: Trial) -> str:
    step = trial.last_step
    return "" if step is None else f" at step {step}, with {trial.intermediate_values[step]:.4g}"


class Progress:
    """The trials that have ended so far. The folder holds their best, so Ctrl-C loses nothing."""

    def __init__(
        self,
        out: Path,
        builtin: BuiltinTrial | None,
        objectives: Objectives,
        budget: int | None,
        say: Callable[[str], None],
        settled: int,
        known: int,
    ) -> None:
        """While no more than `settled` trials have ended, the folder keeps their finals' winner.

        The first `known` ones have ended before this run.
        """
        self._known, self._has_values = known, False
        self._out, self._builtin, self._objectives = out, builtin, objectives
        self._budget, self._say, self._settled = budget, say, settled
        self.trials: list[Trial] = []
        self.front: list[Trial] = []  # the best first; with one objective, that alone
        self._kept: Trial | None = None

    def add(self, ended: Collection[Trial]) -> None:
        """Raises InputError at a failure that every trial would meet, unless one has reported."""
        for trial in ended:
            self.trials.append(trial)
            if trial.value is not None:
                front = self._objectives.pareto_front([*self.front, trial])
                self.front = front if len(self._objectives.names) > 1 else front[:1]
            label = f"[{len(self.trials)}/{self._budget or '?'}] trial {trial.name}"
            label += {FINALS: ", in the finals,", LEADER: ", a repeat,"}.get(trial.source, "")
            self._say(f"{label} {self._outcome(trial)}")
        if self.front and self.front[0] is not self._kept and len(self.trials) > self._settled:
            self._kept = best = self.front[0]
            keep_parameters(best.params, self._out)
            if self._builtin and best.folder:
                keep_model(best.folder / MODEL_FOLDER, self._builtin.model_files, self._out)
        self._has_values |= any(t.value is not None or t.intermediate_values for t in ended)
        if not self._has_values and len(self.trials) > self._known:
            for trial in ended:
                if cause := (trial.failure or "").partition(HOPELESS)[2]:
                    raise InputError(
                        f"The search stops, as {HOPELESS}{cause}\n"
                        f"The logs of trial {trial.name} are in {trial.folder}."
                    )

    def _outcome(self, trial: Trial) -> str:
        if trial.state is TrialState.PRUNED:
            return f"was pruned{_how_far(trial)}"
        if trial.value is None:
            return f"has no score: {trial.failure}"
        names, constraints = self._objectives.names, self._objectives.constraints
        scored = f"scored {trial.value:.4g}"
        if len(names) > 1:
            scored = f"has {with_metrics(trial, names)}"
        if not self._objectives.feasible([trial]):
            return f"{scored}; it breaks a constraint with {with_metrics(trial, constraints.names)}"
        if len(names) > 1:
            also = ", this too" if trial in self.front else ""
            return f"{scored}; {len(self.front)} on the front{also}"
        return f"{scored}; best so far {self.front[0].value:.4g}"
