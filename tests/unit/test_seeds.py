"""Each trial's seed and folder, and the configurations that a user has run again."""

import contextlib
import pickle
import shutil
from collections import Counter

import numpy as np
import pytest
from searching import PLANE, SMALL, choice, entry, keys

from ppo_tuner import Study, client

QUIET = {"show_progress_bar": False}


def bowl(trial):
    return (trial.params["x"] - 0.4) ** 2 + (trial.params["y"] - 0.6) ** 2


def noisy(trial):
    return bowl(trial) + np.random.default_rng(trial.seed).normal(0, 0.05)


def repeats(study):
    return len(study.trials) - len(keys(trial.params for trial in study.trials))


def test_seeds_differ_follow_from_the_studys_and_are_stored(tmp_path):
    def seeds(**arguments):
        study = Study(PLANE, **arguments)
        return [study.ask().seed for _ in range(4)]

    first = seeds(seed=1, storage=tmp_path)
    assert len(set(first)) == 4
    assert all(type(seed) is int and 0 <= seed < 2**31 for seed in first)
    assert first == seeds(seed=1) == [trial.seed for trial in Study(storage=tmp_path).trials]
    others = seeds(seed=2), seeds(), seeds(), seeds(seed=1, storage=tmp_path)
    assert len({*first, *(seed for each in others for seed in each)}) == 20


def test_a_script_that_is_run_by_hand_has_seed_0():
    assert client.get_seed() == 0


@pytest.mark.parametrize("is_stored", [False, True])
def test_every_retry_has_the_seed_and_the_folder_of_the_first_attempt(tmp_path, is_stored):
    study, seen = Study(PLANE, storage=tmp_path / "search" if is_stored else None), []

    def stopped_thrice(trial):
        seen.append((trial.seed, trial.folder, len(list(trial.folder.iterdir()))))
        (trial.folder / str(trial.number)).touch()
        if trial.number < 3:
            raise KeyboardInterrupt
        return 1

    for _ in range(4):
        with contextlib.suppress(KeyboardInterrupt):
            study.optimize(stopped_thrice, 2, **QUIET)
        study = pickle.loads(pickle.dumps(study))
    *attempts, (next_seed, next_folder, files) = seen
    seed, folder, _ = attempts[0]
    assert attempts == [(seed, folder, count) for count in range(4)]
    assert (next_seed != seed, next_folder != folder, files) == (True, True, 0)
    if is_stored:
        assert folder == tmp_path / "search/trials/0"
    else:
        assert folder.parent.stat().st_mode & 0o777 == 0o700
        shutil.rmtree(folder.parent)


def test_no_folder_is_made_unless_a_trial_asks(tmp_path):
    (study := Study(PLANE, storage=tmp_path)).optimize(bowl, 2, **QUIET)
    study.trials_dataframe()
    assert not (tmp_path / "trials").exists()


def test_workers_get_their_seeds_and_folders_and_the_study_hears_of_that(tmp_path):
    def objective(trial):
        return (trial.folder / "seed").write_text(str(trial.seed))

    (study := Study(PLANE, storage=tmp_path)).optimize(objective, 2, n_jobs=2, **QUIET)
    for trial in Study(storage=tmp_path).trials:
        assert (trial.folder / "seed").read_text() == str(trial.seed)
        assert trial.used_seed
    assert len({trial.folder for trial in study.trials}) == 2


def test_each_proposal_runs_on_n_seeds_across_calls_too(tmp_path):
    Study(PLANE, seed=0, storage=tmp_path).optimize(noisy, 4, n_seeds=3, **QUIET)
    (study := Study(storage=tmp_path)).optimize(noisy, 17, n_seeds=3, **QUIET)
    places = [trial.params["x"] for trial in study.trials]
    assert places == [x for x in dict.fromkeys(places) for _ in range(3)]
    assert len({trial.seed for trial in study.trials}) == 21
    assert [trial.source for trial in study.trials[::3]] == ["random"] * 5 + ["policy"] * 2


def test_an_enqueued_configuration_runs_next_even_in_a_spent_space(tmp_path):
    study = Study(SMALL, storage=tmp_path, seed=0)
    study.optimize(lambda trial: trial.params["b"], 10, **QUIET)
    study.enqueue_trial({"a": 1, "b": 3})
    study.enqueue_trial({"b": 2})
    (again := Study(storage=tmp_path)).optimize(lambda trial: trial.params["b"], 5, **QUIET)
    first, second = again.trials[10:]
    assert (first.params, first.source, second.params["b"]) == ({"a": 1, "b": 3}, "enqueued", 2)
    assert study.ask() is None


def test_what_is_not_enqueued_is_proposed():
    study = Study(PLANE, seed=0)
    study.optimize(bowl, 20, **QUIET)
    for _ in range(3):
        study.enqueue_trial({"x": 0.41})
        study.optimize(bowl, 1, **QUIET)
    assert {trial.params["x"] for trial in study.trials[20:]} == {0.41}
    assert np.median([abs(trial.params["y"] - 0.6) for trial in study.trials[20:]]) < 0.1


def test_a_partly_enqueued_branch_and_the_constraints_are_kept():
    branches = {"_name": "a", "n": choice(1, 2, 3)}, {"_name": "b", "m": entry("uniform", 0, 1)}
    study = Study(PLANE | {"kind": choice(*branches)}, seed=0, constraints=["x + y <= 1"])
    for nth in range(12):
        study.enqueue_trial({"x": 0.9, "kind": {"_name": "ab"[nth % 2]}})
        study.tell(trial := study.ask(), 0.1 * nth)
        assert trial.params["y"] <= 0.1
        assert set(trial.params["kind"]) == {"_name", "nm"[nth % 2]}


@pytest.mark.parametrize("given", [{"x": 2}, {"z": 1}, [0.5], {"x": 0.9, "y": 0.9}])
def test_a_configuration_that_cannot_run_is_refused_at_once(given):
    study = Study(PLANE, constraints=["x + y <= 1"])
    with pytest.raises(ValueError, match="enqueue_trial holds"):
        study.enqueue_trial(given)
    assert study.ask().source == "random"


def test_a_deterministic_objective_is_never_repeated_however_its_curve_wiggles():
    def objective(trial):
        for step in range(1, 9):
            trial.report(bowl(trial) + 0.1 * (step % 2), step)
        return bowl(trial)

    study = Study(PLANE, seed=0)
    study.optimize(objective, 22, callbacks=[lambda study, trial: trial.seed], **QUIET)
    assert repeats(study) == 0


def test_one_repeat_shows_that_a_seed_changes_nothing():
    study = Study(PLANE, seed=0)
    study.optimize(lambda trial: bowl(trial) + 0 * trial.seed, 26, **QUIET)
    assert repeats(study) == 1
    assert study.recommend().params == study.best_params


def test_leaders_are_repeated_once_the_trial_uses_its_seed_or_noise_is_seen():
    (seeded := Study(PLANE, seed=0)).optimize(noisy, 30, **QUIET)
    assert Counter(trial.source for trial in seeded.trials)["leader"] == repeats(seeded) >= 1

    random = np.random.default_rng(0)
    unseeded = Study(PLANE, seed=0)
    unseeded.optimize(objective := lambda t: bowl(t) + random.normal(0, 0.05), 14, **QUIET)
    assert repeats(unseeded) == 0
    unseeded.enqueue_trial(max(unseeded.trials, key=lambda trial: trial.value).params)
    unseeded.optimize(objective, 24, **QUIET)
    assert repeats(unseeded) > 1
