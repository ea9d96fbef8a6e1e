"""Two workers behind real sshd servers on loopback, each with a home of its own."""

import contextlib
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess

import psutil
import pytest
import yaml
from commands import BIN, LIGHT, free_port, wait_for
from paths import ROOT

from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.training.algorithms import read_settings
from ppo_tuner.integrations.nni.payloads import decode
from ppo_tuner.integrations.nni.rest import Rest
from ppo_tuner.study.events import replay

SSHD = shutil.which("sshd", path=f"/usr/sbin{os.pathsep}{os.environ['PATH']}")
pytestmark = pytest.mark.skipif(not SSHD, reason="needs sshd, from Debian's openssh-server")


def send(number, processes):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


class Worker:
    def __init__(self, home, key):
        home.mkdir()
        self.home, self.port = home, free_port()
        settings = f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {key}
            AuthorizedKeysFile {key}.pub
            PasswordAuthentication no
            StrictModes no
            UsePAM yes
            PidFile none
            Subsystem sftp internal-sftp
            SetEnv HOME={home} PIP_NO_INDEX=1
        """  # NNI runs `pip install nni --upgrade` on every worker
        (home / "sshd_config").write_text(settings)
        self.start()

    def start(self):
        self._server = subprocess.Popen([SSHD, "-D", "-e", "-f", self.home / "sshd_config"])
        wait_for(self._listens, 20)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self, silent_until=None):
        """It may first fall silent, as in a power cut."""
        found = psutil.process_iter(["environ"])
        work = [p for p in found if (p.info["environ"] or {}).get("HOME") == str(self.home)]
        running = self._server.poll() is None
        sessions = psutil.Process(self._server.pid).children(recursive=True) if running else []
        self._server.kill()
        self._server.wait()
        try:
            if silent_until:
                send(signal.SIGSTOP, sessions)
                send(signal.SIGKILL, work)
                wait_for(silent_until)
        finally:
            send(signal.SIGKILL, work + sessions)

    def models(self):
        return {path.parent.parent.name for path in self.home.glob("**/model/policy.safetensors")}


@pytest.fixture
def workers(shell, tmp_path):
    shell.need_own_network()
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True
    )
    started = [Worker(tmp_path / name, tmp_path / "key") for name in ("first", "second")]
    yield started
    for worker in started:
        worker.kill()


def write_example(shell, workers, key, trial=None):
    config = yaml.safe_load((ROOT / "examples/remote/config.yml").read_text())
    config |= {
        "searchSpaceFile": str(ROOT / "search_spaces/hyperparameters.json"),
        "trialCommand": trial or config["trialCommand"].replace("1000000", "50000"),
        "trialConcurrency": 2,
    }
    for machine, worker in zip(config["trainingService"]["machineList"], workers, strict=True):
        machine |= {"host": "127.0.0.1", "port": worker.port, "user": getpass.getuser()}
        machine |= {"sshKeyFile": str(key), "pythonPath": str(BIN)}
    (shell.folder / "config.yml").write_text(yaml.safe_dump(config))


def test_the_example_spreads_trials_and_survives_a_lost_worker(
    shell, workers, multiwoz, multiwoz_path, tmp_path
):
    write_example(shell, workers, tmp_path / "key")
    port = free_port()
    options = "--trials", 8, "--port", port, "--out", "out", "--data", multiwoz_path
    options += "--finalists", 0
    process, rest = shell.start("ppo-tuner", "run", *options), Rest(f"http://127.0.0.1:{port}")

    def both_have_finished_one():
        assert process.poll() is None, process.communicate()[1]
        with contextlib.suppress(OSError):
            exported = {entry["trialJobId"]: entry for entry in rest.get("export-data")}
            return all(worker.models() & exported.keys() for worker in workers) and exported

    early = wait_for(both_have_finished_one)
    listening = [each for each in psutil.net_connections() if each.status == "LISTEN"]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}  # the workers' helpers too
    for job, entry in early.items():  # NNI's records match what ran, on the uploaded data
        (folder,) = tmp_path.glob(f"*/nni-experiments/*/environments/*/trials/{job}/model")
        model = load_model(folder)
        assert model.settings == read_settings("ppo", multiwoz, entry["parameter"])
        assert model.origin.data == "MultiWOZ"
    log = shell.folder / "out/nni/_latest/log/nnimanager.log"
    workers[1].kill(silent_until=lambda: "Terminate channel" in log.read_text())
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors

    results = shell.results("out/nni")
    assert len(results) >= 6
    for entry in early.values():
        assert (entry["parameter"], decode(entry["value"])["default"]) in results
    options = "--data", multiwoz_path, "--split", "dev", "--json"
    again = json.loads(shell.call("ppo-tuner", "evaluate", "out/best", *options).stdout)
    # The winner is judged by its whole curve, so it need not have the top score.
    winner = json.loads((shell.folder / "out/best_params.json").read_text())
    assert again["clean_success"] == max(value for own, value in results if own == winner)
    # So short a training may score 0, so the model is also known by the length of its dialogues.
    trials = replay(shell.journal("out/nni"))
    assert again["turns"] in [
        t.metrics["turns"] for t in trials if t.params == winner and t.metrics
    ]


def test_losing_every_worker_is_an_error_and_the_search_resumes(shell, workers, tmp_path):
    write_example(shell, workers, tmp_path / "key", "python trial.py")
    (shell.folder / "trial.py").write_text(LIGHT + "nni.report_final_result(1)")
    for name in ".env", "env/pyvenv.cfg", "runs/old", "listed", "code/kept.py", ".wanted":
        (shell.folder / name).parent.mkdir(exist_ok=True)
        (shell.folder / name).touch()
    (shell.folder / ".nniignore").write_text("listed\nhome/\n!.wanted\n")
    process = shell.start("ppo-tuner", "run", "--trials", 50, "--port", free_port(), "--out", "out")
    wait_for((shell.folder / "out/best_params.json").exists)
    (upload,) = workers[0].home.glob("nni-experiments/*/environments/*/upload/trial_code")
    assert {
        file.relative_to(upload).as_posix() for file in upload.rglob("*") if file.is_file()
    } == {".nniignore", ".wanted", "code/kept.py", "config.yml", "trial.py"}
    for worker in workers:
        worker.kill()
    errors = process.communicate(timeout=120)[1]
    assert process.returncode != 0
    assert "Every worker is lost" in errors
    before = shell.results("out/nni")

    for worker in workers:
        worker.start()
    shell.call("ppo-tuner", "resume", "out", "--trials", len(before) + 6, "--port", free_port())
    after = shell.results("out/nni")
    assert len(after) > len(before) > 0
    assert all(result in after for result in before)


def test_a_worker_that_refuses_a_tunnel_is_named_under_nnictl(shell, workers, tmp_path):
    workers[0].kill()
    with (workers[0].home / "sshd_config").open("a") as settings:
        settings.write("\nAllowTcpForwarding no\n")
    workers[0].start()
    write_example(shell, workers, tmp_path / "key", "true")
    shell.create()
    wait_for(lambda: "refuses a tunnel" in shell.manager_log())
