"""The surrogate's mathematics, and the policy's two ways of running."""

import math

import numpy as np
import pytest
import torch
from scipy.optimize import approx_fprime
from searching import PLANE, choice, entry, inputs

from ppo_tuner.search.policy.network import LstmPolicy
from ppo_tuner.search.strategy import History, Task
from ppo_tuner.search.surrogate.acquisition import Surrogate
from ppo_tuner.search.surrogate.experience import Experience
from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.gaussian_process import Kernel, Posterior
from ppo_tuner.search.surrogate.improvement import OpenRegion
from ppo_tuner.search.surrogate.targets import unskew, warp
from ppo_tuner.space.parse import parse_space

BRANCHES = choice({"_name": "a", "n": entry("uniform", 0, 1)}, {"_name": "b", "n": choice(*"pq")})


def sampled(spec, count):
    axes, random = parse_space(spec).axes, np.random.default_rng(0)
    points = axes.draw(axes.walk(axes.weights, count, random), random)
    return Features(axes, points), points


def test_the_posterior_of_two_points_by_hand():
    features, _ = sampled({"x": entry("uniform", 0, 1)}, 1)
    kernel, places = Kernel(features), np.array([[0.0], [1.0]])
    (factor,), signal, noise = kernel.unpack()
    r = math.sqrt(5) * factor
    between = signal * (1 + r + r * r / 3) * math.exp(-r)
    own = signal + noise
    mean, std = Posterior(kernel, places, np.array([1.0, 3.0]), places[:0]).predict(places[1:])
    assert mean == pytest.approx(2 + (signal - between) / (own - between))
    explained = (own * (between**2 + signal**2) - 2 * between**2 * signal) / (own**2 - between**2)
    assert std**2 == pytest.approx(signal - explained)


def test_a_pending_point_lowers_the_std_and_leaves_the_mean():
    features, points = sampled(PLANE, 6)
    kernel, known, pending = Kernel(features), points[:5], points[5:]
    without, with_it = (
        Posterior(kernel, known, known.sum(1), waiting).predict(pending)
        for waiting in (pending[:0], pending)
    )
    assert with_it.mean == pytest.approx(without.mean)
    assert with_it.std < without.std / 10


def test_the_kernels_gradient_is_that_of_its_loss():
    features, points = sampled({**PLANE, "branch": BRANCHES}, 20)
    kernel, data = Kernel(features), (features(points), np.sin(5 * points[:, 0]))
    logs = np.random.default_rng(0).normal(size=points.shape[1] + 2)
    numeric = approx_fprime(logs, lambda at: kernel.loss(at, *data)[0], 1e-6)
    assert kernel.loss(logs, *data)[1] == pytest.approx(numeric, abs=1e-4)


def test_the_fit_finds_which_parameter_matters():
    features, points = sampled(PLANE, 30)
    kernel = Kernel(features)
    kernel.fit(points, np.sin(8 * points[:, 0]))
    matters, idle = kernel.unpack()[0]
    assert matters > 5 * idle


@pytest.mark.parametrize("is_informed", [False, True])
@pytest.mark.parametrize(("objectives", "constraints"), [(1, 0), (1, 1), (2, 0), (2, 1)])
def test_the_slopes_are_those_of_the_acquisition(objectives, constraints, is_informed):
    features, points = sampled(PLANE, trials := 30)
    values = np.c_[points.sum(1), np.sin(9 * points[:, 1])][:, :objectives]
    values[2] = 2
    failed = (points[:, 0] > 0.7) & (np.arange(trials) > 2)
    values[:2] = values[failed] = np.nan  # the first two are pending
    margins = np.where(np.isnan(values[:, :1]), np.nan, 0.9 - points[:, 1:])[:, :constraints]
    surrogate = Surrogate(features, np.random.default_rng(0))
    if is_informed:
        surrogate.experience = Experience([Task(points, points[:, 0] ** 2)], features)
    surrogate.update(History(points, values, np.zeros(trials, bool), failed, margins, is_informed))
    places = np.array([[0.2, 0.3], [0.68, 0.5], [0.72, 0.9]])
    acquisition, slopes = surrogate.acquisition_with_gradient(places)
    assert acquisition == pytest.approx(surrogate.acquisition(places))
    for place, slope in zip(places, slopes, strict=True):
        numeric = approx_fprime(place, lambda at: surrogate.acquisition(at[None])[0], 1e-7)
        assert slope == pytest.approx(numeric, rel=1e-3, abs=1e-3)


