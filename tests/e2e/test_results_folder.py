"""Runs and resumes in a results folder that has a past, under the real NNI."""

import json
import shutil

from commands import LIGHT, best_parameters, free_port, resume, run, scores, table, wait_for
from searching import choice, entry

REPORTING = LIGHT + "nni.report_final_result(nni.get_next_parameter()['x'])"
WAITING = LIGHT + (
    "import os, time\nx = nni.get_next_parameter()['x']\nopen('started', 'w')\n"
    "while not os.path.exists('go'): time.sleep(0.1)\nnni.report_final_result(x)"
)


def start_waiting(shell, port, **changes):
    shell.write_config(WAITING, **changes)
    process = shell.start("ppo-tuner", "run", "--port", port, "--out", "out")
    wait_for((shell.folder / "started").exists, process=process)
    return process


def test_nothing_done_with_a_copy_touches_the_live_search(shell):
    process = start_waiting(shell, free_port(), experimentWorkingDirectory="elsewhere")
    shutil.copytree(shell.folder / "out", shell.folder / "backup", symlinks=True)
    refused = shell.call("ppo-tuner", "resume", "backup", "--port", free_port(), ok=False)
    assert "backup is a copy of" in refused.stderr
    shell.write_config(WAITING, trialCommand="false")
    other = shell.call("ppo-tuner", "run", "--out", "backup", "--port", free_port(), ok=False)
    assert "All 2 trials failed" in other.stderr
    (shell.folder / "out/.lock").unlink()
    refused = shell.call("ppo-tuner", "resume", "out", "--port", free_port(), ok=False)
    assert f"still runs, as process {process.pid}" in refused.stderr

    (shell.folder / "go").touch()
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    assert [row["state"] for row in table(shell)] == ["complete"] * 2


def test_a_new_run_ends_what_a_killed_one_left_and_sets_old_results_aside(shell):
    process, out = start_waiting(shell, port := free_port()), shell.folder / "out"
    process.kill()
    process.wait()
    assert any(each.name() == "node" for each in shell.processes())
    shell.write_config(REPORTING)
    shell.call("ppo-tuner", "run", "--out", "out", "--port", port)
    assert shell.processes() == []
    old = {name: (out / name).read_bytes() for name in ("best_params.json", "trials.csv")}

    shell.write_config("1 / 0")
    errors = run(shell, ok=False).stderr
    assert {path.name for path in out.glob("[!.]*")} == {"earlier", "nni", "run.json", "trials.csv"}
    assert {row["state"] for row in table(shell)} == {"failed"}
    (earlier,) = (path.parent for path in out.glob("earlier/*/report.html"))
    assert f"are now in out/earlier/{earlier.name}" in errors
    assert {name: (earlier / name).read_bytes() for name in old} == old


def test_a_search_goes_on_wherever_its_folder_or_its_project_was_moved(shell):
    (project := shell.folder / "project").mkdir()
    shell.write_config(REPORTING, searchSpace={"x": choice(1, 2, 3)}, maxTrialNumber=1)
    for name in "config.yml", "trial.py":
        (shell.folder / name).rename(project / name)
    options = "--port", free_port()
    shell.call("ppo-tuner", "run", "project/config.yml", "--out", "project/results", *options)
    project.rename(shell.folder / "renamed")
    done = shell.call("ppo-tuner", "resume", "renamed/results", "--trials", 2, *options)
    assert len(scores(done)) == 2

    # Without the key `folder`, as in the first files of format 1, a move is noticed all the same.
    (shell.folder / "renamed/results").rename(out := shell.folder / "out")
    record = json.loads((out / "run.json").read_text())
    del record["folder"]
    (out / "run.json").write_text(json.dumps(record))
    assert sorted(scores(resume(shell, "--trials", 3))) == [1, 2, 3]
    assert len(shell.results("out/nni")) == 3
    assert not project.exists()
    assert not (shell.folder / "renamed/results").exists()


def test_a_resume_remembers_how_many_finalists_were_asked_for(shell):
    command = "python -m ppo_tuner.trials.gym --env FrozenLake-v1 --steps 200"
    space = {"learning_rate": entry("loguniform", 0.003, 0.3)}
    shell.write_config("", trialCommand=command, searchSpace=space, trialConcurrency=1)
    options = "--engine", "local", "--trials", 1, "--finalists", 0, "--out", "first"
    shell.call("ppo-tuner", "run", *options)
    (shell.folder / "first").rename(shell.folder / "out")
    assert len(scores(shell.call("ppo-tuner", "resume", "out", "--trials", 2))) == 2
    assert json.loads((shell.folder / "out/winner.json").read_text())["finalists"] == {}
    assert not (shell.folder / "first").exists()


def test_a_spent_time_budget_is_named_and_can_be_raised(shell):
    config = {"maxExperimentDuration": "1s", "maxTrialNumber": 99, "trialConcurrency": 1}
    # The clock runs while the tuner loads, so the first run may end before any trial.
    shell.write_config(REPORTING, searchSpace={"x": entry("randint", 0, 99)}, **config)
    process = shell.start("ppo-tuner", "run", "--out", "out", "--port", free_port())
    errors = process.communicate(timeout=240)[1]
    assert "Its time budget of 1s is spent" in errors
    wanted = errors.count(" scored ") + 2
    assert "with --duration" in resume(shell, "--trials", wanted, ok=False).stderr
    assert "like 90s" in resume(shell, "--duration", "soon", ok=False).stderr

    shell.write_config(REPORTING, searchSpace={"x": choice(500)}, **config)
    done = resume(shell, "--trials", wanted, "--duration", "1h")
    assert len(scores(done)) == wanted
    assert "Its budget of trials is spent" in done.stderr
    assert "config.yml has changed in searchSpace, but" in done.stderr
    assert best_parameters(shell)["x"] < 99


def test_a_search_that_is_stopped_through_nni_says_so(shell):
    process = start_waiting(shell, free_port())
    shell.run("nnictl", "stop")
    assert "It was stopped through NNI" in process.communicate(timeout=120)[1]


def test_a_full_disk_is_named(shell):
    """The manager's log leads to a device that is always full."""
    process = start_waiting(shell, free_port())
    process.terminate()
    process.wait()
    log = shell.folder / "out/nni/_latest/log/nnimanager.log"
    log.unlink()
    log.symlink_to("/dev/full")
    errors = resume(shell, ok=False).stderr
    assert "is full. Make room." in errors
    assert "ppo-tuner resume out" in errors
