"""Reads a search space in NNI's format, and refuses a bad one by naming the key."""

import logging
import math
import re
from typing import Any, NamedTuple

from ppo_tuner.common.text import did_you_mean
from ppo_tuner.space.axes import Axis
from ppo_tuner.space.parameters import Group, InputChoice, NestedChoice, Parameter, Single, Space
from ppo_tuner.space.scales import Continuous, Grid, Layers, Options, Prior, Scale, identity

_log = logging.getLogger(__name__)

_UNIFORM = ("uniform", "quniform", "loguniform", "qloguniform")
_NORMAL = ("normal", "qnormal", "lognormal", "qlognormal")
_TYPES = ("choice", "randint", *_UNIFORM, *_NORMAL, "layer_choice", "input_choice")
_SIGMAS = 5  # where the normal types are cut off
_LARGEST = 1e300
_MOST_STEPS = 2**53  # beyond this, floats no longer tell neighbours on a grid apart
_DEEPEST = 32
_MOST_OPTIONS = 10_000
_MOST_AXES = 2000
_MOST_LOGITS = 200_000  # the options of all decisions, which set the memory


class SpaceError(ValueError):
    """A search space that cannot be used. The message names the key and the fix."""


class _EntryError(Exception):
    """What is wrong with one entry; the caller adds its key."""


class _Place(NamedTuple):
    """Where an entry stands."""

    keys: tuple[str, ...]  # from the top: a key, a branch's name, a key, and so on
    branch: tuple[Axis, int] | None = None

    @property
    def name(self) -> str:
        """As constraints call it: without the names of branches."""
        return ".".join(self.keys[::2])

    def axis(self, scale: Scale) -> Axis:
        return Axis(self.name, scale, self.branch)


def parse_space(space: Any) -> Space:
    if not isinstance(space, dict) or not space:
        raise SpaceError(
            f"The search space is {space!r}. Give a dictionary such as "
            '{"rate": {"_type": "uniform", "_value": [0, 1]}}.'
        )
    parameters = {key: _entry(entry, _Place((str(key),))) for key, entry in space.items()}
    parsed = Space(Group(parameters, {}))
    axes = parsed.axes
    if len(axes) > _MOST_AXES:
        raise SpaceError(
            f"The search space has over {_MOST_AXES:,} parameters. Tune fewer at once."
        )
    if sum(axes.widths) > _MOST_LOGITS:
        widest = max(axes, key=lambda axis: max(axis.widths))
        raise SpaceError(
            f"Search space key {widest.name!r}: {max(axes.widths):,} options are too many beside "
            f"{len(axes) - 1:,} other parameters. Split the choice into smaller ones."
        )
    return parsed


def _entry(entry: Any, place: _Place) -> Parameter:
    try:
        return _parameter(entry, place)
    except _EntryError as error:
        raise SpaceError(f"Search space key {'.'.join(place.keys)!r}: {error}") from None
    except RecursionError:
        raise SpaceError(f"Search space key {place.keys[0]!r} is nested too deep.") from None


def _is_entry(value: Any) -> bool:
    return isinstance(value, dict) and ("_type" in value or "_value" in value)


def _parameter(entry: Any, place: _Place) -> Parameter:
    if not isinstance(entry, dict) or "_type" not in entry or "_value" not in entry:
        raise _EntryError(
            f'{entry!r} needs "_type" and "_value". For a constant, use a choice of one option.'
        )
    kind, value = str(entry["_type"]).lower(), entry["_value"]
    if kind not in _TYPES:
        advice = did_you_mean(kind, _TYPES) or f"Use one of {', '.join(_TYPES)}."
        raise _EntryError(f"there is no _type {kind!r}. {advice}")
    if kind == "choice":
        return _choice(_options(value, "_value"), place)
    if kind == "input_choice":
        return _input_choice(value, place)
    return Single(place.axis(_scale(kind, value)))


def _scale(kind: str, value: Any) -> Scale:
    if kind == "layer_choice":
        return Layers(_options(value, "_value"))
    if kind == "randint":
        return _randint(value)
    return _uniform(kind, value) if kind in _UNIFORM else _normal(kind, value)


def _options(value: Any, label: str) -> list[Any]:
    if not isinstance(value, list | tuple) or not value:
        raise _EntryError(f"{label} is {value!r}. Give a list of at least one option.")
    if len(value) > (most := _MOST_AXES if label == "candidates" else _MOST_OPTIONS):
        raise _EntryError(f"{label} has over {most:,} entries. Split it, or use a range.")
    return list(value)


