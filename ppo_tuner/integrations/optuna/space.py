"""An inferred layout as a space of ours, in which a mask skips what a trial will not ask for."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from ppo_tuner.integrations.optuna.distributions import (
    Codec,
    Distribution,
    at_share,
    holds,
    share_of,
)
from ppo_tuner.integrations.optuna.layout import Layout
from ppo_tuner.space.axes import Axis
from ppo_tuner.space.parameters import Group, Single, Space
from ppo_tuner.space.scales import Scale
from ppo_tuner.study.warm_start.placing import is_spelt


class Plan(NamedTuple):
    """What a trial is to get when it asks."""

    proposal: Mapping[str, Any]  # values of the layout's distributions, so shares where computed
    fixed: Mapping[str, Any]  # values that the user has given, which go first


class _ConditionalAxis(Axis):
    """Unlike a nested choice's, this axis is shared by several options of its parent.

    So `units_1` is one parameter, whether there are two layers or five.
    """

    def __init__(self, name: str, scale: Scale, parent: Axis, excluded: Collection[float]) -> None:
        super().__init__(name, scale, None)
        self._parent, self._excluded = parent, parent.scale.cells(np.array(list(excluded)))

    def active(self, taken: np.ndarray) -> np.ndarray:
        if self._parent.step + len(self._parent.widths) > taken.shape[1]:
            return np.zeros(len(taken), bool)
        allowed = (self._parent.cells(taken)[:, None] != self._excluded).all(1)
        return np.asarray(self._parent.active(taken) & allowed)


class _ActiveOnly(Group):
    """Its configurations hold just the active parameters."""

    def read(self, point: np.ndarray) -> dict[str, Any]:
        active = (axis for axis in self.axes if not np.isnan(point[axis.column]))
        return {axis.name: axis.scale.value(point[axis.column]) for axis in active}

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        super().write(value, point, whole=False)


class InferredSpace(Space):
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.has_computed = any(each.is_computed for each in layout.values())
        self._codecs = {name: Codec(each.distribution) for name, each in layout.items()}
        axes: dict[str, Axis] = {}
        for name, (_, condition, _) in layout.items():
            scale = self._codecs[name].scale
            axes[name] = (
                _ConditionalAxis(name, scale, axes[condition.parent], condition.excluded)
                if condition
                else Axis(name, scale, None)
            )
        super().__init__(_ActiveOnly({name: Single(axis) for name, axis in axes.items()}, {}))

    def decode(self, configuration: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._codecs[name].decode(value) for name, value in configuration.items()}

    def nearest(self, cells: Mapping[str, Any]) -> dict[str, Any]:
        """Another search's values, which may be a table's texts, encoded as far as they fit."""
        found = {}
        for name in cells.keys() & self.layout.keys():
            distribution, _, is_computed = self.layout[name]
            if is_computed:
                continue
            if isinstance(distribution, CategoricalDistribution):
                values = [c for c in distribution.choices if is_spelt(c, cells[name])]
            else:
                values = []
                with contextlib.suppress(TypeError, ValueError):
                    number = min(max(float(cells[name]), distribution.low), distribution.high)
                    values = [at_share(distribution, share_of(distribution, number))]
            for value in values[:1]:
                found[name] = self._codecs[name].encode(value)
        return found

    def pins(self, fixed: Mapping[str, Any]) -> np.ndarray:
        """A point with the codes of these values, and NaN elsewhere."""
        pins = np.full(len(self.axes), np.nan)
        for axis in self.axes:
            if axis.name in fixed and not self.layout[axis.name].is_computed:
                with contextlib.suppress(ValueError):
                    value = self._codecs[axis.name].encode(fixed[axis.name])
                    pins[axis.column] = axis.scale.find(value)
        return pins

    def planned(self, plan: Plan, name: str, distribution: Distribution) -> list[Any]:
        """The value, if any, for a trial that asks for this distribution.

        One from outside the trial's range goes to the same place within it.
        """
        if name in plan.fixed:
            return [plan.fixed[name]]
        if name not in plan.proposal or name not in self.layout:
            return []
        value, (searched, _, is_computed) = plan.proposal[name], self.layout[name]
        if not is_computed and holds(distribution, value):
            return [value]
        if isinstance(searched, CategoricalDistribution) or isinstance(
            distribution, CategoricalDistribution
        ):
            return []
        return [at_share(distribution, value if is_computed else share_of(searched, value))]

    def encode(self, trial: FrozenTrial, proposal: Mapping[str, Any]) -> dict[str, Any] | None:
        """A trial's configuration; None if it is off the space, or not yet known."""
        configuration: dict[str, Any] = {}
        for axis in self.axes:
            if not self._is_active(axis.name, configuration):
                continue
            values = self._values_for(axis.name, trial, proposal)
            for value in values:
                with contextlib.suppress(ValueError):
                    configuration[axis.name] = self._codecs[axis.name].encode(value)
                    break
            if axis.name not in configuration:
                if axis.name in trial.params or not trial.state.is_finished():
                    return None
                configuration[axis.name] = axis.scale.value(axis.typical())
        return configuration

    def predicts(self, trial: FrozenTrial) -> bool:
        """Whether the trial has asked for just what the layout says."""
        asked = {name: each for name, each in trial.distributions.items() if not each.single()}
        expected = {name: self.layout[name].distribution for name in self.encode(trial, {}) or ()}
        return asked == expected

    def _is_active(self, name: str, configuration: Mapping[str, Any]) -> bool:
        if (condition := self.layout[name].condition) is None:
            return True
        parent, excluded = condition
        scale = self._codecs[parent].scale
        return parent in configuration and scale.find(configuration[parent]) not in excluded

    def _values_for(self, name: str, trial: FrozenTrial, proposal: Mapping[str, Any]) -> list[Any]:
        """The value that stands for a trial's, if any does.

        The proposed one stands where the trial has not asked for it, and so does the proposed share
        that gave its value. Otherwise the surrogate would stay curious, and propose it for ever.
        """
        proposed = [proposal[name]] if name in proposal else []
        if name not in trial.params:
            return proposed
        distribution: Any = trial.distributions[name]
        used = trial.params[name]
        if not self.layout[name].is_computed:
            return [used]
        if proposed and at_share(distribution, proposed[0]) == used:
            return proposed
        return [share_of(distribution, used)]
