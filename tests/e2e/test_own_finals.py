"""A user's own trial under the real NNI: its finals, and its pruning by an assessor."""

import json

from commands import LIGHT, OURS, best_parameters, finish, resume, run, table
from searching import choice

from ppo_tuner.study.events import replay

# The configuration 1.0 is lucky once, and 3.0 crashes when it is repeated.
LUCKY = """
import pathlib
x = nni.get_next_parameter()["x"]
with open("runs", "a") as file:
    file.write(f"{x!r} ")
is_first = pathlib.Path("runs").read_text().split().count(repr(x)) == 1
assert is_first or x != 3
nni.report_final_result(10 if x == 1 and is_first else x)
"""


def test_the_best_are_repeated_on_request_and_only_once(shell):
    shell.write_config(
        LIGHT + LUCKY, searchSpace={"x": choice(0.5, 1.0, 2.0, 3.0)}, maxTrialNumber=4
    )
    done, out = run(shell, "--finalists", 3), shell.folder / "out"
    runs = (shell.folder / "runs").read_text()
    assert sorted(runs.split()) == ["0.5"] + ["1.0"] * 3 + ["2.0"] * 3 + ["3.0"] * 3
    assert best_parameters(shell) == {"x": 2.0}
    assert "On fresh seeds it scored 2 on average" in done.stdout
    assert "One repeat has no score: AssertionError" in done.stderr
    finalists = json.loads((out / "winner.json").read_text())["finalists"]
    assert list(finalists.values()) == [[1, 1], [], [2, 2]]
    assert len(table(shell)) == 4
    assert "It won the finals, in which 3 ran again" in (out / "report.html").read_text()

    assert "the winner stands" in resume(shell).stderr
    assert ((shell.folder / "runs").read_text(), best_parameters(shell)) == (runs, {"x": 2.0})


SEEDED = """
x, seed = nni.get_next_parameter()["x"], nni.get_seed()
nni.report_final_result({"default": x + seed % 1000 / 1e5, "seed": seed})
"""


def test_under_plain_nnictl_each_trial_has_its_seed_and_the_last_are_the_finals(shell):
    # In noise a model has a say in who leads, so the four trials are listed, and far apart.
    listed = [{"x": x} for x in (35, 0, 49, 10)]
    arguments = {"finalists": 2, "final_seeds": 2, "try_first": listed, "seed": 0}
    tuner = OURS | {"classArgs": OURS["classArgs"] | arguments}
    space = {"x": choice(*range(50))}
    shell.write_config(
        LIGHT + SEEDED, searchSpace=space, tuner=tuner, trialConcurrency=1, maxTrialNumber=8
    )
    finish(rest := shell.create())
    trials = replay(shell.journal())[:8]
    assert [trial.metrics["seed"] for trial in trials] == [trial.seed for trial in trials]
    assert len({trial.seed for trial in trials}) == 8
    assert trials[0].used_seed
    assert [trial.params["x"] for trial in trials[4:]] == [49, 49, 35, 35]
    shell.call("ppo-tuner", "report", shell.stop(rest))
    page = (shell.folder / "report.html").read_text()
    assert "It won the finals, in which 2 ran again" in page
    assert "95% interval over seeds" in page


CURVES = """
import time
x = nni.get_next_parameter()["x"]
for step in range(3):
    nni.report_intermediate_result(x)
time.sleep(0 if x == 5 else 600)
nni.report_final_result(x)
"""


def test_a_trial_that_the_assessor_stops_is_pruned_and_one_that_overruns_has_failed(shell):
    tuner = {"name": "GridSearch", "classArgs": {"optimize_mode": "maximize"}}
    shell.write_config(
        LIGHT + CURVES,
        searchSpace={"x": choice(5, 1, 9)},
        tuner=tuner,
        assessor={"name": "Medianstop", "classArgs": {"start_step": 3}},
        trialConcurrency=1,
        maxTrialNumber=3,
        maxTrialDuration="12s",
        logLevel="warning",
    )
    done = run(shell)
    assert "was pruned at step 3, with 1\n" in done.stderr
    found = [(r["number"], r["state"], r["last_step"], r["failure"][:14]) for r in table(shell)]
    assert found == [
        ("0", "complete", "3", ""),
        ("1", "pruned", "3", ""),
        ("2", "failed", "3", "it was stopped"),
    ]
    assert float(table(shell)[2]["seconds"]) > 12
    assert "<dt>Pruned</dt><dd>1</dd>" in (shell.folder / "out/report.html").read_text()
