"""`ppo-tuner tune`, and any command under the local engine."""

import json
import signal
import sys

import pytest
from commands import LIGHT, OURS, best_parameters, finish, free_port, table, wait_for
from scripts import ASSESSOR, SCRIPT, as_line, starts, tune_arguments, write_job
from without_nni import need_nni

from ppo_tuner.trials.command.process import Process

LOCAL = "run", "--engine", "local", "--out", "out"
OWN = *SCRIPT, "--seed", "{seed}", "--dir={folder}"


def tune(shell, *options, ok=True, **job):
    return shell.call("ppo-tuner", *tune_arguments(shell, *options, **job), ok=ok)


def python(code):
    return sys.executable, "-c", code


def test_a_script_is_tuned_as_it_is_and_goes_on(shell):
    done = tune(shell, "--trials", 2, "--last", 2, "--jobs", 2, command=OWN)
    rows = table(shell)
    assert [float(r["score"]) / float(r["parameter.x"]) for r in rows] == pytest.approx([0.95] * 2)
    assert {r["trial"]: int(r["seed"]) for r in rows} == {
        name: runs[0]["seed"] for name, runs in starts(shell).items()
    }
    assert [row["last_step"] for row in rows] == ["10", "10"]
    assert f"--dir=winner --x {best_parameters(shell)['x']}\n" in done.stdout

    again = shell.call("ppo-tuner", "resume", "out", "--trials", 3, "--finalists", 2)
    assert "Warning" not in again.stderr
    winner = json.loads((shell.folder / "out/winner.json").read_text())
    assert sorted(winner["finalists"].values()) == [[1.9, 1.9], pytest.approx([2.85, 2.85])]
    assert "--dir=winner --x 3</pre>" in (shell.folder / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"metric": "rewards"}, "'rewards' never appeared in its output, or in TensorBoard files "
         "in {folder}. The names that were seen: reward, loss"),
        ({"command": (*SCRIPT, "--nonsense")}, "unrecognized arguments: --nonsense"),
        ({"command": (sys.executable, "absent.py")}, "can't open file"),
        ({"command": python("import absent")}, f"No module named 'absent', under {sys.executable}"),
        ({"command": python("print('a/reward=1 b/reward=2')")}, "may be a/reward or b/reward"),
    ],
)  # fmt: skip
def test_a_script_that_cannot_give_a_score_stops_the_search_at_once(shell, job, words):
    assert words in tune(shell, ok=False, **job).stderr
    assert len(table(shell)) == 1


@pytest.mark.parametrize(
    ("options", "command", "words"),
    [
        ([], (*SCRIPT, "--y={y}"), "{y} names no parameter"),
        ([], ("absent", "{x}"), "cannot start: absent is not found"),
        ([], SCRIPT[1:], "is not executable. Put `python` before"),
        ([], (*SCRIPT, "{x:.3f}"), "{x:.3f} has a format. Write {x}."),
        ([], ("python t.py {x}",), "no quotes around them all"),
        (["--maximize", "loss"], SCRIPT, "--maximize NAME or"),
        (["--minimize", "loss"], SCRIPT, "--maximize NAME or"),
        (["--partition", "long"], SCRIPT, "--partition is for `--engine slurm`"),
        (["--gpus", 3], SCRIPT, "needs 3 GPUs, by trialGpuNumber or --gpus, but there are 2"),
    ],
)
def test_what_could_not_run_is_refused_before_a_folder_is_made(shell, options, command, words):
    shell.variables["CUDA_VISIBLE_DEVICES"] = "4,5"
    assert words in tune(shell, *options, command=command, ok=False).stderr
    assert not (shell.folder / "out").exists()


