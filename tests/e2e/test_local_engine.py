"""`ppo-tuner run --engine local`, mostly on a trial that does no work."""

import json
import os
import shutil
import signal

import pytest
from commands import OURS, best_parameters, table, wait_for
from fated_trial import FatedTrial
from forking_trial import ForkingTrial
from paths import ROOT
from searching import choice
from typer.testing import CliRunner

from ppo_tuner.cli import app
from ppo_tuner.errors import InputError
from ppo_tuner.study.core import StudyCore
from ppo_tuner.trials import registry

PATH = os.pathsep.join(str(ROOT / each) for each in ("", "tests/support"))


@pytest.fixture(autouse=True)
def _in_the_shell(shell, monkeypatch):
    monkeypatch.chdir(shell.folder)
    monkeypatch.setenv("PYTHONPATH", PATH)
    monkeypatch.setitem(registry.TRIALS, FatedTrial.module, FatedTrial)
    shell.variables["PYTHONPATH"] = PATH
    handlers = {each: signal.getsignal(each) for each in (signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


def write_job(shell, trials, arguments=(), **changes):
    """A config that tries these configurations in order."""
    trials = [{"x": 0, "fate": "ends"} | each for each in trials]
    space = {key: choice(*dict.fromkeys(each[key] for each in trials)) for key in trials[0]}
    tuner = OURS | {"classArgs": (dict(arguments) or OURS["classArgs"]) | {"try_first": trials}}
    job = {"searchSpace": space, "trialCommand": "python -m fated_trial --reports 3"}
    job |= {"tuner": tuner, "trialConcurrency": 1, "maxTrialNumber": len(trials)}
    shell.write_config("", **job | changes)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def run(*arguments):
    return command("run", "--engine", "local", "--out", "out", *arguments)


def test_it_keeps_the_same_results_and_goes_on(shell):
    write_job(shell, [{"x": 1}, {"x": 3}, {"x": 2}, {"x": 4}], maxTrialNumber=3)
    done, out = run("--finalists", 1), shell.folder / "out"
    assert done.stdout.startswith("Best score: 3 (trial 1)\nOn fresh seeds it scored 3 on average")
    assert best_parameters(shell) == {"x": 3, "fate": "ends"}
    assert json.loads((out / "best/model.json").read_text())[0] == 3
    tests = json.loads((out / "winner.json").read_text())["tests"]
    assert {name: test["x"] for name, test in tests.items()} == {"winner": 3, "default settings": 0}
    rows = [(r["trial"], r["state"], r["metric.size"], r["last_step"]) for r in table(shell)]
    assert rows == [(str(n), "complete", f"{x}.0", "3") for n, x in enumerate([1, 3, 2])]
    assert next(out.glob("local/*/trials/2/trial.stdout")).read_text() == "Meeting ends\n"
    assert "Local experiment" in (out / "report.html").read_text()

    assert "the winner stands" in command("resume", "out").stderr
    again = command("resume", "out", "--trials", 9, "--finalists", 0)
    assert "after 4 trials. Every configuration of the space has been proposed" in again.stderr
    assert ([row["score"] for row in table(shell)][3:], best_parameters(shell)["x"]) == (["4.0"], 4)


def test_the_tuners_finals_are_its_last_trials_and_run_adds_only_the_defaults(shell):
    arguments = OURS["classArgs"] | {"finalists": 2, "final_seeds": 2}
    write_job(shell, [{"x": x} for x in (1, 5, 2, 4, 3)], arguments, maxTrialNumber=8)
    run()
    rows = [(row["parameter.x"], row["source"]) for row in table(shell)]
    assert rows[3:] == [("4", "user"), *[(x, "finals") for x in "5544"]]
    assert len({row["seed"] for row in table(shell)}) == 8
    winner = json.loads((shell.folder / "out/winner.json").read_text())
    assert winner["finalists"] == {"1": [5, 5], "3": [4, 4], "defaults": [0, 0]}
    assert (winner["trial"], winner["mean"], winner["interval"]) == ("1", 5, [5, 5])


def test_each_trial_ends_in_its_own_way_and_harms_no_other(shell, monkeypatch):
    def should_prune(study, number):
        return list(study.trials[number].intermediate_values.values()) == [-1, -1]

    monkeypatch.setattr(StudyCore, "should_prune", should_prune)
    monkeypatch.setitem(registry.TRIALS, ForkingTrial.module, ForkingTrial)
    write_job(
        shell,
        [{"fate": fate} for fate in ("raises", "dies", "hangs", "lags", "ends")],
        trialCommand="python -m forking_trial --reports 3",
        maxTrialDuration="2s",
        assessor={"className": "ppo_tuner.PPOAssessor"},
    )
    assert "trial 3 was pruned at step 2, with -1\n" in run("--finalists", 0).stderr
    assert [(row["state"], row["failure"].split(",")[0]) for row in table(shell)] == [
        ("failed", "ZeroDivisionError: as planned"),
        ("failed", "its worker process died with SIGKILL"),
        ("failed", "it was stopped by maxTrialDuration"),
        ("pruned", ""),
        ("complete", ""),
    ]
    logs = [file.read_text() for file in sorted(shell.folder.glob("out/local/*/*/*/trial.stderr"))]
    assert ("as planned" in logs[0], "fated_trial.py" in logs[2]) == (True, True)
    assert ("\x1b" in logs[0], "title" in logs[0], logs[3]) == (False, True, "Pruned.\n")


def test_it_gives_up_once_twenty_trials_have_failed_alike(shell):
    write_job(shell, [{"x": x, "fate": "raises"} for x in range(30)])
    with pytest.raises(InputError, match="All 20 trials failed, 20 of them so: ZeroDivisionError"):
        run()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_leaves_no_process_and_resumes_with_each_trial_once(shell, stop):
    write_job(shell, [{"x": 1}, {"x": 2, "fate": "waits"}, {"x": 3}])
    options = "--engine", "local", "--out", "out", "--finalists", 0
    process = shell.start("python", "-m", "fated_trial", "cli", "run", *options)
    wait_for((shell.folder / "waiting").exists, process=process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    wait_for(lambda: not shell.processes(), 30)
    assert best_parameters(shell)["x"] == 1

    (shell.folder / "go").touch()
    command("resume", "out", "--finalists", 0)
    assert [row["score"] for row in table(shell)] == ["1.0", "2.0", "3.0"]


def test_no_trial_starts_once_the_time_is_spent(shell):
    write_job(shell, [{"fate": "hangs"}, {}], maxTrialDuration="2s", maxExperimentDuration="1s")
    with pytest.raises(InputError, match="maxTrialDuration"):
        run()
    with pytest.raises(InputError, match="--duration"):
        command("resume", "out", "--trials", 5)
    command("resume", "out", "--duration", "1m", "--finalists", 0)
    assert [row["state"] for row in table(shell)] == ["failed", "complete"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"trialCommand": "python trial.py {x} {y}"}, "{y} names no parameter"),
        ({"trialCommand": "python trial.py {x} | tee log"}, "no shell runs it"),
        ({"tuner": {"name": "TPE"}}, "The tuner TPE needs NNI"),
        ({"assessor": {"name": "Medianstop"}}, "className: ppo_tuner.PPOAssessor"),
        ({"trainingService": {"platform": "remote"}}, "remote` needs NNI"),
        ({"trialGpuNumber": -1}, "trialGpuNumber is -1"),
        ({"maxTrialsNumber": 3}, "Did you mean .*maxTrialNumber"),
        ({"trialConcurrency": 0}, "trialConcurrency is 0"),
        ({"maxTrialDuration": "soon"}, "maxTrialDuration is 'soon'"),
        ({"trialCodeDirectory": "absent"}, "is no folder"),
        ({"tuner": OURS | {"classArgs": {"optimize_mode": "up"}}}, "optimize_mode is 'up'"),
    ],
)
def test_what_it_cannot_run_is_refused_before_a_folder_is_made(shell, changes, words):
    write_job(shell, [{}], **changes)
    with pytest.raises(InputError, match=words):
        run()
    assert not (shell.folder / "out").exists()


def test_a_stored_search_opens(shell):
    out = shutil.copytree(ROOT / "tests/fixtures/local-results-format-1", shell.folder / "out")
    for file in out / "run.json", *out.glob("local/*/config.json"):
        file.write_text(file.read_text().replace("/searches", str(shell.folder)))
    command("resume", "out", "--trials", 3, "--finalists", 0)
    assert [row["score"] for row in table(shell)] == ["1.0", "", "2.0"]
    assert table(shell)[1]["failure"] == "ZeroDivisionError: as planned"
