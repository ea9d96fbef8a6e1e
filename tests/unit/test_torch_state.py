"""How the caller has set up torch and NumPy does not matter, and is left as it was."""

import contextlib
import functools
import pickle
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import optuna
import pytest
import torch
from paths import ROOT
from scenes import TextEnvironment
from searching import PLANE, choice, entry, inputs, search, started
from threadpoolctl import ThreadpoolController

from ppo_tuner.dialogue import PPO, train
from ppo_tuner.optuna import PPOSampler
from ppo_tuner.search.one_thread import one_thread

SPACE = {
    "x": entry("uniform", 0, 1),
    "y": entry("qnormal", 0, 1, 0.1),
    "kind": choice("a", "b", "c"),
    "skips": inputs([1, 2]),
}


@contextlib.contextmanager
def setting(change, value, usual):
    change(value)
    try:
        yield
    finally:
        change(usual)


STATES = {
    "no_grad": torch.no_grad,
    "inference": torch.inference_mode,
    "device": lambda: torch.device("meta"),
    "default device": lambda: setting(torch.set_default_device, "meta", None),
    "float64": lambda: setting(torch.set_default_dtype, torch.float64, torch.float32),
    "autocast": lambda: torch.autocast("cpu"),
    "deterministic": lambda: setting(torch.use_deterministic_algorithms, True, False),
    "anomaly": lambda: torch.autograd.set_detect_anomaly(True),
    "errstate": lambda: np.errstate(all="raise"),
}
EACH_STATE = pytest.mark.parametrize("state", STATES.values(), ids=STATES)


def switches():
    return (
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.empty(0).device,
        torch.get_default_dtype(),
        torch.is_autocast_enabled("cpu"),
        torch.are_deterministic_algorithms_enabled(),
        torch.is_anomaly_enabled(),
        torch.get_num_threads(),
        np.geterr(),
    )


def streams():
    return (
        random.getstate(),
        pickle.dumps(np.random.get_state()),
        torch.get_rng_state().numpy().tobytes(),
    )


@functools.cache
def proposals(surrogate, state=contextlib.nullcontext):
    def score(p):
        return None if p["kind"] == "c" else 10 ** (300 * p["x"] - 300)

    with state(), setting(torch.set_num_threads, 2, torch.get_num_threads()):
        before = switches(), streams()
        arguments = {"constraints": ["x + y < 2"], "try_first": {"kind": "a"}}
        tuner = started(SPACE, surrogate=surrogate, trials_per_update=4, **arguments)
        found = search(tuner, score, 8)
        tuner.update_search_space(SPACE | {"x": entry("uniform", 0, 1.01)})
        found += search(tuner, score, 2, first=8)
        assert (switches(), streams()) == before
    return found


@EACH_STATE
@pytest.mark.parametrize("surrogate", [True, False])
def test_the_tuner_proposes_the_same(surrogate, state):
    assert proposals(surrogate, state) == proposals(surrogate)


def seen_during(propose, shared):
    """What a new thread sees of `shared` as each of our functions starts and ends."""

    def seen_by_a_new_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(shared).result()

    seen, visited = {seen_by_a_new_thread()}, set()

    def look(frame, event, _):
        if "ppo_tuner" in frame.f_code.co_filename and (frame.f_code, event) not in visited:
            visited.add((frame.f_code, event))
            seen.add(seen_by_a_new_thread())

    with setting(sys.setprofile, look, None):
        propose()
    assert "ppo_update" in {code.co_name for code, _ in visited}
    return seen


@pytest.mark.parametrize("surrogate", [True, False])
def test_no_other_thread_sees_a_change_at_any_moment_of_a_proposal(surrogate):
    tuner = started(PLANE, surrogate=surrogate)
    points = np.random.default_rng(0).random((12, 2)).tolist()
    tuner.import_data([{"parameter": {"x": x, "y": y}, "value": x - y} for x, y in points])
    threads = setting(torch.set_num_threads, 3, torch.get_num_threads())
    with STATES["float64"](), STATES["anomaly"](), threads:
        seen = seen_during(
            lambda: tuner.generate_parameters(0), lambda: (str(switches()), *streams())
        )
    assert len(seen) == 1


def test_the_sampler_leaves_blas_alone_when_optuna_runs_threads():
    blas = ThreadpoolController().select(user_api="blas")
    study = optuna.create_study(sampler=PPOSampler(seed=0))

    def run(trials=1):
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1), trials)

    def counts():
        return tuple(library.get_num_threads() for library in blas.lib_controllers)

    run(8)
    with blas.limit(limits=2), ThreadPoolExecutor(1) as pool:
        assert pool.submit(seen_during, run, counts).result() == {counts()}


def test_a_proposal_keeps_to_its_own_thread():
    def counts():
        with one_thread():
            within = torch.__config__.parallel_info()
        return within, torch.__config__.parallel_info()

    with setting(torch.set_num_threads, 3, torch.get_num_threads()), ThreadPoolExecutor(1) as pool:
        within, after = pool.submit(counts).result()
    assert set(re.findall(r"get_(?:max|num)_threads\(\) : (\d+)", within)) == {"1"}
    assert "at::get_num_threads() : 3" in after


@functools.cache
def trained(world, state=contextlib.nullcontext):
    torch.manual_seed(0)
    environment = TextEnvironment(world)
    with state():
        before = switches()
        policy = PPO(is_train=True)
        policy.load(ROOT / "tests/fixtures/model-format-1")
        train.update(environment, policy, 20, 0, 1)
        acts = policy.predict(environment.reset(0))
        advantages, _ = policy.est_adv([1.0, 2.0, 0.5], [0.3, 0.1, 0.2], [1, 1, 0])
        assert switches() == before
    weights = [*policy.policy.parameters(), *policy.value.parameters()]
    return acts, advantages.tolist(), [each.sum().item() for each in weights]


@EACH_STATE
def test_the_dialogue_policy_learns_and_answers_the_same(town, state):
    assert trained(town, state) == trained(town)
