"""Gaussian-process regression with a Matérn-5/2 kernel and one length scale an axis."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize

from ppo_tuner.search.surrogate.features import Features

# The median of each log-normal prior, and the standard deviation of its logarithm.
_SIGNAL, _SIGNAL_STD = 1.0, 1.0
_NOISE, _NOISE_STD = 0.02, 2.0
_RELEVANCE_STD = 0.8
_KNOWN_NOISE, _KNOWN_NOISE_STD = 0.2, 1.0  # where results are known to be noisy
_NOISY_RELEVANCE_STD = 1.0  # in a training, a few parameters decide nearly everything
_FIT_STEPS = 8
_PENDING_NOISE = 0.01  # of the real noise; with all of it, proposals bunch on noisy metrics
_LEAST_NOISE = 1e-8


def _matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlations [a, b], and their slopes by the squared distance."""
    squared = a @ (-10 * b.T)  # five times the squared distance, built in place
    squared += 5 * (a * a).sum(1)[:, None]
    squared += 5 * (b * b).sum(1)
    distance = np.sqrt(np.maximum(squared, 0, out=squared))
    decay = np.exp(-distance)
    near = (1 + distance) * decay
    return near + squared * decay / 3, -5 / 6 * near


class Kernel:
    """The hyperparameters, as logarithms: each axis's relevance, then signal and noise."""

    def __init__(
        self, features: Features, is_noisy: bool = False, relevance: np.ndarray | None = None
    ) -> None:
        """`relevance` is what to expect of each axis, where more is known than its kind."""
        expected = features.relevance if relevance is None else relevance
        self._owners = features.owners
        noise, noise_std = (_KNOWN_NOISE, _KNOWN_NOISE_STD) if is_noisy else (_NOISE, _NOISE_STD)
        relevance_std = _NOISY_RELEVANCE_STD if is_noisy else _RELEVANCE_STD
        self._prior_mean = np.log([*expected, _SIGNAL, noise])
        self._prior_std = np.array(
            [relevance_std] * len(features.relevance) + [_SIGNAL_STD, noise_std]
        )
        self._logs = self._prior_mean

    @property
    def relevance(self) -> np.ndarray:
        return np.asarray(np.exp(self._logs[:-2]))

    def unpack(self, logs: np.ndarray | None = None) -> tuple[np.ndarray, float, float]:
        """The factor of each feature, and the variances of signal and noise."""
        values = np.exp(self._logs if logs is None else logs)
        return np.sqrt(values[self._owners]), values[-2], values[-1] + _LEAST_NOISE

    def fit(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        """Take a few steps toward the posterior's mode, from where the last fit ended."""
        reach = 7 * self._prior_std
        self._logs = minimize(
            self.loss,
            self._logs,
            (inputs, targets),
            method="L-BFGS-B",
            jac=True,
            bounds=np.stack([self._prior_mean - reach, self._prior_mean + reach], 1),
            options={"maxiter": _FIT_STEPS, "maxfun": 2 * _FIT_STEPS},
        ).x

    def loss(
        self, logs: np.ndarray, inputs: np.ndarray, targets: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The negative log posterior, and its gradient."""
        factors, signal, noise = self.unpack(logs)
        scaled = inputs * factors
        correlation, slope = _matern(scaled, scaled)
        lower = _factorise(signal * correlation, np.full(len(inputs), noise))
        root = lapack.dtrtri(lower, lower=True)[0]
        inverse = root.T @ root
        residuals = targets - inverse.sum(0) @ targets / inverse.sum()
        alpha = inverse @ residuals
        deviation = (logs - self._prior_mean) / self._prior_std
        loss = (residuals @ alpha + deviation @ deviation) / 2 + np.log(lower.diagonal()).sum()

        by_covariance = (inverse - np.outer(alpha, alpha)) / 2
        by_distance = by_covariance * slope * signal
        by_feature = 2 * (by_distance.sum(1) @ scaled**2 - (by_distance @ scaled * scaled).sum(0))
        gradient = np.append(
            np.bincount(self._owners, by_feature, len(logs) - 2),
            [
                (by_covariance * correlation).sum() * signal,
                by_covariance.trace() * (noise - _LEAST_NOISE),
            ],
        )
        return float(loss), gradient + deviation / self._prior_std


def _factorise(covariance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    try:
        return np.asarray(cholesky(covariance + np.diag(noise), lower=True, check_finite=False))
    except np.linalg.LinAlgError:  # points closer together than rounding allows
        return _factorise(covariance, noise * 100)


class Prediction(NamedTuple):
    mean: np.ndarray
    std: np.ndarray


class Posterior:
    """The posterior is the process conditioned on the results, from which it predicts others."""

    def __init__(
        self, kernel: Kernel, inputs: np.ndarray, targets: np.ndarray, pending: np.ndarray
    ) -> None:
        """`pending` inputs have no target yet. They lower the std and leave the mean."""
        self._factors, self._signal, noise = kernel.unpack()
        self._inputs = np.vstack([inputs, pending]) * self._factors
        covariance = self._signal * _matern(self._inputs, self._inputs)[0]
        noises = np.full(len(covariance), noise)
        known = len(inputs)
        noises[known:] = max(noise * _PENDING_NOISE, _LEAST_NOISE)
        lower = _factorise(covariance, noises)
        self._root = lapack.dtrtri(lower, lower=True)[0]

        sides = np.stack([targets, np.ones(known)], 1)
        of_targets, of_ones = cho_solve((lower[:known, :known], True), sides, check_finite=False).T
        # The generalised mean, which a crowd of points in one good place does not pull up.
        self._level = of_targets.sum() / of_ones.sum()
        self._alpha = np.append(of_targets - self._level * of_ones, np.zeros(len(pending)))

    def mean(self, inputs: np.ndarray) -> np.ndarray:
        correlation = _matern(inputs * self._factors, self._inputs)[0]
        return np.asarray(self._level + self._signal * (correlation @ self._alpha))

    def predict(self, inputs: np.ndarray) -> Prediction:
        covariance = self._signal * _matern(inputs * self._factors, self._inputs)[0]
        return self._from_covariance(covariance, covariance @ self._root.T)

    def predict_with_gradients(self, inputs: np.ndarray) -> tuple[Prediction, Prediction]:
        """The prediction, and the gradients [input, feature] of its mean and std."""
        scaled = inputs * self._factors
        correlation, slope = _matern(scaled, self._inputs)
        whitened = self._signal * correlation @ self._root.T
        found = self._from_covariance(self._signal * correlation, whitened)

        def gradient(by_covariance: np.ndarray) -> np.ndarray:
            pull = 2 * self._signal * by_covariance * slope
            return np.asarray((pull.sum(1)[:, None] * scaled - pull @ self._inputs) * self._factors)

        by_std = -(whitened @ self._root) / found.std[:, None]
        return found, Prediction(gradient(self._alpha), gradient(by_std))

    def _from_covariance(self, covariance: np.ndarray, whitened: np.ndarray) -> Prediction:
        variance = np.maximum(self._signal - (whitened * whitened).sum(1), 1e-12)
        return Prediction(self._level + covariance @ self._alpha, np.sqrt(variance))


def fit_noisy(
    features: Features, inputs: np.ndarray, targets: np.ndarray, fits: int
) -> tuple[Kernel, Posterior]:
    """A new process on noisy results, whose kernel has been fitted so many times."""
    kernel = Kernel(features, is_noisy=True)
    for _ in range(fits):
        kernel.fit(inputs, targets)
    return kernel, Posterior(kernel, inputs, targets, inputs[:0])
