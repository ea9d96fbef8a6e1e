"""`PPOSampler`, by Optuna's own contract and through its public calls."""

import math
import multiprocessing
import pickle

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend
from optuna.testing import pytest_samplers

from ppo_tuner.integrations.optuna.distributions import covering
from ppo_tuner.integrations.optuna.layout import infer_layout
from ppo_tuner.optuna import PPOSampler
from ppo_tuner.study.core import StudyCore

optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasContract(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return PPOSampler


def searched(objective, trials, sampler=None, **options):
    study = optuna.create_study(sampler=sampler or PPOSampler(0), **options)
    study.optimize(objective, trials, catch=ArithmeticError)
    return study


def params(study):
    return [trial.params for trial in study.trials]


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 2) ** 2 + (trial.suggest_int("y", -9, 9) + 3) ** 2


def grid(trial):
    return trial.suggest_int("a", 1, 9, step=2) + len(
        trial.suggest_categorical("b", ["", "b", "cc"])
    )


def network(trial):
    layers = trial.suggest_int("layers", 1, 3)
    widths = [trial.suggest_int(f"width{n}", 4, 256, log=True) for n in range(layers)]
    loss = abs(layers - 2) + sum(math.log2(width / 32) ** 2 for width in widths) / 9
    if trial.suggest_categorical("optimizer", ["adam", "sgd", None]) == "adam":
        return loss + 1
    return loss + 4 * (trial.suggest_float("momentum", 0, 1) - 0.8) ** 2


@pytest.fixture
def asked(monkeypatch):
    """The core that gave each proposal."""
    cores, ask = [], StudyCore.ask
    monkeypatch.setattr(StudyCore, "ask", lambda core: cores.append(core) or ask(core))
    return cores


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_finds_the_optimum_with_one_policy(direction, sign, asked):
    study = searched(lambda trial: sign * bowl(trial), 28, direction=direction)
    assert abs(study.best_value) < 0.1  # one random search in twelve does
    assert len(set(asked)) == 1


def test_conditions_are_inferred_and_shared_between_branches():
    layout = infer_layout(searched(network, 20, optuna.samplers.RandomSampler(0)).trials)
    assert {name: each.condition for name, each in layout.items()} == {
        "layers": None,
        "width0": None,
        "optimizer": None,
        "width1": ("layers", {0}),  # counted in steps from 1
        "width2": ("layers", {0, 1}),
        "momentum": ("optimizer", {0}),
    }


def test_a_conditional_space_is_searched_as_one(asked):
    study = searched(network, 40)
    assert study.best_value < 0.1
    assert len(set(asked[20:])) == 1
    for trial in study.trials[20:]:
        assert trial.system_attrs["ppo_tuner:proposal:1"].keys() == trial.params.keys()


def test_a_range_that_depends_on_another_parameter():
    def objective(trial):
        most = trial.suggest_float("most", 0, 1)
        return (most - 0.8) ** 2 + (trial.suggest_float("x", 0, most) - 0.3) ** 2

    study = searched(objective, 30)
    assert all(each["x"] <= each["most"] for each in params(study))
    assert study.best_value < 0.002


def test_an_edited_range_is_taken_as_it_is_and_a_computed_one_is_covered():
    wide, narrow, odd = (
        IntDistribution(0, 8, step=2),
        IntDistribution(0, 4, step=2),
        IntDistribution(1, 9),
    )
    assert covering([wide, wide, narrow]) == narrow
    assert covering([narrow, wide, narrow]) == wide
    assert covering([wide, odd, wide]) == IntDistribution(0, 9)


def test_a_parameter_may_be_added_and_another_removed(asked):
    study = searched(bowl, 10)
    study.optimize(lambda t: (t.suggest_float("x", 0, 9) - 7) ** 2 + t.suggest_float("z", 0, 9), 22)
    assert set(asked[-1].trials[-1].params) == {"x", "z"}
    assert min(trial.value for trial in study.trials[10:]) < 0.5


def test_a_small_space_is_used_up_before_anything_repeats():
    study = optuna.create_study(sampler=PPOSampler(0))
    study.enqueue_trial({"a": 3, "b": "b"})
    study.enqueue_trial({"a": 9, "b": ""})
    study.optimize(grid, 17)
    assert len({tuple(each.values()) for each in params(study)[:15]}) == 15


def test_awkward_distributions_give_their_own_values():
    choices = [None, True, 2.5, "a", math.nan]

    def objective(trial):
        assert type(trial.suggest_int("huge", 0, 2**64 - 1)) is int
        assert trial.suggest_float("tenths", 0.05, 0.35, step=0.1) in (0.05, 0.15, 0.25, 0.35)
        assert trial.suggest_categorical("mixed", choices) in choices
        assert type(trial.suggest_categorical("numbers", [1.0, 0.5, 2.0])) is float
        trial.suggest_int("single", 3, 3)
        return math.inf if trial.number == 3 else trial.suggest_float("größe.x", 1e-9, 1, log=True)

    assert all(trial.state.name == "COMPLETE" for trial in searched(objective, 13).trials)


