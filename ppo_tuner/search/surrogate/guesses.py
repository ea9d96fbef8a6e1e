"""What is expected of a configuration before any result, and posteriors that start from that."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.gaussian_process import Posterior, Prediction

_PEAKED = 6.0  # of a beta distribution, whose standard deviation is then 0.14


class Guess(Protocol):
    """A guess is a function of the features, in standard deviations of the targets."""

    def mean(self, inputs: np.ndarray) -> np.ndarray: ...

    def slopes(self, inputs: np.ndarray) -> np.ndarray:
        """The gradient [input, feature] of the mean."""


class Middle:
    """This guess is that a range was chosen around its best value. A bound loses about 1.

    Its peak is drawn near the middle. With a fixed one, every proposal would have the same value
    wherever the results say nothing.
    """

    def __init__(self, features: Features, random: np.random.Generator) -> None:
        self._wide = features.wide
        self._peak = random.beta(_PEAKED, _PEAKED, len(features.wide))

    def mean(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(-4 * ((inputs - self._peak) ** 2) @ self._wide)

    def slopes(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(-8 * (inputs - self._peak) * self._wide)


class Hunch:
    """This guess is a random liking for some options of each short list, drawn for one proposal.

    Without it, an option that has once met bad luck is never tried again.
    """

    def __init__(self, features: Features, random: np.random.Generator) -> None:
        self._likings = random.normal(size=len(features.listed)) * features.listed

    def mean(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(inputs @ self._likings)

    def slopes(self, inputs: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self._likings, inputs.shape)


class Informed:
    """This posterior is a weighted sum of guesses, plus a Gaussian process of what they miss.

    So results overrule a guess, where there are enough of them.
    """

    def __init__(
        self,
        weights: Mapping[Guess, float],
        inputs: np.ndarray,
        targets: np.ndarray,
        fit: Callable[[np.ndarray], Posterior],
    ) -> None:
        """`fit` makes the process, given a target for each of the inputs."""
        self._weights = {guess: weight for guess, weight in weights.items() if weight}
        self._rest = fit(targets - self._guessed(inputs))

    def predict(self, inputs: np.ndarray) -> Prediction:
        mean, std = self._rest.predict(inputs)
        return Prediction(mean + self._guessed(inputs), std)

    def predict_with_gradients(self, inputs: np.ndarray) -> tuple[Prediction, Prediction]:
        (mean, std), (by_mean, by_std) = self._rest.predict_with_gradients(inputs)
        slopes = sum(weight * guess.slopes(inputs) for guess, weight in self._weights.items())
        return Prediction(mean + self._guessed(inputs), std), Prediction(by_mean + slopes, by_std)

    def _guessed(self, inputs: np.ndarray) -> np.ndarray | float:
        return sum(weight * guess.mean(inputs) for guess, weight in self._weights.items())
