"""`PPOSampler`, by Optuna's own contract and through its public calls."""

import copy
import math
import multiprocessing
import pickle

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend
from optuna.testing import pytest_samplers

from ppo_tuner.integrations.optuna.layout import infer_layout, is_computed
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


def repeats(trials):
    return len(trials) - len({frozenset(trial.params.items()) for trial in trials})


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
    monkeypatch.setattr(
        StudyCore, "ask", lambda core, **given: cores.append(core) or ask(core, **given)
    )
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


def test_an_edited_range_is_told_from_a_computed_one():
    a, b, c, d = (IntDistribution(0, high) for high in (4, 5, 6, 7))
    assert not is_computed([a, a, b])
    assert not is_computed([a] * 20 + [b] * 20 + [a])
    assert not is_computed([a, b, c] + [d] * 5)
    assert is_computed([a, b, a])
    assert is_computed([a, b, c, d])


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("moving", ["low", "high"])
def test_a_computed_range_is_searched_within_its_bounds(moving, log):
    def objective(trial):
        edge = trial.suggest_float("edge", 2, 9)
        x = trial.suggest_float("x", **{"low": 1, "high": 10, moving: edge}, log=log)
        return (edge - 5) ** 2 + (abs(x - edge) - 1) ** 2

    study = searched(objective, 22)
    assert all(each["x"] != each["edge"] for each in params(study))
    assert study.best_value < 0.05


@pytest.mark.parametrize(
    ("second", "count"),
    [
        (lambda trial, n: trial.suggest_int("m", 1, n), 15),
        (lambda trial, n: trial.suggest_int("m", n, 5, log=True), 15),
        (lambda trial, n: trial.suggest_int("m", n, n + 6, step=3), 15),
        (lambda trial, n: trial.suggest_float("m", 0.1, n / 10, step=0.1), 15),
        # The last is asked for on a condition that no single parameter shows.
        (lambda t, n: n + t.suggest_int("m", 0, 1) in (2, 5) and t.suggest_int("k", 0, 1), 14),
    ],
)
def test_no_shape_of_space_makes_it_repeat(second, count):
    study = searched(lambda trial: second(trial, trial.suggest_int("n", 1, 5)) + 0.0, count + 1)
    assert repeats(study.trials[:count]) == 0
    assert repeats(study.trials) == 1


@pytest.mark.parametrize("error", [ZeroDivisionError, optuna.TrialPruned])
def test_nothing_repeats_while_no_trial_is_complete(error):
    def objective(trial):
        if trial.suggest_categorical("size", ["huge", "large"]) == "large":
            trial.suggest_int("batch", 1, 7)
        raise error

    assert repeats(searched(objective, 8).trials) == 0


def test_a_branch_that_always_fails_is_not_repeated():
    def objective(trial):
        if trial.suggest_categorical("kind", ["sound", "broken"]) == "broken":
            return trial.suggest_int("depth", 0, 4) / 0
        return trial.suggest_int("width", 0, 4)

    assert repeats(searched(objective, 10).trials) == 0


def test_a_chance_crash_between_two_parameters_rules_out_no_value():
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["good", "bad"])
        if trial.number == 1:
            raise ZeroDivisionError
        return trial.suggest_float("x", 0, 1) + (kind == "bad")

    study = optuna.create_study(sampler=PPOSampler(0))
    for kind in "bad", "good":
        study.enqueue_trial({"kind": kind})
    study.optimize(objective, 8, catch=ZeroDivisionError)
    assert study.best_params["kind"] == "good"


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("earlier", [0, 6])
@pytest.mark.parametrize("by_sampler", [False, True])
def test_with_one_parameter_fixed_the_others_are_all_tried(by_sampler, earlier):
    study = searched(bowl_of_integers, earlier)
    left = 9 - sum(each["y"] == 2 for each in params(study))
    if by_sampler:
        study.sampler = optuna.samplers.PartialFixedSampler({"y": 2}, study.sampler)
    else:
        for _ in range(left):
            study.enqueue_trial({"y": 2})
    study.optimize(bowl_of_integers, left)
    assert sorted(each["x"] for each in params(study) if each["y"] == 2) == list(range(9))


def bowl_of_integers(trial):
    return (trial.suggest_int("x", 0, 8) - 4) ** 2 + (trial.suggest_int("y", 0, 11) - 7) ** 2


