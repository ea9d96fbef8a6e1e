"""What the tuner finds, with the surrogate and without."""

import itertools
import math

import numpy as np
import pytest
from searching import GRID, PLANE, choice, entry, search, started, total

from ppo_tuner.search.direct_ppo import rank_rewards
from ppo_tuner.search.policy.learner import Learner
from ppo_tuner.search.settings import PolicySettings

DIRECTIONS = pytest.mark.parametrize(("mode", "sign"), [("maximize", 1), ("minimize", -1)])


def bowl(p):
    return -((p["x"] - 0.3) ** 2) - (p["y"] - 0.8) ** 2


@DIRECTIONS
@pytest.mark.parametrize("scale", [1e-200, 1e300])
def test_it_finds_the_best_of_15625_in_30_trials_at_any_scale(mode, sign, scale):
    proposals = search(started(GRID, mode), lambda p: {"default": sign * scale * total(p)}, 30)
    assert max(map(total, proposals)) == 24


def test_it_refines_continuous_values_far_past_the_policys_cells():
    assert max(map(bowl, search(started(PLANE), bowl, 50))) > -(1e-3**2)


def test_numeric_choices_are_ordered_however_they_are_listed():
    options = np.random.default_rng(0).permutation(500).tolist()
    found = search(started({"n": choice(*options)}), lambda p: -((p["n"] - 321) ** 2), 25)
    assert {"n": 321} in found


def test_noise_and_wild_outliers_do_not_mislead_it():
    random = np.random.default_rng(0)

    def noisy(p):
        return total(p) + random.standard_t(2) - 1e12 * (random.random() < 0.1)

    assert np.median([total(p) for p in search(started(GRID), noisy, 60)[-20:]]) >= 19  # chance: 12


def test_it_finds_the_best_branch_and_the_best_value_in_it():
    share = entry("uniform", 0, 1)
    space = {"model": choice(*({"_name": n, "x": share, "y": share} for n in range(3)))}

    def score(p):
        return bowl(p["model"]) - 0.05 * abs(p["model"]["_name"] - 1)

    assert max(map(score, search(started(space), score, 60))) > -1e-3


def test_pending_trials_keep_proposals_apart():
    def waves(p):
        return math.sin(9 * p["x"]) + math.cos(7 * p["y"])

    tuner = started(PLANE)
    search(tuner, waves, 12)
    batch = [list(p.values()) for p in tuner.generate_multiple_parameters(list(range(12, 20)))]
    assert min(itertools.starmap(math.dist, itertools.combinations(batch, 2))) > 0.02


@pytest.mark.parametrize("surrogate", [True, False])
@pytest.mark.parametrize(
    ("mode", "failure"),
    [
        ("maximize", math.inf),
        ("minimize", math.nan),
        ("minimize", None),
        ("maximize", "oops"),
        ("minimize", {"loss": 1}),
        ("minimize", "silence"),
    ],
)
def test_the_search_moves_away_from_failures(mode, failure, surrogate):
    tuner, failed = started({**GRID, "crash": choice(False, True)}, mode, surrogate=surrogate), []
    for number in range(40 if surrogate else 64):
        parameters = tuner.generate_parameters(number)
        failed.append(parameters["crash"])
        if not (failed[-1] and failure == "silence"):
            tuner.receive_trial_result(number, parameters, failure if failed[-1] else 5.0)
        tuner.trial_end(number, True)
    assert sum(failed[-20:]) <= 3


def test_it_stays_near_a_cliff_without_falling_over_it_for_ever():
    found = search(started(PLANE), lambda p: None if p["x"] > 0.5 else total(p), 60)[-30:]
    assert max(total(p) for p in found if p["x"] <= 0.5) > 1.45
    assert np.mean([p["x"] > 0.5 for p in found]) < 0.35


def test_it_goes_on_when_every_trial_fails():
    assert len({p["x"] for p in search(started(PLANE), lambda p: None, 20)}) > 10