def _choice(options: list[Any], place: _Place) -> Parameter:
    dictionaries = [option for option in options if isinstance(option, dict)]
    if len(dictionaries) == len(options) and all("_name" in option for option in options):
        return _nested_choice(options, place)
    if any(_is_entry(inner) for option in dictionaries for inner in (option, *option.values())):
        raise _EntryError(
            'an option holds parameters, so every option must be a dictionary with a "_name".'
        )
    for option in options:
        if isinstance(option, str) and re.fullmatch(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+", option):
            _log.warning(
                "Search space key %r: the option %r is text, and trials get it as text. "
                "For a number, YAML needs a point and a signed exponent, as in 1.0e-5.",
                ".".join(place.keys),
                option,
            )
    return Single(place.axis(Options(options)))


def _nested_choice(options: list[dict[str, Any]], place: _Place) -> NestedChoice:
    names = [option["_name"] for option in options]
    if len(set(map(identity, names))) < len(names):
        raise _EntryError(f"the _names {names!r} repeat. Give each branch its own.")
    if len(place.keys) > 2 * _DEEPEST:
        raise _EntryError(f"choices are nested more than {_DEEPEST} deep. Flatten them.")
    choice, branches = place.axis(Options(names, may_order=False)), []
    for index, option in enumerate(options):
        parameters = {
            key: _entry(value, _Place((*place.keys, str(names[index]), str(key)), (choice, index)))
            for key, value in option.items()
            if _is_entry(value)
        }
        branches.append(Group(parameters, {k: v for k, v in option.items() if k not in parameters}))
    return NestedChoice(choice, branches)


def _input_choice(value: Any, place: _Place) -> InputChoice:
    if not isinstance(value, dict) or "candidates" not in value:
        raise _EntryError(f'_value is {value!r}. Give {{"candidates": [...], "n_chosen": 1}}.')
    names, wanted = _options(value["candidates"], "candidates"), value.get("n_chosen", 1)
    if wanted is None:
        wanted = [0, len(names)]
    counts = list(wanted) if isinstance(wanted, list | tuple) else [wanted, wanted]
    legal = all(not isinstance(n, bool) and n in range(len(names) + 1) for n in counts)
    if len(counts) != 2 or not legal or counts[0] > counts[1]:
        raise _EntryError(
            f"n_chosen is {wanted!r}. Give a count from 0 to {len(names)}, "
            "a pair [fewest, most] of them, or null for any number."
        )
    return InputChoice(place.name, place.branch, names, int(counts[0]), int(counts[1]))


def _numbers(value: Any, names: list[str]) -> list[float]:
    """Text is read too, because YAML takes 1e-5 for text."""
    try:
        if isinstance(value, list | tuple) and not any(isinstance(n, bool) for n in value):
            numbers = [float(number) for number in value]
            if len(numbers) == len(names) and all(abs(number) <= _LARGEST for number in numbers):
                return numbers
    except (TypeError, ValueError, OverflowError):
        pass
    raise _EntryError(f"_value is {value!r}. Give [{', '.join(names)}], as finite numbers.")


def _randint(value: Any) -> Scale:
    low, high = _numbers(value, ["low", "high"])
    if not (low.is_integer() and high.is_integer() and max(-low, high) < _MOST_STEPS / 2):
        raise _EntryError(f"_value is {value!r}. Give whole numbers of less than 16 digits.")
    if low >= high:
        raise _EntryError(f"{value!r} is empty, as high is excluded. Give a high above low.")
    return Grid(Prior(low - 0.5, high - 0.5), 1, (low, high - 1))


def _uniform(kind: str, value: Any) -> Scale:
    low, high, *q = _numbers(value, ["low", "high", "q"] if kind[0] == "q" else ["low", "high"])
    if low > high:
        raise _EntryError(f"the bounds in {value!r} are reversed. Put the lower one first.")
    if "log" in kind and low <= 0:
        raise _EntryError(
            f"{kind} has the bounds {value!r}. Give values above 0, not their logarithms."
        )
    return _number(Prior(low, high, log="log" in kind), q, (low, high))


def _normal(kind: str, value: Any) -> Scale:
    mu, sigma, *q = _numbers(value, ["mu", "sigma", "q"] if kind[0] == "q" else ["mu", "sigma"])
    if sigma <= 0:
        raise _EntryError(f"sigma in {value!r} is {sigma:g}. Give a number above 0.")
    low, high = mu - _SIGMAS * sigma, mu + _SIGMAS * sigma
    if "log" in kind:
        if max(-low, high) > math.log(_LARGEST):
            raise _EntryError(
                f"{value!r} overflows. Give the mean and standard deviation of the logarithm."
            )
        low, high = math.exp(low), math.exp(high)
    return _number(Prior(low, high, log="log" in kind, normal=(mu, sigma)), q, None)


def _number(prior: Prior, q: list[float], limits: tuple[float, float] | None) -> Scale:
    if not q:
        return Continuous(prior)
    if q[0] <= 0:
        raise _EntryError(f"q is {q[0]:g}. Give a step above 0.")
    if max(-prior.low, prior.high) / q[0] > _LARGEST:
        raise _EntryError(f"q is {q[0]:g}, too fine for its range. Use the type without q.")
    return Grid(prior, q[0], limits)
