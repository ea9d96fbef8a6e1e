"""A search's configurations, each with all its trials, ranked by how they should do again."""

import contextlib
import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ppo_tuner.common.seeds import FINALS
from ppo_tuner.search.surrogate.expectation import expected_scores
from ppo_tuner.space.axes import Axes
from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.space.scales import OutOfSpaceError, identity
from ppo_tuner.study.evidence import Evidence, noise_of
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Trial, TrialState, copied

_ENOUGH_FRESH = 3  # results, to tell their spread without the first one's


@dataclass(frozen=True, eq=False)
class Configuration:
    """A configuration with its complete trials, oldest first.

    The first result is what drew the search to it, and so is partly luck. The others are *fresh*.
    """

    trials: list[Trial]
    unsound: list[Trial]  # its trials that failed, or broke a constraint on results

    @property
    def params(self) -> Any:
        return copied((self.trials or self.unsound)[0].params)

    @property
    def fresh(self) -> list[float]:
        """The scores of all but the trial that found it. The finals may have entered it unseen."""
        return [trial.value or 0.0 for trial in self.fresh_trials]

    @property
    def fresh_trials(self) -> list[Trial]:
        return [trial for nth, trial in enumerate(self.trials) if nth or trial.source == FINALS]

    @property
    def mean(self) -> float | None:
        """The mean of its fresh scores, if it has any."""
        return statistics.mean(self.fresh) if self.fresh else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of `mean` over seeds, by Student's t."""
        mean, fresh = self.mean, self.fresh
        spread = fresh if len(fresh) >= _ENOUGH_FRESH else [t.value or 0.0 for t in self.trials]
        if mean is None or len(spread) < 2:
            return None
        error = statistics.stdev(spread) / math.sqrt(len(fresh))
        margin = float(stdtrit(len(spread) - 1, 0.975)) * error
        return mean - margin, mean + margin

    def __repr__(self) -> str:
        return (
            f"Configuration(params={self.params!r}, mean={self.mean}, interval={self.interval}, "
            f"trials={[trial.number for trial in self.trials]})"
        )


class Standings:
    """The standings pool the trials of each configuration, and judge them by all the evidence.

    Args:
        trials: In the order in which they began.
        points: Of those that lie in the space, which has the `axes`. No model judges the others.
    """

    def __init__(
        self,
        trials: Sequence[Trial],
        evidence: Evidence,
        points: Mapping[Trial, np.ndarray],
        axes: Axes | None,
    ) -> None:
        self._trials = [trial for trial in trials if not trial.interrupted]
        self._evidence, self._points, self._axes = evidence, points, axes
        self._keys: dict[Trial, Hashable] = {
            trial: points[trial].tobytes() if trial in points else identity(trial.params)
            for trial in self._trials
        }
        self._groups: dict[Hashable, list[Trial]] = defaultdict(list)
        for trial, key in self._keys.items():
            self._groups[key].append(trial)

    @classmethod
    def of(cls, trials: Sequence[Trial], objectives: Objectives, space: Any) -> "Standings":
        """Of trials that were read from any tuner's records, with a space in its own format."""
        points: dict[Trial, np.ndarray] = {}
        try:
            parsed = parse_space(space)
        except SpaceError:
            return cls(trials, Evidence(objectives), points, None)
        for trial in trials:
            with contextlib.suppress(OutOfSpaceError):
                points[trial] = parsed.locate(trial.params)
        return cls(trials, Evidence(objectives), points, parsed.axes)

    def runs_of(self, trial: Trial) -> list[Trial]:
        """Every trial of the same configuration, ended or not."""
        return self._groups[self._keys[trial]]

    def configuration(self, trial: Trial) -> Configuration:
        return self._configurations[self._keys[trial]]

    @cached_property
    def finals(self) -> dict[Configuration, list[Trial]]:
        """The finalists with their trials in the finals. A later search result ends those."""
        since: list[Trial] = []
        for trial in self._trials:
            if trial.source == FINALS:
                since.append(trial)
            elif trial.value is not None:
                since = []
        entered = defaultdict(list)
        for trial in since:
            entered[self.configuration(trial)].append(trial)
        return dict(entered)

    @cached_property
    def ranked(self) -> list[Configuration]:
        """Those with a feasible result, best first. With several objectives, those of the front."""
        objectives = self._evidence.objectives
        eligible = objectives.feasible(self._trials)
        if len(objectives.names) > 1:
            eligible = objectives.pareto_front(t for t in eligible if t.source != FINALS)
        expected = self._expected
        firsts = {self._keys[trial]: self.configuration(trial) for trial in eligible}
        return [
            firsts[key]
            for key in sorted(firsts, key=lambda key: (_doubt(firsts[key]), -expected[key]))
        ]

    @property
    def winner(self) -> Configuration | None:
        """The finalist that did best on fresh seeds or, without finals, the first of `ranked`."""
        return self.winner_without(None)

    def winner_without(self, barred: Configuration | None) -> Configuration | None:
        feasible = self._evidence.objectives.feasible
        tested = [c for c in self.finals if c is not barred and feasible(c.fresh_trials)]
        if not tested:
            return next((each for each in self.ranked if each is not barred), None)

        def merit(each: Configuration) -> tuple[float, float]:
            return -_doubt(each), statistics.mean(self._scores[t] for t in each.fresh_trials)

        return max(tested, key=merit)

    @cached_property
    def _configurations(self) -> dict[Hashable, Configuration]:
        feasible = set(self._evidence.objectives.feasible(self._trials))
        is_judged = TrialState.COMPLETE, TrialState.FAILED
        return {
            key: Configuration(
                [trial for trial in trials if trial.state is TrialState.COMPLETE],
                [trial for trial in trials if trial.state in is_judged and trial not in feasible],
            )
            for key, trials in self._groups.items()
        }

    @cached_property
    def _is_noisy(self) -> bool:
        return noise_of(self._groups.values(), self._evidence).is_likely

    @cached_property
    def _scores(self) -> dict[Trial, float]:
        """Of the complete and the pruned trials, signed so that higher is better."""
        scores = self._evidence.values(self._trials, self._is_noisy)[:, 0].tolist()
        return {t: s for t, s in zip(self._trials, scores, strict=True) if not math.isnan(s)}

    @cached_property
    def _expected(self) -> dict[Hashable, float]:
        """Only their order has a meaning."""
        scored = {
            key: scores
            for key, trials in self._groups.items()
            if (scores := [self._scores[trial] for trial in trials if trial in self._scores])
        }
        if not (scored and self._is_noisy):
            return {key: statistics.mean(scores) for key, scores in scored.items()}
        points = [self._points.get(self._groups[key][0]) for key in scored]
        found = expected_scores(list(scored.values()), points, self._axes)
        return dict(zip(scored, found.tolist(), strict=True))


def _doubt(configuration: Configuration) -> float:
    """The share of its results that cannot be used."""
    return len(configuration.unsound) / len({*configuration.trials, *configuration.unsound})
