"""Which trial wins the finals, with a built-in trial whose scores are given."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from paths import ROOT
from ruamel.yaml import YAML

from ppo_tuner.experiment.finals import Finals
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Job, Trial, TrialState
from ppo_tuner.trials.dialogue import DialogueTrial
from ppo_tuner.trials.gym import GymTrial


@pytest.fixture(params=[1, -1], ids=["maximize", "minimize"])
def hold(request, tmp_path):
    """Holds the finals of trials, each given by its scores: in the search, and on seeds 1 and 2."""
    sign = request.param

    def held(count=3, **scores):
        trained = []

        def train(arguments, variables):
            given = dict(zip(arguments[::2], arguments[1::2], strict=True))
            name = json.loads(Path(given["--params"]).read_text()).get("name", "defaults")
            trained.append(label := f"{name} on seed {given['--seed']}")
            Path(given["--out"]).mkdir()
            Path(given["--out"], "weights").write_text(label)
            score = scores.get(name, (0, 0))[int(given["--seed"])]
            return {"default": float("nan") if score is None else sign * score}

        builtin = SimpleNamespace(
            options=SimpleNamespace(seed=0),
            model_files=["weights"],
            run_apart=train,
            test=lambda model: {"of": (model / "weights").read_text()},
            leads=lambda model, others: {},
            is_default=lambda params: params["name"] == "defaults",
        )
        ranked = [
            Trial(0, {"name": name}, "tuner", TrialState.COMPLETE, sign * own, job=Job(name))
            for name, (own, *_) in scores.items()
        ]
        aim = Objectives(StudySettings(direction="maximize" if sign > 0 else "minimize"))
        finals = Finals(builtin, aim, tmp_path / "finals", {}, 2, print)
        best, winner = finals.hold(ranked, count, tmp_path)
        assert json.loads((tmp_path / "best_params.json").read_text()) == {"name": best.name}
        fresh = {name: [sign * each for each in own] for name, own in winner.finalists.items()}
        return winner._replace(finalists=fresh), trained

    return held


def test_a_lucky_trial_does_not_win(hold):
    winner, _ = hold(lucky=(99, 51, 52), good=(80, 81, 82), fair=(70, 71, 72))
    assert (winner.trial, winner.finalists["good"]) == ("good", [81, 82])
    assert winner.tests == {
        "winner": {"of": "good on seed 2"},
        "default settings": {"of": "defaults on seed 1"},
    }


def test_defaults_that_the_search_tried_are_a_finalist_and_train_twice(hold):
    winner, trained = hold(1, lucky=(99, 51, 52), fair=(70, 71, 72), defaults=(60, 61, 62))
    assert (winner.trial, list(winner.finalists)) == ("defaults", ["lucky", "defaults"])
    assert sorted(trained) == [f"{n} on seed {s}" for n in ("defaults", "lucky") for s in (1, 2)]
    assert winner.tests["default settings"] == {"of": "defaults on seed 1"}


@pytest.mark.parametrize(
    ("other", "defaults", "wins"),
    [
        ((90, 83, 84), (80, 81, 82), "other"),
        ((90, 99, 81), (80, 81, 82), "defaults"),  # a better mean is not enough
        ((90, 82, 84), (80, 81, 82), "defaults"),  # nor is a tie
        ((90, 83, 84), (83.5, 84.5, 70), "defaults"),
        ((90, 83, 85), (84, 81, 82), "defaults"),  # their score in the search counts too
        ((90, 99, None), (80, 81, 82), "defaults"),
        ((90, 70, 71), (80, 81, None), "other"),  # defaults that fail lose their place
    ],
)
def test_the_defaults_give_way_only_if_every_score_is_better(hold, other, defaults, wins):
    assert hold(other=other, defaults=defaults)[0].trial == wins


def test_a_steady_finalist_beats_the_defaults_where_the_best_mean_does_not(hold):
    winner, _ = hold(erratic=(95, 99, 79), steady=(90, 84, 85), defaults=(80, 81, 82))
    assert winner.trial == "steady"


def test_the_shipped_job_tries_the_defaults_first():
    job = YAML(typ="safe").load(ROOT / "config.yml")
    trial = DialogueTrial(job["trialCommand"].split()[3:], Path(), None)
    (first,) = job["tuner"]["classArgs"]["try_first"]
    assert trial.is_default(first)
    assert not trial.is_default(first | {"epochs": 3})


def test_the_gymnasium_trial_knows_its_defaults():
    (trial := GymTrial([], Path(), None)).check_setup(runs_here=True)
    assert trial.is_default({"hidden_size": 64})
    assert not trial.is_default({"hidden_size": 32})
