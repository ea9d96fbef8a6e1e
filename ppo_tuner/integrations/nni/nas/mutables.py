"""A model space's mutables as a search space, and our configurations as its samples."""

import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from nni.mutable import Categorical, CategoricalMultiple, MutableAnnotation, Numerical

from ppo_tuner.errors import InputError
from ppo_tuner.space.axes import Axis, InputAxis
from ppo_tuner.space.scales import Options, is_number

_SUREST = 1 - 1e-12  # a chance whose odds are finite


def _is_ordered(mutable: Any) -> bool:
    """A LayerChoice names a list of candidates 0, 1, 2 and so on, which is no order."""
    values = mutable.values
    return all(map(is_number, values)) and values != list(range(len(values)))


def _numerical(mutable: Any) -> dict[str, Any] | None:
    if mutable.mu is not None and mutable.sigma is not None:
        kind, value = "normal", [mutable.mu, mutable.sigma]
    elif math.isfinite(mutable.high - mutable.low):
        kind, value = "uniform", [mutable.low, mutable.high]
    else:
        return None
    kind = f"log{kind}" if mutable.log_distributed else kind
    if mutable.quantize:
        kind, value = f"q{kind}", [*value, mutable.quantize]
    return {"_type": kind, "_value": value}


def _entry(mutable: Any) -> dict[str, Any]:
    """Options go by their index, as they may be any objects. Those of weight 0 are left out."""
    if isinstance(mutable, Categorical | CategoricalMultiple):
        indices = [index for index, weight in enumerate(mutable.weights) if weight > 0]
        if isinstance(mutable, CategoricalMultiple):
            value = {"candidates": indices, "n_chosen": mutable.n_chosen}
            return {"_type": "input_choice", "_value": value}
        if _is_ordered(mutable):
            return {"_type": "choice", "_value": [mutable.values[index] for index in indices]}
        return {"_type": "layer_choice", "_value": indices}
    if isinstance(mutable, Numerical) and (entry := _numerical(mutable)):
        return entry
    raise InputError(
        f"PPOStrategy cannot search {mutable!r}. Use a choice, or a number with bounds or with "
        "a normal distribution."
    )


def search_space(mutables: Mapping[str, Any]) -> dict[str, Any]:
    """Constraints are left out. The model space checks them for each sample."""
    space = {k: _entry(v) for k, v in mutables.items() if not isinstance(v, MutableAnnotation)}
    if not space:
        raise InputError(
            "The model space has nothing to choose. Give it a LayerChoice, an InputChoice or an "
            "nni.choice."
        )
    return space


def cell_weights(axis: Axis, mutable: Any) -> np.ndarray | None:
    """What a choice's `weights` make of each cell of one of its axes; None if they are even."""
    if isinstance(axis, InputAxis):
        weight = mutable.weights[axis.candidate]
        if mutable.n_chosen is None:  # each weight is its input's own chance
            odds = weight / (1 - min(weight, _SUREST))
        else:
            odds = weight * np.count_nonzero(mutable.weights)
        return None if math.isclose(odds, 1) else np.array([1, odds])
    if not isinstance(mutable, Categorical) or len(set(mutable.weights)) == 1:
        return None
    names = mutable.values if _is_ordered(mutable) else range(len(mutable.values))
    weights = dict(zip(names, mutable.weights, strict=True))
    return np.array([weights[name] for name in cast(Options, axis.scale).labels])


def as_sample(params: Mapping[str, Any], mutables: Mapping[str, Any]) -> dict[str, Any]:
    def value(chosen: Any, mutable: Any) -> Any:
        if isinstance(mutable, CategoricalMultiple):
            return [mutable.values[index] for index in chosen["_value"]]
        if isinstance(mutable, Numerical):
            return min(max(chosen, mutable.low), mutable.high)  # a normal one may have bounds
        return chosen if _is_ordered(mutable) else mutable.values[chosen["_value"]]

    return {label: value(chosen, mutables[label]) for label, chosen in params.items()}
