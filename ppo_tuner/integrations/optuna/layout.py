"""Infers a define-by-run space from its trials: each parameter's range, and when it is asked."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from ppo_tuner.integrations.optuna.distributions import SHARES, Codec, Distribution

_FORGOTTEN_AFTER = 10  # trials in a row that lack a parameter for no known reason
_MOST_EDITS = 2  # of a range by hand, in quick succession
_STEADY = 5  # trials in a row with one range, which a computed one seldom has


class Condition(NamedTuple):
    """A parameter is asked for whenever its parent is, unless that has one of these codes."""

    parent: str
    excluded: frozenset[float]


class Parameter(NamedTuple):
    distribution: Distribution
    condition: Condition | None
    is_computed: bool  # its range differs from trial to trial, and `distribution` is `SHARES`


Layout = dict[str, Parameter]  # each parameter stands after its parent


def is_computed(seen: Sequence[Distribution]) -> bool:
    """Whether the objective computes these ranges, oldest first, or its author has edited them."""
    ranges, lengths = zip(*((each, len(list(run))) for each, run in groupby(seen)), strict=True)
    if any(isinstance(each, CategoricalDistribution) for each in ranges):
        return False
    if all(length >= _STEADY for length in lengths[:-1]):
        return False
    has_returned = len(set(ranges)) < len(ranges)
    return has_returned or (len(ranges) > _MOST_EDITS + 1 and lengths[-1] < _STEADY)


def last_edit(trials: Sequence[FrozenTrial], layout: Layout) -> int:
    """The number of the trial that brought the newest range which all the latest have asked for."""
    if len(trials) < _FORGOTTEN_AFTER:
        return 0
    latest = trials[-_FORGOTTEN_AFTER:]
    firsts = (
        next(trial.number for trial in trials if trial.distributions.get(name) == distribution)
        for name, (distribution, _, _) in layout.items()
        if all(trial.distributions.get(name) == distribution for trial in latest)
    )
    newest = max(firsts, default=0)
    return newest if newest > trials[0].number else 0


def _codes(name: str, codec: Codec, trials: Sequence[FrozenTrial]) -> dict[int, float]:
    codes = {}
    for trial in trials:
        try:
            codes[trial.number] = codec.scale.find(codec.encode(trial.params[name]))
        except (KeyError, ValueError):
            continue
    return codes


def _condition(asked: set[int], parents: Mapping[str, dict[int, float]]) -> Condition | None:
    """The simplest rule on one parent that tells the trials that have asked from the others."""
    found = []
    for parent, codes in parents.items():
        included = {code for number, code in codes.items() if number in asked}
        excluded = {code for number, code in codes.items() if number not in asked}
        distinct = len(included) + len(excluded)
        # A parent that has never repeated a value would explain anything.
        explains = excluded and included.isdisjoint(excluded) and distinct < len(codes)
        if explains and asked <= codes.keys():
            found.append((distinct, Condition(parent, frozenset(excluded))))
    return min(found, key=lambda each: each[0])[1] if found else None


def infer_layout(trials: Sequence[FrozenTrial]) -> Layout:
    """From trials that have asked for all their parameters, oldest first."""
    seen: dict[str, dict[int, Any]] = defaultdict(dict)
    for trial in trials:
        for name, distribution in trial.distributions.items():
            seen[name][trial.number] = distribution
    recent = {name for trial in trials[-_FORGOTTEN_AFTER:] for name in trial.params}
    layout: Layout = {}
    parents: dict[str, dict[int, float]] = {}
    fewest = min(map(len, seen.values()), default=0)
    for name in sorted(seen, key=lambda name: -len(seen[name])):
        ranges, asked = list(seen[name].values()), set(seen[name])
        distribution = SHARES if (computed := is_computed(ranges)) else ranges[-1]
        condition = _condition(asked, parents) if len(asked) < len(trials) else None
        if distribution.single() or not (condition or name in recent):
            continue
        layout[name] = Parameter(distribution, condition, computed)
        if len(asked) > fewest and not (codec := Codec(distribution)).scale.dense:
            parents[name] = _codes(name, codec, trials)
    return layout
