"""The earlier results that a search can learn from. They are no trials of its own."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ppo_tuner.common.text import readable
from ppo_tuner.errors import InputError
from ppo_tuner.search.problem import Problem
from ppo_tuner.space.axes import Axes
from ppo_tuner.space.scales import OutOfSpaceError
from ppo_tuner.study.journal import Event
from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Trial, TrialState
from ppo_tuner.study.warm_start.placing import Placed, Placer

EARLIER = "earlier"  # the source of the trial that repeats the best earlier configuration
_NEIGHBOURS = 3
_MOST_CAUSES = 6  # that a message names


class EarlierResults:
    """These are the results of a `warm_start` event that fit a problem and its objectives.

    Attributes:
        best: The point of the best one that meets all constraints. The search tries it again, so
            that it has that winner among its own trials, measured as they are.
        spent: The points that need no other try: all that fit unchanged, bar the Pareto front.
    """

    def __init__(self, event: Event, problem: Problem, objectives: Objectives) -> None:
        self._event, self._objectives, self._axes = event, objectives, problem.axes
        self._placed: dict[Trial, Placed] = {}
        self._refusals: list[str] = []
        self._renamed = _unnamed_objectives(event["results"], objectives.names)
        placer = Placer(problem.space)
        for index, result in enumerate(event["results"]):
            try:
                trial = self._as_trial(-1 - index, result)
                self._placed[trial] = placer.place(trial.params)
            except OutOfSpaceError as error:
                self._refusals.append(readable(str(error)))
        self._points = points = {trial: placed.point for trial, placed in self._placed.items()}
        allowed = [t for t, point in points.items() if problem.constraints.hold(point[None])[0]]
        front = objectives.pareto_front(allowed)
        self.best: np.ndarray | None = points[front[0]] if front else None
        self._anchor = front[0] if front else None  # until it has been measured again
        kept = {points[trial].tobytes() for trial in front}
        self.spent = [
            placed.point
            for placed in self._placed.values()
            if not (placed.added or placed.removed or placed.point.tobytes() in kept)
        ]

    def level_with(self, own: Mapping[Trial, np.ndarray]) -> dict[Trial, np.ndarray]:
        """The results as complete trials with negative numbers, and their points.

        Once the search has tried the best again, all are moved by the difference. Otherwise,
        after a change that makes every result worse, no new trial could ever look good.
        """
        if (old := self._anchor) is not None:
            for new, point in own.items():
                if new.values and point.tobytes() == self._points[old].tobytes():
                    self._shift(old, new)
                    self._anchor = None
                    break
        return self._points

    def _shift(self, old: Trial, new: Trial) -> None:
        """The best result was partly luck, so a fall as far as its neighbours is no change."""
        objectives, trials = self._objectives, list(self._points)
        names = list(dict.fromkeys([*objectives.names, *objectives.constraints.names]))
        earlier, row = objectives.metrics(trials, names), trials.index(old)
        distances = _distances(np.array(list(self._points.values())), row, self._axes)
        nearest = [each for each in np.argsort(distances, kind="stable") if each != row]
        ends = np.stack([earlier[row], earlier[nearest[:_NEIGHBOURS] or [row]].mean(0)])
        now = objectives.metrics([new], names)[0]
        shifted = earlier + now - now.clip(ends.min(0), ends.max(0))
        for trial, numbers in zip(trials, shifted.tolist(), strict=True):
            trial.metrics = dict(zip(names, numbers, strict=True))
            trial.value, trial.values = numbers[0], numbers[: len(objectives.names)]

    def _as_trial(self, number: int, result: dict[str, Any]) -> Trial:
        objectives, value = self._objectives, result["value"]
        metrics = {self._renamed.get(name, name): each for name, each in result["metrics"].items()}
        given = {"default": value} | metrics if metrics else {objectives.names[0]: value}
        if (read := objectives.read(given)).values is None:
            needed = *objectives.names, *objectives.constraints.names
            name = next(name for name in needed if read_metric(given.get(name)) is None)
            raise OutOfSpaceError(
                f"{name} has no number (in a table, name its column metric.{name})"
            )
        trial = Trial(number, result["parameters"], EARLIER, TrialState.COMPLETE)
        trial.value, trial.values, trial.metrics = read.values[0], read.values, read.metrics
        return trial

    def summary(self) -> str:
        """Says how many are used, and how. Raises InputError if none is."""
        source, total = self._event["source"], len(self._event["results"])
        if not self._placed:
            raise InputError(
                f"None of the {total} results in {source} fits this search. The first does not, "
                f"as {self._refusals[0]}. Start without it, or from another."
            )
        parts = [f"The search starts from {len(self._placed)} of the {total} results in {source}."]
        if self._refusals:
            parts.append(f"The others do not fit it: {counted(_by_cause(self._refusals))}.")
        if left_out := self._event.get("left_out"):
            parts.append(f"Left out, as they are no results: {counted(left_out)}.")
        if self._renamed:
            pairs = (f"values_{place} as {name}" for place, name in self._renamed.items())
            parts.append(f"Its objectives have no names, and are taken in order: {_listed(pairs)}.")
        elif (column := self._event.get("score")) and self._objectives.names == ["default"]:
            parts.append(f"Of its objectives, {readable(column)} is taken as the score.")
        if added := {k: v for placed in self._placed.values() for k, v in placed.added.items()}:
            values = (f"{k} = {f'{v:.4g}' if type(v) is float else v}" for k, v in added.items())
            parts.append(f"What they lack is taken as {_listed(values)}.")
        if removed := [name for placed in self._placed.values() for name in placed.removed]:
            parts.append(f"The space has no {_listed(removed)}, so that is ignored.")
        own = "maximize" if self._objectives.signs[0] > 0 else "minimize"
        if (theirs := self._event.get("direction", own)) != own:
            parts.append(f"That study's direction was {theirs}, and this one's is {own}: check it.")
        return " ".join(parts)


def _unnamed_objectives(results: list[dict[str, Any]], names: list[str]) -> dict[str, str]:
    """Our names for the objectives that Optuna has only numbered, if there are as many."""
    given = {name for result in results for name in result["metrics"]}
    numbered = {str(place): name for place, name in enumerate(names)}
    is_whole = len(names) > 1 and set(filter(str.isdigit, given)) == set(numbered)
    return numbered if is_whole and given.isdisjoint(names) else {}


def _by_cause(refusals: list[str]) -> dict[str, int]:
    """Those of one parameter differ only in its value, so the first stands for them all."""
    first: dict[str, str] = {}
    counts = Counter(first.setdefault(each.partition(": ")[0], each) for each in refusals)
    return {f"such as {refusal}": count for refusal, count in counts.items()}


def counted(causes: Mapping[str, int]) -> str:
    """The commonest causes, each after its count."""
    common = Counter(causes).most_common(_MOST_CAUSES)
    if rest := sum(causes.values()) - sum(count for _, count in common):
        common.append(("for other causes", rest))
    return "; ".join(f"{count} {readable(cause)}" for cause, count in common)


def _distances(points: np.ndarray, row: int, axes: Axes) -> np.ndarray:
    """From one point to each: shares of ordered ranges, and 1 for any other difference."""
    total = np.zeros(len(points))
    for axis, codes in zip(axes, points.T, strict=True):
        places = np.nan_to_num(axis.scale.unit(codes) if axis.scale.ordered else codes, nan=-1)
        total += abs(places - places[row]).clip(max=1)
    return total


def _listed(names: Iterable[str]) -> str:
    return readable(", ".join(dict.fromkeys(names)))
