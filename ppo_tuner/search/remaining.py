"""What is left to propose: the points that keep the constraints and have not been seen."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from ppo_tuner.search.solver import Solver
from ppo_tuner.space.axes import Axes, Axis, OptionWeights
from ppo_tuner.space.constraints import Constraints

# How many paths each attempt samples. Only tight constraints need more than the first.
_ATTEMPTS = (1, 8, 64, *[256] * 16)
_DRAWS = 64  # within the cells of one path
_LISTED = 512  # points of a path that are listed, beyond those seen, before it counts as spent

# Samples a number of paths, under the given weights of the options.
PathSampler = Callable[[OptionWeights, int], np.ndarray]


def _keys(points: np.ndarray) -> list[bytes]:
    plain = np.where(np.isnan(points), np.inf, points + 0.0)  # -0.0 + 0.0 is 0.0
    return [point.tobytes() for point in plain]


class Remaining:
    """Points are sampled, with spent paths masked. Once that finds none, a `Solver` takes over."""

    def __init__(self, axes: Axes, constraints: Constraints) -> None:
        self.axes, self._constraints = axes, constraints
        self._dense = [axis for axis in axes if axis.scale.dense]
        self._seen: set[bytes] = set()
        self._uses: Counter[tuple[int, ...]] = Counter()
        self._spent_options: dict[tuple[int, ...], set[int]] = defaultdict(set)
        self._weighted: dict[Axis, np.ndarray] = {}  # factors on the space's own, by decision
        self._exhausted = False  # every path is spent
        self._skipped = False  # a path was spent with some of its points unlisted
        self.solver: Solver | None = None

    def __contains__(self, point: np.ndarray) -> bool:
        return bool(self.admits(point[None])[0])

    def admits(self, points: np.ndarray) -> np.ndarray:
        unseen = [key not in self._seen for key in _keys(points)]
        return np.asarray(self._constraints.hold(points) & np.array(unseen, bool))

    def remove(self, point: np.ndarray) -> None:
        self._seen.update(_keys(point[None]))
        path = self.axes.paths(point[None])
        self._uses[tuple(path[0].tolist())] += 1
        for axis in self._dense:
            cell = axis.cells(path)[0]
            if axis.active(path)[0] and axis.scale.first[cell] < axis.scale.last[cell]:
                return  # `find` notices when such a path is spent
        self._spend(tuple(path[0].tolist()))

    def weigh(self, axis: Axis, factors: np.ndarray) -> None:
        """Makes each of an axis's cells likelier by a factor above 0."""
        self._weighted[axis] = axis.by_decision(factors, 0)

    def feasible_weights(self, taken: np.ndarray) -> np.ndarray:
        """The weights of the next decision, masked by the constraints alone, which is quick."""
        return self._past_dead_ends(self._prior(taken), taken)

    def weights(self, taken: np.ndarray) -> np.ndarray:
        """The weights of the next decision, with the spent options masked too."""
        weights = self._open_weights(taken)
        for prefix in taken[~weights.any(1) & self.axes.weights(taken).any(1)]:
            self._spend(tuple(prefix.tolist()))
        return self._past_dead_ends(weights, taken)

    def find(self, sample: PathSampler, random: np.random.Generator) -> np.ndarray | None:
        """A point on a path from `sample`, or else the solver's. None if neither has one."""
        if self.solver is None:
            point = self._sampled(sample, random)
            if point is not None or (self._exhausted and not self._skipped):
                return point
            self.solver = Solver(self.axes, self._constraints, self.admits)
        return self.solver.find(random)

    @property
    def gave_up(self) -> bool:
        """Whether the last `find` returned None although points may be left."""
        return self.solver is not None and self.solver.gave_up

    def _sampled(self, sample: PathSampler, random: np.random.Generator) -> np.ndarray | None:
        for count in _ATTEMPTS:
            if self._exhausted:
                break
            for path in sample(self.weights, count):
                if (point := self._point_on(path, random)) is not None:
                    return point
        return None

    def _point_on(self, path: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
        decisions = tuple(path.tolist())
        points = self.axes.draw(np.tile(path, (_DRAWS if self._dense else 1, 1)), random)
        if self._dense and not self.admits(points).any():
            most = self._uses[decisions] + _LISTED
            points = self.axes.points_of(path, most)
            self._skipped |= len(points) == most
        if len(admitted := points[self.admits(points)]):
            return np.asarray(admitted[0])
        self._spend(decisions)
        return None

    def _prior(self, taken: np.ndarray) -> np.ndarray:
        weights, axis = self._constraints.weights(taken), self.axes.owners[taken.shape[1]]
        if (factors := self._weighted.get(axis)) is None:
            return weights
        if taken.shape[1] > axis.step:
            return np.asarray(weights * factors[taken[:, axis.step]])
        if factors.ndim == 2:
            return np.asarray(weights * factors.sum(1) / np.count_nonzero(factors, axis=1))
        return np.asarray(weights * factors)

    def _open_weights(self, taken: np.ndarray) -> np.ndarray:
        weights = self._prior(taken)
        for row, prefix in zip(weights, taken.tolist(), strict=True):
            if spent := self._spent_options.get(tuple(prefix)):
                row[list(spent)] = 0
        return weights

    def _past_dead_ends(self, weights: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """A path with no way on is finished within the space, and then not admitted."""
        if not self._constraints.texts and weights.any(1).all():
            return weights
        return np.where(weights.any(1, keepdims=True), weights, self.axes.weights(taken))

    def _spend(self, decisions: tuple[int, ...]) -> None:
        for step in reversed(range(len(decisions))):
            self._spent_options[decisions[:step]].add(decisions[step])
            if self._open_weights(np.array([decisions[:step]], int)).any():
                return
        self._exhausted = True