def test_a_seed_repeats_and_a_pickled_sampler_goes_on():
    study = searched(bowl, 12)
    assert params(study) == params(searched(bowl, 12)) != params(searched(bowl, 12, PPOSampler(1)))
    copies = [pickle.loads(pickle.dumps(study)) for _ in range(2)]
    for copy in copies:
        copy.optimize(bowl, 2)
    assert params(copies[0]) == params(copies[1])
    assert len({each["x"] for each in params(copies[0])[:10]}) == 10
    with pytest.raises(ValueError, match="seed is -1"):
        PPOSampler(-1)


def test_one_sampler_serves_two_studies():
    sampler = PPOSampler(0)
    searched(bowl, 4, sampler)
    assert params(searched(grid, 4, sampler)) == params(searched(grid, 4))


@pytest.mark.parametrize(
    "pruner", [optuna.pruners.NopPruner(), optuna.pruners.HyperbandPruner(1, 9)]
)
def test_curves_pruned_trials_and_failures_reach_the_search(pruner, asked):
    def objective(trial):
        loss = bowl(trial)
        trial.report(loss + 1, 1)
        trial.should_prune()
        if trial.number % 3:
            raise optuna.TrialPruned if trial.number % 3 == 1 else ZeroDivisionError
        return loss

    study = searched(objective, 7, pruner=pruner)
    mirrored = asked[-1].trials
    assert [trial.state for trial in mirrored] == [*["complete", "pruned", "failed"] * 2, "running"]
    curves = [trial.intermediate_values for trial in study.trials[:6]]
    assert [trial.intermediate_values for trial in mirrored[:6]] == curves


def test_several_objectives_lead_to_the_front():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return x + 3 * y, x - 3 * y  # the front is where y is 0

    study = searched(objective, 25, directions=["minimize", "maximize"])
    assert np.median([each["y"] for each in params(study)[12:]]) < 0.1


@pytest.mark.parametrize("by_function", [False, True])
def test_constraints_hold_the_search_back(by_function):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if not by_function:
            trial.set_constraint("too large", max(x - 0.4, 0))
        return -x

    function = (lambda trial: [trial.params["x"] - 0.4]) if by_function else None
    study = searched(objective, 25, PPOSampler(0, constraints_func=function))
    assert 0.37 < study.best_params["x"] <= 0.4
    assert np.median([each["x"] for each in params(study)[12:]]) < 0.5


def test_trials_in_flight_are_kept_apart_across_samplers():
    storage = optuna.storages.InMemoryStorage()
    searched(grid, 1, storage=storage, study_name="s")
    studies = [
        optuna.load_study(study_name="s", storage=storage, sampler=PPOSampler(0)) for _ in "ab"
    ]
    flying = [studies[n % 2].ask() for n in range(14)]
    for trial in flying:
        trial.suggest_int("a", 1, 9, step=2)  # the other is asked for only later
    for trial in flying:
        grid(trial)
    assert len({tuple(each.values()) for each in params(studies[0])}) == 15


def test_a_proposal_that_another_has_taken_meanwhile_is_replaced(monkeypatch):
    study, ask = searched(grid, 1), StudyCore.ask

    def overtaken(core):
        monkeypatch.undo()
        trial = ask(core)
        taken = core.space.decode(trial.params)
        known = study.trials[0].distributions
        study.add_trial(optuna.create_trial(params=taken, distributions=known, value=1))
        return trial

    monkeypatch.setattr(StudyCore, "ask", overtaken)
    study.optimize(grid, 1)
    assert len({tuple(each.values()) for each in params(study)}) == 3


def shared(path):
    return optuna.storages.JournalStorage(JournalFileBackend(str(path)))


def work(path, sampler, barrier):
    study = optuna.load_study(study_name="s", storage=shared(path), sampler=sampler)
    for _ in range(2):
        barrier.wait(120)
        study.optimize(bowl, 1)


@pytest.mark.slow
def test_processes_with_one_seed_share_a_storage(tmp_path):
    path, context = tmp_path / "journal", multiprocessing.get_context("spawn")
    study = optuna.create_study(study_name="s", storage=shared(path), sampler=PPOSampler(0))
    arguments = path, study.sampler, context.Barrier(2)
    workers = [context.Process(target=work, args=arguments) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0]
    study.optimize(bowl, 8, n_jobs=2)
    assert len({(each["x"], each["y"]) for each in params(study)}) == 12


def test_results_added_by_hand_count_even_if_some_are_off_the_range(asked):
    study = optuna.create_study(sampler=PPOSampler(0))
    for x, high in (9, 10), (0.5, 1):
        known = {"x": FloatDistribution(0, high)}
        study.add_trial(optuna.create_trial(params={"x": x}, distributions=known, value=x))
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 1)
    assert [asked[0].is_in_space(trial) for trial in asked[0].trials] == [False, True, True]
