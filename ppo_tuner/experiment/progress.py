"""Shows each trial as it ends, and keeps the best so far in the results folder."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ppo_tuner.experiment.winner import keep_model, keep_parameters
from ppo_tuner.study.trial import Trial, TrialState, best_first
from ppo_tuner.trials.base import MODEL_FOLDER, BuiltinTrial


def _how_far(trial: Trial) -> str:
    step = trial.last_step
    return "" if step is None else f" at step {step}, with {trial.intermediate_values[step]:.4g}"


class Progress:
    """The trials that have ended so far. The folder holds their best, so Ctrl-C loses nothing."""

    def __init__(
        self,
        out: Path,
        builtin: BuiltinTrial | None,
        maximize: bool,
        budget: int | None,
        say: Callable[[str], None],
        settled: int,
    ) -> None:
        """While no more than `settled` trials have ended, the folder keeps their finals' winner."""
        self._out, self._builtin, self._maximize = out, builtin, maximize
        self._budget, self._say, self._settled = budget, say, settled
        self.trials: list[Trial] = []
        self._best: Trial | None = None
        self._kept: Trial | None = None

    def add(self, ended: Iterable[Trial]) -> None:
        for trial in ended:
            self.trials.append(trial)
            label = f"[{len(self.trials)}/{self._budget or '?'}] trial {trial.name}"
            if trial.state is TrialState.PRUNED:
                self._say(f"{label} was pruned{_how_far(trial)}")
                continue
            if trial.value is None:
                self._say(f"{label} has no score: {trial.failure}")
                continue
            self._best = best_first([self._best or trial, trial], self._maximize)[0]
            self._say(f"{label} scored {trial.value:.4g}; best so far {self._best.value:.4g}")
        if self._best and self._best is not self._kept and len(self.trials) > self._settled:
            self._kept = best = self._best
            keep_parameters(best.params, self._out)
            if self._builtin and best.folder:
                keep_model(best.folder / MODEL_FOLDER, self._builtin.model_files, self._out)
