"""The kinds of parameter. Each takes a fixed run of decisions, and makes a value of them."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, Protocol

import numpy as np

from ppo_tuner.space.scales import Scale

_WIDEST_STEP = 8  # a number with more cells takes two decisions: coarse, then fine


class MisfitError(ValueError):
    """A value that the parameter cannot take."""


def identity(value: Any) -> str:
    """Equal for values that are the same to a trial.

    NNI turns 1.0 into 1, so those are equal; true and "1" are not.
    """

    def plain(item: Any) -> Any:
        if isinstance(item, np.generic):
            return plain(item.item())
        if isinstance(item, dict):
            return {str(key): plain(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [plain(inner) for inner in item]
        return int(item) if isinstance(item, float) and item.is_integer() else item

    return json.dumps(plain(value), sort_keys=True, default=repr)


class Parameter(Protocol):
    widths: list[int]  # the number of options of each decision

    def weights(self, taken: np.ndarray) -> np.ndarray:
        """Prior weights [batch, option] of the decision after `taken` [batch, step].

        Zero forbids an option. A row of zeros means that the decision does not apply.
        """

    def draw(self, path: Sequence[int], random: np.random.Generator) -> Any:
        """One of the values that these decisions allow."""

    def values(self, path: Sequence[int], most: int) -> Iterator[Any]:
        """The values that these decisions allow: all of them, or at least `most`."""

    def locate(self, value: Any) -> tuple[list[int], Any]:
        """The decisions for a value, and its exact form. Raises MisfitError."""


def _same_for_all(taken: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.broadcast_to(weights, (len(taken), len(weights)))


class Choice:
    def __init__(self, options: Sequence[Any]) -> None:
        distinct: dict[str, Any] = {}
        for option in options:
            distinct.setdefault(identity(option), option)
        self._options = list(distinct.values())
        self._index = {key: index for index, key in enumerate(distinct)}
        self.widths = [len(self._options)]

    def weights(self, taken: np.ndarray) -> np.ndarray:
        return _same_for_all(taken, np.ones(len(self._options)))

    def draw(self, path: Sequence[int], random: np.random.Generator) -> Any:
        return self._options[path[0]]

    def values(self, path: Sequence[int], most: int) -> Iterator[Any]:
        yield self._options[path[0]]

    def locate(self, value: Any) -> tuple[list[int], Any]:
        index = self._index.get(identity(value))
        if index is None:
            raise MisfitError(f"{value!r} is not an option")
        return [index], self._options[index]


def _find_name(names: Sequence[Any], name: Any, index: Any) -> int:
    """Names may repeat, so the index counts, unless the names have moved since."""
    if isinstance(index, int) and 0 <= index < len(names) and names[index] == name:
        return index
    if name not in names:
        raise MisfitError(f"{name!r} is not a candidate")
    return names.index(name)


class LayerChoice(Choice):
    def __init__(self, names: Sequence[Any]) -> None:
        super().__init__([{"_value": name, "_idx": index} for index, name in enumerate(names)])
        self._names = names

    def locate(self, value: Any) -> tuple[list[int], Any]:
        given = value if isinstance(value, dict) else {"_value": value}
        index = _find_name(self._names, given.get("_value"), given.get("_idx"))
        return [index], self._options[index]


class InputChoice:
    """One decision for each candidate: leave it (0) or take it (1)."""

    def __init__(self, names: Sequence[Any], fewest: int, most: int) -> None:
        self._names, self._fewest, self._most = names, fewest, most
        self.widths = [2] * len(names)
        # [decided, taken]: the log of the number of legal ways to finish.
        self._log_ways = np.full((len(names) + 1, len(names) + 2), -math.inf)
        self._log_ways[-1, fewest : most + 1] = 0
        for decided in reversed(range(len(names))):
            after = self._log_ways[decided + 1]
            self._log_ways[decided, :-1] = np.logaddexp(after[:-1], after[1:])

    def weights(self, taken: np.ndarray) -> np.ndarray:
        """Every legal subset starts out equally likely."""
        ways = self._log_ways[taken.shape[1] + 1, taken.sum(1, keepdims=True) + np.arange(2)]
        weights: np.ndarray = np.exp(ways - np.maximum(ways.max(1, keepdims=True), 0))
        return weights

    def _value(self, path: Sequence[int]) -> dict[str, list[Any]]:
        indices = [index for index, taken in enumerate(path) if taken]
        return {"_value": [self._names[index] for index in indices], "_idx": indices}

    def draw(self, path: Sequence[int], random: np.random.Generator) -> Any:
        return self._value(path)

    def values(self, path: Sequence[int], most: int) -> Iterator[Any]:
        yield self._value(path)

    def locate(self, value: Any) -> tuple[list[int], Any]:
        given = value if isinstance(value, dict) else {"_value": value}
        names, hints = given.get("_value"), given.get("_idx")
        if not isinstance(names, list):
            raise MisfitError(f"{value!r} is not a list of inputs")
        if not isinstance(hints, list) or len(hints) != len(names):
            hints = [None] * len(names)
        indices = {_find_name(self._names, *pair) for pair in zip(names, hints, strict=True)}
        if len(indices) != len(names) or not self._fewest <= len(indices) <= self._most:
            raise MisfitError(f"{names!r} is not {self._fewest} to {self._most} distinct inputs")
        path = [int(index in indices) for index in range(len(self._names))]
        return path, self._value(path)


class Number:
    """Picks a cell of a scale; the value is then drawn inside it."""

    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        cells = len(scale.weights)
        self._fine = cells if cells <= _WIDEST_STEP else math.ceil(math.sqrt(cells))
        coarse = math.ceil(cells / self._fine)
        self.widths = [self._fine] if coarse == 1 else [coarse, self._fine]
        self._weights = np.zeros((coarse, self._fine))
        # The floor keeps the far tails of a normal prior within reach.
        self._weights.flat[:cells] = np.maximum(scale.weights, 1e-9)

    def weights(self, taken: np.ndarray) -> np.ndarray:
        if taken.shape[1] == 1:
            return np.asarray(self._weights[taken[:, 0]])
        return _same_for_all(taken, self._weights.sum(1 if len(self.widths) == 2 else 0))

    def _cell(self, path: Sequence[int]) -> int:
        return path[0] * self._fine + path[1] if len(path) == 2 else path[0]

    def draw(self, path: Sequence[int], random: np.random.Generator) -> Any:
        return self._scale.value(self._cell(path), random.random())

    def values(self, path: Sequence[int], most: int) -> Iterator[Any]:
        return islice(self._scale.values(self._cell(path)), most)

    def locate(self, value: Any) -> tuple[list[int], Any]:
        number = value.item() if isinstance(value, np.generic) else value
        is_number = isinstance(number, int | float) and not isinstance(number, bool)
        found = self._scale.find(number) if is_number and abs(number) < 1e308 else None
        if found is None:
            raise MisfitError(f"{value!r} is not one of its numbers")
        cell, exact = found
        return list(divmod(cell, self._fine)) if len(self.widths) == 2 else [cell], exact


class _Row:
    """Parameters whose decisions follow one another."""

    def __init__(self, parts: Sequence[Parameter]) -> None:
        self.parts = parts
        self.widths = [width for part in parts for width in part.widths]
        ends = np.cumsum([len(part.widths) for part in parts], dtype=int).tolist()
        self.spans = [slice(end - len(p.widths), end) for p, end in zip(parts, ends, strict=True)]
        self.owners = [nth for nth, part in enumerate(parts) for _ in part.widths]

    def weights(self, taken: np.ndarray) -> np.ndarray:
        owner = self.owners[taken.shape[1]]
        return self.parts[owner].weights(taken[:, self.spans[owner]])


class Group:
    """Named parameters: a whole space, or one branch of a nested choice."""

    def __init__(self, parameters: dict[str, Parameter], constants: dict[str, Any]) -> None:
        self._row, self._constants = _Row(list(parameters.values())), constants
        self._members = list(zip(parameters, self._row.parts, self._row.spans, strict=True))
        self._keys = list(parameters)
        self.widths = self._row.widths

    def weights(self, taken: np.ndarray) -> np.ndarray:
        return self._row.weights(taken)

    def draw(self, path: Sequence[int], random: np.random.Generator) -> Any:
        drawn = {key: part.draw(path[span], random) for key, part, span in self._members}
        return self._constants | drawn

    def values(self, path: Sequence[int], most: int) -> Iterator[Any]:
        each = (part.values(path[span], most) for _, part, span in self._members)
        for values in islice(product(*each), most):
            yield self._constants | dict(zip(self._keys, values, strict=True))

    def locate(self, value: Any) -> tuple[list[int], Any]:
        if not isinstance(value, dict):
            raise MisfitError(f"{value!r} is not a dictionary")
        if foreign := [
            key for key in value if key not in self._keys and key not in self._constants
        ]:
            raise MisfitError(f"{foreign[0]!r} is not in the space")
        path, exact = [], dict(self._constants)
        for key, part, _ in self._members:
            if key not in value:
                raise MisfitError(f"{key!r} is missing")
            try:
                decisions, exact[key] = part.locate(value[key])
            except MisfitError as error:
                raise MisfitError(f"{key}: {error}") from None
            path += decisions
        return path, exact


class NestedChoice:
    """Picks a branch. The decisions of all branches follow; the others' stay at 0."""

    def __init__(self, names: Sequence[Any], branches: Sequence[Group]) -> None:
        self._name = Choice(names)
        self._row = _Row([self._name, *branches])
        self.widths = self._row.widths

    def weights(self, taken: np.ndarray) -> np.ndarray:
        weights, branch = self._row.weights(taken), self._row.owners[taken.shape[1]] - 1
        return weights if branch < 0 else weights * (taken[:, :1] == branch)

    def _branch(self, index: int) -> tuple[Parameter, slice]:
        return self._row.parts[index + 1], self._row.spans[index + 1]

    def draw(self, path: Sequence[int], random: np.random.Generator) -> Any:
        branch, span = self._branch(path[0])
        return branch.draw(path[span], random)

    def values(self, path: Sequence[int], most: int) -> Iterator[Any]:
        branch, span = self._branch(path[0])
        return branch.values(path[span], most)

    def locate(self, value: Any) -> tuple[list[int], Any]:
        if not isinstance(value, dict) or "_name" not in value:
            raise MisfitError(f"{value!r} has no _name")
        (index,), _ = self._name.locate(value["_name"])
        branch, span = self._branch(index)
        path = [index] + [0] * (len(self.widths) - 1)
        path[span], exact = branch.locate(value)
        return path, exact
