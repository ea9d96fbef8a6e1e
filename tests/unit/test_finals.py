"""Which trial wins the finals, with a built-in trial whose scores are given."""

import functools
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from paths import ROOT
from ruamel.yaml import YAML

from ppo_tuner.common.summaries import Lead
from ppo_tuner.experiment.checks import meets_constraints
from ppo_tuner.experiment.finals import Finals, standing_winner
from ppo_tuner.experiment.winner import read_winner
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Job, Trial, TrialState
from ppo_tuner.trials.dialogue import DialogueTrial
from ppo_tuner.trials.gym import GymTrial


@pytest.fixture(params=[1, -1], ids=["maximize", "minimize"])
def hold(request, tmp_path):
    """Holds the finals of trials, each given by its scores: in the search, and on seeds 1 and 2.

    `untried` are those of default settings that are no trial. `tests` are the test's scores, which
    are sure to 5 either way. The `aim` "small" rules out the default settings.
    """
    sign = request.param

    def held(count=3, untried=(0, 0), tests=(), aim=(), constraints=(), **scores):
        trained = []

        def train(arguments, variables):
            given = dict(zip(arguments[::2], arguments[1::2], strict=True))
            name = json.loads(Path(given["--params"]).read_text())["name"]
            trained.append(label := f"{name} on seed {given['--seed']}")
            Path(given["--out"]).mkdir()
            Path(given["--out"], "weights").write_text(label)
            score = scores.get(name, (None, *untried))[int(given["--seed"])]
            value = float("nan") if score is None else sign * score
            return {"default": value, "other": value, "size": len(name)}

        def in_test(model):
            return sign * dict(tests).get((model / "weights").read_text().split()[0], 0)

        def lead(ours, theirs):
            return Lead("x", theirs, ours - theirs, ours - theirs - 5, ours - theirs + 5)

        builtin = SimpleNamespace(
            options=SimpleNamespace(seed=0),
            model_files=["weights"],
            run_apart=train,
            test=lambda model: {"of": (model / "weights").read_text()},
            leads=lambda model, others: {
                name: lead(in_test(model), in_test(other)) for name, other in others.items()
            },
            is_default=lambda params: params["name"] == "defaults",
            default_parameters=lambda: {"name": "defaults", "unsearched": 1},
        )
        ranked = []
        for name, (own, *_) in scores.items():
            (model := tmp_path / name / "model").mkdir(parents=True)
            (model / "weights").write_text(f"{name} on seed 0")
            job = Job(f"job-{name}", model.parent)
            metrics = {"size": len(name), "other": sign * own}
            ranked.append(
                Trial(0, {"name": name}, "tuner", TrialState.COMPLETE, sign * own, metrics, job=job)
            )
        direction = "maximize" if sign > 0 else "minimize"
        settings = (
            {"objectives": {"other": direction}} if aim == "other" else {"direction": direction}
        )
        space = {"name": {"_type": "choice", "_value": [*scores.keys() | {"defaults"}]}}
        config = SimpleNamespace(space=space, class_arguments={"constraints": constraints})
        if aim == "small":
            settings["metric_constraints"] = ["size < 6"]
        objectives = Objectives(StudySettings(**settings))
        allows = functools.partial(meets_constraints, config)
        finals = Finals(builtin, objectives, tmp_path / "finals", {}, 2, print, allows)
        best, winner = finals.hold(ranked, count, tmp_path)

        assert json.loads((tmp_path / "best_params.json").read_text()) == best.params
        assert (tmp_path / "best/weights").read_text() == winner.tests["winner"]["of"]
        assert winner.tests["winner"]["of"].split()[0] == best.params["name"]
        assert winner.trial == best.name
        stored = read_winner(tmp_path)
        assert stored == winner
        for asked in None, count:
            again = standing_winner(stored, ranked, asked, builtin)
            assert (again.name, again.params, again.value) == (best.name, best.params, best.value)
        assert standing_winner(stored, ranked, 0, builtin) is None
        fresh = {
            name.removeprefix("job-"): [sign * each for each in own]
            for name, own in winner.finalists.items()
        }
        return winner._replace(trial=best.params["name"], finalists=fresh), trained

    return held


@pytest.mark.parametrize(("barred", "wins"), [("defaults", "good"), ("fair", "defaults")])
def test_untried_defaults_win_only_within_the_tuners_constraints(hold, barred, wins):
    scores = {"good": (80, 81, 82), "fair": (70, 71, 72)}
    winner, _ = hold(untried=(90, 91), constraints=[f"name != '{barred}'"], **scores)
    assert winner.trial == wins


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
    assert winner.tests["default settings"] == {"of": "defaults on seed 2"}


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


@pytest.mark.parametrize(
    ("untried", "aim", "wins"),
    [
        ((80, 84), None, "defaults"),
        ((78, 84), None, "good"),
        ((81, 82), None, "good"),
        ((99, None), None, "good"),
        ((99, 99), "small", "good"),
    ],
)
def test_defaults_that_no_trial_had_win_by_a_better_mean(hold, untried, aim, wins):
    winner, _ = hold(good=(90, 81, 82), untried=untried, aim=aim)
    assert winner.trial == wins
    assert ("best mean" in (winner.reason or "")) == (wins == "defaults")
    assert list(winner.leads) == ["best other trial" if wins == "defaults" else "default settings"]


@pytest.mark.parametrize("defaults", [{"untried": (70, 71)}, {"defaults": (60, 70, 71)}])
def test_defaults_that_are_clearly_better_in_the_test_are_kept(hold, defaults):
    winner, _ = hold(good=(90, 81, 82), tests={"good": 219, "defaults": 251}, **defaults)
    assert winner.tests["winner"] == {"of": "defaults on seed 2"}
    assert "Trial job-good led on fresh seeds" in winner.reason
    assert "219 against 251" in winner.reason.replace("-", "")
    lead = winner.leads["best other trial"]
    assert (abs(lead.theirs), abs(lead.difference)) == (219, 32)


@pytest.mark.parametrize(("ours", "aim"), [(247, None), (219, "small"), (219, "other")])
def test_the_test_overrules_nothing_by_a_doubt_a_broken_constraint_or_another_metric(
    hold, ours, aim
):
    tests = {"good": ours, "defaults": 251}
    winner, _ = hold(good=(90, 81, 82), untried=(70, 71), tests=tests, aim=aim)
    assert (winner.trial, winner.reason) == ("good", None)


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
    assert trial.is_default(trial.default_parameters())
    assert trial.default_parameters()["epochs"] == 10