@pytest.mark.parametrize(("surrogate", "least"), [(True, 20), (False, 13)])
def test_imported_data_warms_the_search(surrogate, least):
    earlier = started(GRID, seed=5).generate_multiple_parameters(list(range(60)))
    tuner = started(GRID, surrogate=surrogate)
    tuner.import_data([{"parameter": p, "value": total(p)} for p in earlier])
    later = tuner.generate_multiple_parameters(list(range(5 if surrogate else 100)))
    assert np.mean([total(p) for p in later]) > least


def test_the_policy_is_what_finds_good_configurations_in_a_large_space():
    space = {f"x{n}": choice(*"abcde") for n in range(12)}

    def matches(p):
        return sum(value == "c" for value in p.values())

    def best(**arguments):
        return max(map(matches, search(started(space, **arguments), matches, 90)))

    assert best() >= 11
    assert best(lr=1e-9) <= 9


@DIRECTIONS
def test_plain_ppo_learns_in_either_direction(mode, sign):
    proposals = search(started(GRID, mode, surrogate=False), lambda p: sign * 1e9 * total(p), 100)
    assert np.mean([total(p) for p in proposals[-20:]]) > 18


def test_plain_ppo_learns_continuous_values():
    tuner = started(PLANE, surrogate=False)
    found = search(tuner, lambda p: -abs(p["x"] - 0.3) - abs(p["y"] - 0.8), 120)[-20:]
    assert np.median([[p["x"], p["y"]] for p in found], 0) == pytest.approx([0.3, 0.8], abs=0.08)


def test_the_policy_remembers_a_decision_across_a_later_one():
    """The first decision is dealt at random, so a policy without memory matches one in three."""
    random = np.random.default_rng(0)
    learner = Learner([3, 1, 3], PolicySettings(entropy_coef=0, adapt_entropy=False), random)

    def option_weights(taken):
        count, step = taken.shape
        return (
            np.eye(3)[random.integers(3, size=count)]
            if step == 0
            else np.ones((count, (1, 3)[step - 1]))
        )

    for _ in range(40):
        episodes = learner.sample(option_weights, 64)
        matches = (episodes.actions[:, 0] == episodes.actions[:, 2]).numpy()
        learner.learn(episodes, 2.0 * matches - 1)
    assert matches.mean() > 0.9


def narrow_prior(taken):
    return np.tile([18.0, 1, 1, 0], (len(taken), 1))


def test_entropy_is_measured_against_the_prior():
    learner = Learner([4], PolicySettings(), np.random.default_rng(0))
    episodes = learner.sample(narrow_prior, 1)
    assert learner.policy.score(episodes).entropy.item() == pytest.approx(math.log(3))
    learner.policy.policy_head.bias.data[1] = -math.log(18)  # so the three are equally likely
    divergence = (math.log(1 / 3 / 0.9) + 2 * math.log(1 / 3 / 0.05)) / 3
    entropy = learner.policy.score(episodes).entropy.item()
    assert entropy == pytest.approx(math.log(3) - divergence, abs=1e-6)


def test_the_policy_keeps_a_narrow_prior_except_where_rewards_overrule_it():
    learner = Learner([4] * 6, PolicySettings(), np.random.default_rng(0))
    for _ in range(40):
        actions = (episodes := learner.sample(narrow_prior, 64)).actions.numpy()
        learner.learn(episodes, 2.0 * (actions[:, 0] == 1) - 1, entropy_share=0.7)
    assert (actions[:, 0] == 1).mean() > 0.4
    assert (actions[:, 1:] == 0).mean() > 0.75


def test_plain_rewards_are_ranks_and_a_failure_is_the_worst():
    scores = np.array([-np.inf, -np.inf, 1, 1, 1e9])
    assert rank_rewards(scores, scores) == pytest.approx([-1, -1, 0.2, 0.2, 0.8])
