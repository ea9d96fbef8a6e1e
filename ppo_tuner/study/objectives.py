"""What a study is after: it reads results, and says which trials are feasible and best."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.common.text import readable
from ppo_tuner.space.constraints import Constraints
from ppo_tuner.space.expressions import Expression, ExpressionError
from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.study.metric import in_order, read_metric
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Trial, best_first

_SCORE = "default"  # the name of a result's score, where no objectives are named
_ANY_NUMBER = {"_type": "uniform", "_value": [-1e100, 1e100]}


class Result(NamedTuple):
    values: list[float] | None  # one for each objective; None for a failure
    metrics: dict[str, float | None]
    failure: str | None


class MetricConstraints:
    """Conditions on a result's metrics, in the language of the constraints on parameters."""

    def __init__(self, texts: Sequence[str]) -> None:
        """Raises SpaceError for a condition that cannot be read."""
        self.texts, self.names = list(texts), list[str]()
        for text in texts:
            try:
                self.names += [name for name in Expression(text).names if name not in self.names]
            except ExpressionError as error:
                raise SpaceError(f"Metric constraint {text[:200]!r}: {error}") from None
        if texts:
            axes = parse_space(dict.fromkeys(self.names, _ANY_NUMBER)).axes
            self._constraints = Constraints(texts, axes)

    def hold(self, metrics: np.ndarray) -> np.ndarray:
        """Whether each row [result, name] meets them all. One with a NaN does not."""
        if not self.texts:
            return np.ones(len(metrics), bool)
        return np.asarray(self._constraints.hold(metrics) & ~np.isnan(metrics).any(1))

    def margins(self, metrics: np.ndarray) -> np.ndarray:
        """By how much each row meets each condition; NaN for one that lacks a metric."""
        known = ~np.isnan(metrics).any(1)
        margins = np.full((len(metrics), len(self.texts)), np.nan)
        if self.texts:
            margins[known] = self._constraints.margins(metrics[known])
        return margins


class Objectives:
    """The objectives of a study, with its constraints on results.

    A trial's `value` is that of the first objective. A trial is feasible if it is complete and its
    metrics meet the constraints.
    """

    def __init__(self, settings: StudySettings) -> None:
        directions: Mapping[str, str] = settings.objectives or {_SCORE: settings.direction}
        self.names = list(directions)
        self.order = self.names  # of the numbers in a result that is a tuple
        self.signs = np.array([1 if each == "maximize" else -1 for each in directions.values()])
        self.constraints = MetricConstraints(settings.metric_constraints)

    @property
    def maximize(self) -> bool:
        """Whether a higher value is better."""
        return bool(self.signs[0] > 0)

    def read(self, result: Any) -> Result:
        """A result must hold a finite number for each objective and each constrained metric."""
        given = result if isinstance(result, Mapping) else {self.names[0]: result}
        if len(row := in_order(result) or ()) == len(self.names):
            given = dict(zip(self.order, row, strict=True))
        numbers = {str(name): read_metric(each) for name, each in given.items()}
        metrics = {name: each for name, each in numbers.items() if name != _SCORE}
        needed = list(dict.fromkeys([*self.names, *self.constraints.names]))
        if not (missing := [name for name in needed if numbers.get(name) is None]):
            return Result([numbers[name] or 0.0 for name in self.names], metrics, None)
        wanted = f"a dictionary with a finite number under {', '.join(map(repr, missing))}"
        if needed == [_SCORE] and not isinstance(result, Mapping):
            wanted = "a finite number"
        elif not isinstance(result, Mapping) and len(self.names) > 1 and needed == self.names:
            names = ", ".join(map(repr, self.order))
            wanted = f"a tuple or a dictionary with a finite number for each of {names}"
        return Result(None, metrics, f"its result is {readable(repr(result), 100)}, not {wanted}")

    def metrics(self, trials: Sequence[Trial], names: Sequence[str]) -> np.ndarray:
        """The trials' metrics [trial, name], with NaN for one that is missing."""
        rows = [
            [
                each.value if name == _SCORE else read_metric(each.metrics.get(name))
                for name in names
            ]
            for each in trials
        ]
        return np.array(rows, float).reshape(len(trials), len(names))

    def gains(self, trials: Sequence[Trial]) -> np.ndarray:
        """The objectives [trial, objective], signed so that higher is better."""
        return np.asarray(self.metrics(trials, self.names) * self.signs)

    def feasible(self, trials: Iterable[Trial]) -> list[Trial]:
        complete = [trial for trial in trials if trial.value is not None]
        holding = self.constraints.hold(self.metrics(complete, self.constraints.names))
        return [trial for trial, holds in zip(complete, holding, strict=True) if holds]

    def ranked(self, trials: Iterable[Trial]) -> list[Trial]:
        """The feasible trials, from best to worst by the first objective."""
        return best_first(self.feasible(trials), self.maximize)

    def pareto_front(self, trials: Iterable[Trial]) -> list[Trial]:
        """The feasible trials that no other beats in one objective and equals in the rest."""
        gains = self.gains(ranked := self.ranked(trials))
        return [
            trial
            for trial, own in zip(ranked, gains, strict=True)
            if not ((gains >= own).all(1) & (gains > own).any(1)).any()
        ]
