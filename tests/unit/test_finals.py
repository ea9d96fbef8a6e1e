"""Which trial wins the finals, with a built-in trial whose scores are given."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from paths import ROOT
from ruamel.yaml import YAML

from ppo_tuner.common.summaries import Lead, by_budget
from ppo_tuner.experiment import settling
from ppo_tuner.experiment.winner import read_winner
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.runners.base import InProcess
from ppo_tuner.study.running import run_trials
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Job, Trial, TrialState
from ppo_tuner.trials.dialogue import DialogueTrial
from ppo_tuner.trials.gym import GymTrial


@pytest.fixture(params=[1, -1], ids=["maximize", "minimize"])
def hold(request, tmp_path):
    """Holds the finals of trials, each given by its scores: in the search, and in runs 1 and 2.

    `untried` are those of default settings that are no trial. `tests` are the test's scores, which
    are sure to 5 either way, and `in_full` those with the full budget. The `aim` "small" rules out
    the default settings.
    """
    sign = request.param

    def held(count=3, untried=(0, 0), tests=(), in_full=(), aim=(), constraints=(), **scores):
        trained = []

        def leave(folder, name, run, score):
            folder.mkdir(parents=True)
            (folder / "weights").write_text(f"{name} in run {run}")
            value = float("nan") if score is None else sign * score
            return {"default": value, "other": value, "size": len(name)}

        def train(trial):
            trained.append(name := trial.params["name"])
            run = trained.count(name)
            return leave(trial.folder / "model", name, run, scores.get(name, (0, *untried))[run])

        def train_in_full(arguments, variables):
            given = dict(zip(arguments[::2], arguments[1::2], strict=True))
            name = json.loads(Path(given["--params"]).read_text())["name"]
            return leave(Path(given["--out"]), name, given["--turns"], in_full[name])

        def in_test(model):
            return sign * dict(tests).get((model / "weights").read_text().split()[0], 0)

        def lead(ours, theirs):
            return Lead("x", theirs, ours - theirs, ours - theirs - 5, ours - theirs + 5)

        builtin = SimpleNamespace(
            arguments=[],
            folder=tmp_path,
            model_files=["weights"],
            full_budget=["--turns", "long"] if in_full else [],
            seed_of=lambda source, own: own(),
            run_apart=train_in_full,
            test=lambda model: {"of": (model / "weights").read_text()},
            leads=lambda model, others: {
                name: lead(in_test(model), in_test(other)) for name, other in others.items()
            },
            is_default=lambda params: params["name"] == "defaults",
            default_parameters=lambda: {"name": "defaults", "unsearched": 1},
        )
        trials = []
        for number, (name, (own, *_)) in enumerate(scores.items()):
            metrics = leave(tmp_path / name / "model", name, 0, own)
            trial = Trial(number, {"name": name}, "tuner", TrialState.COMPLETE, sign * own, metrics)
            trial.job = Job(f"job-{name}", tmp_path / name)
            trials.append(trial)
        direction = "maximize" if sign > 0 else "minimize"
        settings = (
            {"objectives": {"other": direction}} if aim == "other" else {"direction": direction}
        )
        if aim == "small":
            settings["metric_constraints"] = ["size < 6"]
        config = SimpleNamespace(
            written_space={"name": {"_type": "choice", "_value": [*scores.keys() | {"defaults"}]}},
            class_arguments={"constraints": constraints},
            objectives=Objectives(StudySettings(**settings)),
            concurrency=2,
        )

        def repeat(ledger, ask):
            run_trials(ledger, ask, InProcess(train), None, None, lambda trial: False)

        engine = SimpleNamespace(config=config, folder=tmp_path / "experiment", repeat=repeat)
        settle = settling.BuiltinSettling(builtin, engine, tmp_path, print).settle
        best, winner = settle(trials, finals := Finals(finalists=count, n_seeds=2))

        assert json.loads((tmp_path / "best_params.json").read_text()) == best.params
        assert winner.tests["winner"]["of"].split()[0] == best.params["name"]
        assert winner.trial == best.name
        assert read_winner(tmp_path) == winner
        again = winner.among(trials)
        assert (again.name, again.params, again.value) == (best.name, best.params, best.value)
        if not in_full:
            assert (tmp_path / "best/weights").read_text() == winner.tests["winner"]["of"]
            assert settle(trials, finals)[1] == winner  # from the journal, as no score is left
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
        "winner": {"of": "good in run 2"},
        "default settings": {"of": "defaults in run 1"},
    }


def test_defaults_that_the_search_tried_are_a_finalist_and_train_twice(hold):
    winner, trained = hold(1, lucky=(99, 51, 52), fair=(70, 71, 72), defaults=(60, 61, 62))
    assert (winner.trial, list(winner.finalists)) == ("defaults", ["lucky", "defaults"])
    assert sorted(trained) == ["defaults"] * 2 + ["lucky"] * 2
    assert winner.tests["default settings"] == {"of": "defaults in run 2"}


@pytest.mark.parametrize(
    ("other", "defaults", "wins"),
    [
        ((90, 83, 84), (80, 81, 82), "other"),
        ((90, 70, 71), (80, 81, 82), "defaults"),
        ((90, 83, 85), (99, 81, 82), "other"),  # their score in the search may be luck too
        ((90, 99, None), (80, 81, 82), "defaults"),
        ((90, 70, 71), (80, 81, None), "other"),  # defaults that fail lose their place
    ],
)
def test_the_defaults_are_judged_as_any_finalist(hold, other, defaults, wins):
    assert hold(other=other, defaults=defaults)[0].trial == wins


@pytest.mark.parametrize(("theirs", "kept"), [(97, "good"), (98, "good"), (99, "defaults")])
def test_the_winner_is_trained_in_full_and_leaves_no_worse_a_model(hold, tmp_path, theirs, kept):
    in_full, tests = {"good": 98, "defaults": theirs}, {"good": 82, "defaults": 71}
    winner, _ = hold(good=(90, 81, 82), untried=(70, 71), in_full=in_full, tests=tests)
    assert (winner.trial, (tmp_path / "best/weights").read_text()) == (
        "good",
        f"{kept} in run long",
    )
    assert winner.tests["default settings"] == {"of": "defaults in run long"}
    assert abs(winner.leads["default settings"].difference) == 11
    assert ("their model is kept" in winner.note) == (kept == "defaults")
    assert winner.kept == ("default settings" if kept == "defaults" else None)
    assert by_budget(winner.leads | {"rule policy": None}, in_full=True) == (
        winner.leads,
        {"rule policy": None},
    )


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
    assert ("best on fresh seeds" in (winner.reason or "")) == (wins == "defaults")
    assert list(winner.leads) == ["best other trial" if wins == "defaults" else "default settings"]


@pytest.mark.parametrize("defaults", [{"untried": (70, 71)}, {"defaults": (60, 70, 71)}])
def test_defaults_that_are_clearly_better_in_the_test_are_kept(hold, defaults):
    winner, _ = hold(good=(90, 81, 82), tests={"good": 219, "defaults": 251}, **defaults)
    assert winner.tests["winner"] == {"of": "defaults in run 2"}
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