def test_each_trial_ends_in_its_own_way_and_leaves_no_process(shell):
    trials = [{"x": 10}, {"x": 11}, {"x": 12, "fate": "strays"}, {"x": -9, "fate": "lags"}]
    trials += [{"fate": "crashes"}, {"x": 99, "fate": "waits"}]
    write_job(shell, trials, assessor=ASSESSOR, maxTrialDuration="8s")
    process = shell.start("ppo-tuner", *LOCAL)
    wait_for(lambda: list(shell.folder.glob("out/local/*/trials/5/waiting")), process=process)
    assert not [each for each in shell.processes() if "sleep(600)" in str(each.info["cmdline"])]
    process.communicate(timeout=120)
    assert [(row["state"], row["failure"]) for row in table(shell)[2:]] == [
        ("complete", ""),
        ("pruned", ""),
        ("failed", "ZeroDivisionError: as planned"),
        ("failed", "it was stopped by maxTrialDuration"),
    ]
    wait_for(lambda: not shell.processes(), 30)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_leaves_no_process_and_its_trial_goes_on_in_its_folder(shell, stop):
    arguments = tune_arguments(shell, command=(*OWN, "--fate", "waits"), x=[1])
    process = shell.start("ppo-tuner", *arguments)
    wait_for(lambda: list(shell.folder.glob("out/local/*/trials/0/waiting")), process=process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    wait_for(lambda: not shell.processes(), 30)
    (shell.folder / "go").touch()
    shell.call("ppo-tuner", "resume", "out")
    (row,) = table(shell)
    assert [run["seed"] for run in starts(shell)["0"]] == [int(row["seed"])] * 2


def test_a_flood_of_output_is_read_and_not_kept(shell):
    flood = "for n in range(1, 100_001): print('.' * 1000, f'\\x1b[32mreward={{n}}\\x1b[0m')"
    tune(shell, "--trials", 1, command=python(flood))
    assert [(row["score"], row["last_step"]) for row in table(shell)] == [("100000.0", "100000")]
    assert sum(file.stat().st_size for file in shell.folder.glob("out/local/**/*")) < 7 * 2**20
    assert "reward=100000" in next(shell.folder.glob("out/local/*/*/0/trial.stdout")).read_text()


def test_a_program_that_buffers_for_a_pipe_is_heard_as_it_prints(shell):
    # It goes on only once the journal has what it has printed.
    code = (
        "import ctypes, glob, time; ctypes.CDLL(None).puts(b'reward=1.25')\n"
        "while '1.25' not in open(*glob.glob('out/local/*/journal.jsonl')).read(): time.sleep(0.05)"
    )
    tune(shell, "--trials", 1, command=(sys.executable, "-E", "-c", code))
    assert table(shell)[0]["score"] == "1.25"


def test_a_progress_bar_on_standard_output_is_read(shell):
    code = (
        "import sys, tqdm\nfor n in (b := tqdm.trange(5, file=sys.stdout)): b.set_postfix(reward=n)"
    )
    tune(shell, "--trials", 1, command=python(code))
    assert [(row["score"], row["last_step"]) for row in table(shell)] == [("4.0", "5")]


def test_a_stopped_script_has_its_time_behind_a_shell_too(tmp_path):
    slow = 'trap "sleep 1.5; touch saved; exit" TERM; echo ready; sleep 60 & wait'
    process = Process(["sh", "-c", 'sh -c "$0"; true', slow], tmp_path, {})
    assert process.read(60) == [(0, b"ready\n")]
    list(process.rest(grace=30))
    process.kill()
    assert (tmp_path / "saved").exists()


def test_tensorboards_scalars_are_read_as_they_come(shell):
    code = """
import glob, sys, time
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary import Writer
from tensorboard.summary.writer.event_file_writer import EventFileWriter
tensors, plain = Writer(sys.argv[1] + "/a"), EventFileWriter(sys.argv[1] + "/runs/b")
tensors.add_scalar("charts/size", 4, 100)
journal = glob.glob("out/local/*/journal.jsonl")[0]
for step, value in (100, 1.25), (200, 2.5):
    scalar = dict(tag="c/reward", simple_value=value)
    plain.add_event(Event(step=step, summary=dict(value=[scalar])))
    plain.flush()
    while sys.argv[2] == "waits" and f": {{value}}" not in open(journal).read():
        time.sleep(0.05)
tensors.close()
"""
    tune(shell, "--trials", 1, command=(*python(code), "{folder}", "waits"))
    assert [(row["score"], row["last_step"]) for row in table(shell)] == [("2.5", "200")]
    tune(shell, "--trials", 1, command=(*python(code), "{folder}", "ends"), metric="size")
    assert table(shell)[0]["score"] == "4.0"
    failed = tune(shell, command=(*python(code), "{folder}", "ends"), metric="sise", ok=False)
    assert "seen: a/charts/size, runs/b/c/reward." in failed.stderr


CLIENTS_TRIAL = """
import os
x = nni.get_next_parameter()["x"]
nni.report_intermediate_result({"default": x / 2})
nni.report_final_result({"default": x, "size": 7, "model": os.environ["NNI_OUTPUT_DIR"]})
"""


@pytest.mark.parametrize("client", [LIGHT, "import nni\n"])
def test_the_local_engine_runs_a_trial_of_nni_and_imports_none_of_the_adapter(shell, client):
    if client != LIGHT:
        need_nni()
    shell.write_config(
        client + CLIENTS_TRIAL, trialCommand="python trial.py | cat", maxTrialNumber=1
    )
    program = (
        "import sys; from ppo_tuner.cli import app; app(sys.argv[1:], standalone_mode=False); "
        "print([name for name in sys.modules if 'nni' in name.split('.')])"
    )
    assert shell.run("python", "-c", program, *LOCAL).stdout.endswith("[]\n")
    (row,) = table(shell)
    assert (float(row["score"]), row["metric.size"]) == (float(row["parameter.x"]), "7.0")
    assert (row["attribute.model"][-9:], row["last_step"]) == ("/trials/0", "1")


def test_a_trials_own_seed_is_noticed_and_a_silent_trial_is_refused(shell):
    shell.write_config(LIGHT + "nni.report_final_result(nni.get_seed())")
    shell.call("ppo-tuner", *LOCAL)
    assert [float(row["score"]) - int(row["seed"]) for row in table(shell)] == [0, 0]
    assert '"used_seed": true' in next(shell.folder.glob("out/local/*/journal.jsonl")).read_text()
    shell.write_config("")
    assert "without calling report_final" in shell.call("ppo-tuner", *LOCAL, ok=False).stderr


@pytest.mark.parametrize(
    ("changes", "shares"),
    [
        ({"trialGpuNumber": 2}, {"3,4", "5,6"}),
        ({"trialGpuNumber": 0}, {""}),
        (
            {"trialGpuNumber": 1, "trainingService": {"platform": "local", "gpuIndices": "4,9"}},
            {"4"},
        ),
    ],
)
def test_trials_that_run_together_get_gpus_of_their_own(shell, changes, shares):
    shell.variables["CUDA_VISIBLE_DEVICES"] = "3,4,5,6,7"
    write_job(shell, [{"x": x} for x in range(3)], trialConcurrency=3, **changes)
    shell.call("ppo-tuner", *LOCAL)
    assert {runs[0]["gpus"] for runs in starts(shell).values()} == shares


@pytest.mark.parametrize("engine", ["local", "nni"])
def test_a_config_may_have_placeholders_and_its_objectives_are_read(shell, engine):
    tuner = OURS | {"classArgs": {"objectives": {"reward": "maximize", "loss": "minimize"}}}
    shell.write_config("", trialCommand=as_line("--x={x}"), tuner=tuner)
    port = ["--port", free_port()] if engine == "nni" else []
    shell.call("ppo-tuner", "run", "--engine", engine, "--out", "out", *port)
    found = [
        (float(r["metric.reward"]) - int(r["parameter.x"]), r["metric.loss"]) for r in table(shell)
    ]
    assert found == [(0, "0.5")] * 2


def test_plain_nnictl_fills_placeholders_and_stops_at_a_missing_metric(shell):
    need_nni()
    shell.write_config("", trialCommand=as_line("--x={x}"), maxTrialNumber=3, trialConcurrency=1)
    finish(shell.create(), "ERROR")
    wait_for(lambda: "The names that were seen: loss, reward" in shell.manager_log(), 10)


def test_nni_runs_and_resumes_the_script_too_and_stops_at_a_missing_metric(shell):
    on_nni = "--engine", "nni", "--port", free_port()
    failed = tune(shell, *on_nni, metric="rewards", ok=False)
    assert "The search stops, as the command cannot give a score: 'rewards' never" in failed.stderr
    tune(shell, *on_nni, "--trials", 1, command=OWN)
    shell.call("ppo-tuner", "resume", "out", "--trials", 2, "--finalists", 1, "--port", free_port())
    assert [float(row["score"]) - int(row["parameter.x"]) for row in table(shell)] == [0, 0]
    assert shell.processes() == []


def test_the_written_config_does_the_same_under_plain_nnictl(shell):
    need_nni()
    tune(shell, "--trials", 2, "--last", 2, "--write-config", "jobs/t.yml", command=OWN)
    assert not (shell.folder / "out").exists()
    assert "exists" in tune(shell, "--write-config", "jobs/t.yml", ok=False).stderr
    finish(rest := shell.create("jobs/t.yml"))
    shell.stop(rest)
    assert [score / params["x"] for params, score in shell.results()] == pytest.approx([0.95] * 2)
    assert sum(event["event"] == "intermediate" for event in shell.journal()) == 20
