"""Models of related tasks, and the guess that they make together about the present one."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import nnls

from ppo_tuner.search.strategy import Task
from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.gaussian_process import fit_noisy
from ppo_tuner.search.surrogate.guesses import Guess, Middle
from ppo_tuner.search.surrogate.targets import among_the_good, modelled_rows

_LOPSIDED = 0.1  # of a Dirichlet distribution, in whose draws one or two tasks count most
_FITS = 3
_MIDDLE = 0.1  # what a bound is taken to cost, in standard deviations of a task's targets
_MOST_RESULTS = 200  # of one task
_FADING = 5  # results, after which the tasks keep half their weight unless those bear them out
_FIRMNESS = 2.0  # how many results' worth of evidence it takes to move the weights
_SOFTNESS = 0.5  # of a maximum, in standard deviations of the targets


class _TaskModel:
    def __init__(self, task: Task, features: Features) -> None:
        rows = modelled_rows(task.scores, _MOST_RESULTS)
        inputs, targets = features(task.points[rows]), among_the_good(task.scores[rows])
        # It knows nothing of a parameter that it never varied.
        self._varied, self._fixed = np.ptp(inputs, axis=0) > 0, inputs[0]
        kernel, self._posterior = fit_noisy(features, inputs, targets, _FITS)
        is_known = np.bincount(features.owners, self._varied) > 0
        self.relevance = np.where(is_known, kernel.relevance, features.relevance)

    def mean(self, inputs: np.ndarray) -> np.ndarray:
        return self._posterior.mean(np.where(self._varied, inputs, self._fixed))

    def slopes(self, inputs: np.ndarray) -> np.ndarray:
        own = np.where(self._varied, inputs, self._fixed)
        return np.asarray(self._posterior.predict_with_gradients(own)[1].mean * self._varied)


class Experience:
    """Experience is a Gaussian process of each related task, on standardised scores."""

    def __init__(self, tasks: Sequence[Task], features: Features) -> None:
        self._features = features
        self._models = [_TaskModel(task, features) for task in tasks]
        # What mattered there is likely to matter here, even if its best value differs.
        self.relevance = np.exp(np.mean([np.log(model.relevance) for model in self._models], 0))

    def means(self, inputs: np.ndarray) -> np.ndarray:
        """What each task would have scored, as [task, input]."""
        return np.array([model.mean(inputs) for model in self._models])

    def opening(
        self, tried: np.ndarray, random: np.random.Generator
    ) -> Callable[[np.ndarray], np.ndarray]:
        """What inputs are worth before there are results: their gain over the `tried`, by task.

        The tasks count by random shares, as any of them may be the one that is like the present.
        """
        shares, middle = (
            random.dirichlet(np.full(len(self._models), _LOPSIDED)),
            Middle(self._features, random),
        )
        best = self.means(tried).max(1, keepdims=True) if len(tried) else None

        def worth(inputs: np.ndarray) -> np.ndarray:
            gains = self.means(inputs)
            if best is not None:
                gains = _SOFTNESS * np.logaddexp(0, (gains - best) / _SOFTNESS)
            return np.asarray(shares @ gains + _MIDDLE * middle.mean(inputs))

        return worth

    def misleads(self, inputs: np.ndarray, targets: np.ndarray) -> bool:
        """Whether what the tasks liked has, on the whole, done no better than the rest."""
        return bool(self.means(inputs).mean(0) @ (targets - targets.mean()) <= 0)

    def weights(
        self, inputs: np.ndarray, targets: np.ndarray, random: np.random.Generator
    ) -> dict[Guess, float]:
        """Each task's share in the guess, by how well it has foretold these results."""
        means, count = self.means(inputs).T, len(self._models)
        prior = random.dirichlet(np.ones(count)) * _FADING / (_FADING + len(targets))
        hold = np.sqrt(_FIRMNESS * count)
        design = np.vstack([means - means.mean(0), hold * np.eye(count)])
        shares = nnls(design, np.append(targets - targets.mean(), hold * prior))[0]
        return dict(zip(self._models, shares.tolist(), strict=True))