def test_a_long_history_keeps_its_best_in_the_model():
    features, points = sampled(PLANE, 3000)
    surrogate = Surrogate(features, np.random.default_rng(0))
    values, none = -((points - [0.3, 0.8]) ** 2).sum(1, keepdims=True), np.zeros(3000, bool)
    surrogate.update(History(points, values, none, none, points[:, :0]))
    assert points[surrogate.acquisition(points).argmax()] == pytest.approx([0.3, 0.8], abs=0.05)


def test_an_inactive_parameter_adds_no_distance():
    spec = {"branch": BRANCHES}
    features, space = sampled(spec, 8)[0], parse_space(spec)
    near, far = features(
        np.array([space.locate({"branch": {"_name": "a", "n": n}}) for n in (0, 1)])
    )
    assert np.linalg.norm(near - far) == 1


def test_the_warp_keeps_the_better_halfs_spacing_and_ignores_outliers():
    scores = np.array([-3.0, -2, -1, 0, 1, 2, 4])
    warped = warp(scores)
    assert np.diff(warped[3:]) / (warped[4] - warped[3]) == pytest.approx([1, 1, 2])
    assert warp(np.array([-1e30, *scores[1:]])) == pytest.approx(warped)
    assert warp(1e-9 * scores + 5) == pytest.approx(warped, abs=1e-5)
    assert np.diff(warp(np.array([*scores[:-1], 1e30]))).min() > 0.1
    assert warp(np.zeros(3)).tolist() == [0, 0, 0]


def test_the_hypervolume_that_a_sure_result_would_gain_by_hand():
    region = OpenRegion(np.array([[3.0, 1], [1, 3], [0.5, 0.5]]), np.zeros(2))
    sure = np.array([[2.0, 2], [4, 4], [4, 0.5], [1, 1]]).T
    assert region.expected_gain(sure, np.full_like(sure, 1e-6)) == pytest.approx(
        [1, 16 - 5, 0.5, 0], abs=1e-4
    )


def test_with_one_objective_the_gain_is_expected_improvement():
    gain = OpenRegion(np.array([[1.0]]), np.zeros(1)).expected_gain(
        np.ones((1, 1)), np.full((1, 1), 2)
    )
    assert gain == pytest.approx([2 / math.sqrt(2 * math.pi)])


def test_skewed_margins_become_even_and_keep_their_side_of_the_limit():
    seconds = np.exp(np.linspace(0, 6, 25))
    targets, limit = unskew(20 - seconds)
    assert (targets > limit).tolist() == (seconds < 20).tolist()
    assert (
        abs(np.median(targets))
        < 0.15
        < 0.4
        < abs(np.median(seconds) - seconds.mean()) / seconds.std()
    )


def test_sampling_follows_the_probabilities_that_training_sees():
    spec = {"a": choice(0, 1, 2), "skips": inputs([1, 2]), "b": choice(0, 1)}
    axes = parse_space(spec).axes
    policy = LstmPolicy(axes.widths, generator := torch.Generator().manual_seed(0))
    torch.nn.init.normal_(policy.policy_head.weight, generator=generator)
    episodes = policy.sample(axes.weights, 40_000, np.random.default_rng(0))
    paths, counts = np.unique(episodes.actions.numpy(), axis=0, return_counts=True)
    chances = policy.score(policy.retrace(axes.weights, paths)).log_prob.sum(1).exp()
    assert len(paths) == 3 * 6 * 2
    assert chances.max() > 5 * chances.min()
    assert counts / 40_000 == pytest.approx(chances.detach().numpy(), abs=0.005)