def test_it_looks_for_the_best_given_what_is_fixed():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if trial.suggest_categorical("kind", ["plain", "deep"]) == "plain":
            return (x - 0.1) ** 2
        return 0.2 + (x - 0.8) ** 2 + (trial.suggest_float("y", 0, 1) - 0.3) ** 2

    study = searched(objective, 10)
    for _ in range(10):
        study.enqueue_trial({"kind": "deep"})
    study.optimize(objective, 10)
    assert min(trial.value for trial in study.trials[10:]) < 0.201


@pytest.mark.parametrize("abreast", [False, True])
def test_trials_that_start_before_any_has_ended_differ(abreast):
    study = optuna.create_study(sampler=PPOSampler(0))
    flying = [study.ask() for _ in range(15)]
    for trial in flying if abreast else []:
        trial.suggest_int("a", 1, 9, step=2)
    for trial in flying:
        grid(trial)
    assert repeats(study.trials) == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_trial_from_before_the_first_result_keeps_off_later_proposals(seed):
    study = optuna.create_study(sampler=PPOSampler(seed))
    early = study.ask()
    study.enqueue_trial({"a": early.suggest_int("a", 1, 9, step=2)})
    study.optimize(grid, 1)
    later = [study.ask() for _ in range(13)]
    for trial in later:
        trial.suggest_int("a", 1, 9, step=2)
    for trial in early, *later:
        grid(trial)
    assert repeats(study.trials) == 0


def test_threads_repeat_nothing_and_share_one_policy(asked):
    study = optuna.create_study(sampler=PPOSampler(0))
    study.optimize(grid, 12, n_jobs=4)
    assert repeats(study.trials) == 0
    assert len(set(asked)) == 1


def test_a_study_that_stored_clipped_proposals_goes_on():
    study = optuna.create_study(sampler=PPOSampler(0))
    for n in 1, 3, 2, 3:
        known = {"n": IntDistribution(1, 3), "m": IntDistribution(1, n)}
        m = 1 if len(study.trials) == 3 else n
        stored = {"ppo_tuner:proposal:1": {"n": n, "m": 3}}
        values = {"params": {"n": n, "m": m}, "distributions": known, "value": 0}
        study.add_trial(optuna.create_trial(**values, system_attrs=stored))
    study.optimize(lambda trial: trial.suggest_int("m", 1, trial.suggest_int("n", 1, 3)), 2)
    assert repeats(study.trials) == 0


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
    for each in copies:
        each.optimize(bowl, 2)
    assert params(copies[0]) == params(copies[1])
    assert len({each["x"] for each in params(copies[0])[:10]}) == 10
    with pytest.raises(ValueError, match="seed is -1"):
        PPOSampler(-1)


class Labelled(PPOSampler):
    def __init__(self, label, *, seed):
        super().__init__(seed)
        self.label = label


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda sampler: pickle.loads(pickle.dumps(sampler))]
)
def test_a_subclass_is_copied_whole(clone):
    study = searched(bowl, 3, Labelled("mine", seed=4))
    twin = clone(study.sampler)
    assert (type(twin), twin.label) == (Labelled, "mine")
    assert params(searched(bowl, 3, twin)) == params(study)


def test_a_pickle_of_the_first_release_loads():
    class Released:
        def __reduce__(self):
            return PPOSampler, (4,), {"_constraints_func": None}

    sampler = pickle.loads(pickle.dumps(Released()))
    assert params(searched(bowl, 2, sampler)) == params(searched(bowl, 2, PPOSampler(4)))


@pytest.mark.parametrize("earlier", [0, 2])
def test_reseeding_changes_what_comes_next(earlier):
    kept, reseeded = searched(bowl, earlier), searched(bowl, earlier)
    reseeded.sampler.reseed_rng()
    for study in kept, reseeded:
        study.optimize(bowl, 1)
    assert params(kept)[-1] != params(reseeded)[-1]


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


def test_a_pruned_trials_constraints_are_stored_and_reach_the_search(asked):
    def objective(trial):
        trial.report(bowl(trial), 1)
        raise optuna.TrialPruned

    study = searched(objective, 2, PPOSampler(0, constraints_func=lambda t: [t.params["x"]]))
    x = study.trials[0].params["x"]
    assert study.trials[0].constraints == {"0": x}
    assert asked[0]._history().margins[0] == pytest.approx([-x])


def test_with_two_objectives_it_leaves_a_region_that_is_pruned():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        if y < 0.4:
            raise optuna.TrialPruned
        return y + x / 5, x / 5 - y

    later = searched(objective, 22, directions=["minimize", "minimize"]).trials[10:]
    assert sum(trial.state.name == "PRUNED" for trial in later) < 4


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

    def overtaken(core, **given):
        monkeypatch.undo()
        trial = ask(core, **given)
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
