"""Starting the real NNI on a slow machine, beside another search, and with stand-in GPUs."""

import itertools
import logging

import pytest
from commands import LIGHT, free_port, run, scores, table, wait_for
from stand_ins import ON_A_GPU, in_the_tuner, with_gpus
from without_nni import need_nni

from ppo_tuner.integrations.nni.rest import Rest

REPORTING = LIGHT + "nni.report_final_result(nni.get_next_parameter()['x'])"


def test_a_tuner_that_dies_before_it_connects_ends_the_run(shell):
    in_the_tuner(shell, "os.kill(os.getpid(), 9)")
    shell.write_config(REPORTING)
    assert "the tuner was killed by SIGKILL" in run(shell, ok=False).stderr


def test_searches_that_start_together_get_ports_of_their_own(shell):
    need_nni()
    shell.write_config(REPORTING)
    processes = [shell.start("ppo-tuner", "run", "--out", name) for name in "ab"]
    outputs = [process.communicate(timeout=240)[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert [output.count(" scored ") for output in outputs] == [2, 2]


def test_a_config_as_nnis_own_ppo_examples_have_it_runs_however_slow_the_tuner(shell):
    in_the_tuner(shell, "time.sleep(11)")
    (shell.folder / "trial.py").write_text(REPORTING)
    (shell.folder / "space.json").write_text('{"x": {"_type": "choice", "_value": [1, 2,]},}')
    (shell.folder / "config.yml").write_text(
        "authorName: someone\ntrialConcurrency: 2\nmaxExecDuration: 1h\nmaxTrialNum: 2\n"
        "trainingServicePlatform: local\nsearchSpacePath: space.json\nuseAnnotation: no\n"
        "multiThread: false\ntuner:\n  className: ppo_tuner.PPOTuner\n  codeDirectory: .\n"
        "  classArgs: {optimize_mode: maximize, trials_per_update: 60}\n"
        "trial:\n  command: python3 trial.py\n  codeDir: .\n  gpuNum: 0\n"
    )
    assert sorted(scores(run(shell))) == [1, 2]


@pytest.mark.parametrize(
    ("count", "wanted", "given"), [(1, 1, {"0"}), (2, 2, {"0,1"}), (2, 1, {"0", "1"})]
)
def test_every_gpu_is_granted_and_other_trials_wait(shell, count, wanted, given):
    with_gpus(shell, count, wanted)
    run(shell)
    rows = table(shell)
    assert (len(rows), {row["metric.gpus"] for row in rows}) == (3, given)
    for a, b in itertools.combinations(sorted(rows, key=lambda row: float(row["metric.start"])), 2):
        assert a["metric.gpus"] != b["metric.gpus"] or float(a["metric.end"]) < float(
            b["metric.start"]
        )
    assert len((shell.folder / "log").read_text()) < 25


def test_trials_wait_for_a_gpu_that_another_program_uses_and_a_hung_one_gives_way(shell):
    hanging = ON_A_GPU.replace("sleep(2)", "sleep(600 * (os.environ['NNI_TRIAL_SEQ_ID'] == '0'))")
    with_gpus(shell, 1, 1, hanging, maxTrialDuration="8s", maxTrialNumber=2)
    (shell.folder / "busy").touch()
    process = shell.start("ppo-tuner", "run", "--out", "out", "--port", free_port())
    wait_for(lambda: (line := process.stderr.readline()) == "" or "Waiting for a GPU" in line)
    (shell.folder / "busy").unlink()
    errors = process.stderr.read()
    assert process.wait() == 0
    assert (errors.count("stopped by maxTrialDuration"), errors.count(" scored ")) == (1, 1)


@pytest.mark.parametrize(("count", "words"), [(0, "finds no GPU"), (1, "finds only 1")])
def test_too_few_gpus_are_named(shell, count, words):
    with_gpus(shell, count, 2)
    assert f"trialGpuNumber is 2, but NNI {words}" in run(shell, ok=False).stderr


@pytest.mark.parametrize("public", [False, True])
def test_the_portal_is_announced_at_the_address_that_it_has(public):
    need_nni()
    from ppo_tuner.integrations.nni.server import Server

    (server := Server(public)).rest = Rest("http://127.0.0.1:8080")
    record = logging.makeLogRecord({"msg": "Web portal URLs: http://10.0.0.7:8080"})
    with server.starting({}):
        logging.getLogger("nni.experiment").filter(record)
    assert ("10.0.0.7" in record.msg, "no authentication" in record.msg) == (public, public)
    assert ("127.0.0.1:8080" in record.msg) != public
