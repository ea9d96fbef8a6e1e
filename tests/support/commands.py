"""Runs the real commands in a scratch home, with every server on loopback."""

import contextlib
import csv
import functools
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psutil
import pytest
import yaml
from calls import call
from namespace import own_network
from without_nni import need_nni

from ppo_tuner.integrations.nni.rest import Rest
from ppo_tuner.study.journal import JOURNAL_NAME, read_journal

BIN = Path(sys.executable).parent
LIGHT = "from ppo_tuner import client as nni\n"
OURS = {
    "className": "ppo_tuner.PPOTuner",
    "codeDirectory": ".",
    "classArgs": {"optimize_mode": "maximize"},
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=240, process=None):
    """It gives up at once if `process` has ended."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)
    return found


def finish(rest, wanted="DONE"):
    def ended():
        return (state := rest.get("check-status"))["status"] in ("DONE", "ERROR") and state

    assert (state := wait_for(ended))["status"] == wanted, state


def first_results(get, count):
    def ended():
        assert get("check-status")["status"] != "ERROR"
        jobs = [job for job in get("trial-jobs") if job["status"] not in ("WAITING", "RUNNING")]
        return jobs if len(jobs) >= count else None

    jobs = wait_for(ended)
    assert {job["status"] for job in jobs} == {"SUCCEEDED"}
    return [(job, json.loads(json.loads(job["finalMetricData"][0]["data"]))) for job in jobs]


def results_in(events):
    sent = {event["trial"]: event["parameters"] for event in events if event["event"] == "trial"}
    return [(sent[e["trial"]], e["value"]) for e in events if e["event"] == "result"]


def run(shell, *arguments, ok=True, command="run"):
    """A search in the folder `out`, which must leave no process behind."""
    where = ["--out", "out"] if command == "run" else ["out"]
    done = shell.call("ppo-tuner", command, *arguments, *where, "--port", free_port(), ok=ok)
    assert shell.processes() == []
    return done


def resume(shell, *arguments, ok=True):
    return run(shell, *arguments, ok=ok, command="resume")


def best_parameters(shell):
    return json.loads((shell.folder / "out" / "best_params.json").read_text())


def table(shell):
    with (shell.folder / "out" / "trials.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def scores(done):
    return [float(part.split(";")[0]) for part in done.stderr.split(" scored ")[1:]]


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {
            **os.environ,
            "HOME": str(folder / "home"),
            "NNI_CONFIG_DIR": str(folder / "home" / "nni"),
            "PATH": os.defpath,  # as if the environment were not activated
        }
        self.closing = contextlib.ExitStack()

    @functools.cached_property
    def has_own_network(self):
        """Whatever starts from now on starts there, if this machine allows it."""
        return self.closing.enter_context(own_network())

    def need_own_network(self):
        if not self.has_own_network:
            pytest.skip("needs a network namespace, which takes root on Linux")

    def activate(self):
        """Set up for plain nnictl, whose server would listen everywhere if our hook failed."""
        self.has_own_network  # noqa: B018
        self.variables["PATH"] = f"{BIN}{os.pathsep}{os.defpath}"

    def start(self, program, *arguments, typing=False):
        if "--port" in arguments:  # which is for NNI's portal
            need_nni()
        return subprocess.Popen(
            [BIN / program, *map(str, arguments)],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.PIPE if typing else None,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, program, *arguments, ok=True):
        process = self.start(program, *arguments)
        out, errors = process.communicate(timeout=240)
        if ok and ("needs NNI, which" in errors or "No module named 'nni'" in errors):
            need_nni()
        assert (process.returncode == 0) == ok, errors
        assert "Traceback" not in errors
        return subprocess.CompletedProcess(process.args, process.returncode, out, errors)

    def call(self, *command, ok=True):
        """As `run`, in this process."""
        with contextlib.ExitStack() as stack:
            if "--port" in command:  # which is for NNI's portal
                need_nni()
                from nni.tools.nnictl.config_utils import Experiments

                home = (str(self.folder / "home/nni-experiments"),)  # fixed when NNI was imported
                stack.enter_context(mock.patch.object(Experiments.__init__, "__defaults__", home))
            return call(*command, ok=ok, folder=self.folder, variables=self.variables)

    def create(self, config="config.yml", activated=True):
        self.activate()
        if not activated:
            self.variables["PATH"] = os.defpath
        return self.nnictl_server("create", "--config", config)

    def nnictl_server(self, *arguments):
        for _ in range(3):  # for another tuner, nnictl gives its manager only 3 seconds to start
            port = free_port()
            process = self.start("nnictl", *arguments, "--port", port)
            self.printed, errors = process.communicate(timeout=240)
            if "Connection refused" not in errors:
                break
        assert process.returncode == 0, errors
        return Rest(f"http://127.0.0.1:{port}")

    def refusal_of_nnictl(self, config):
        need_nni()
        self.activate()
        command = "python", "-m", "nni.tools.nnictl.nnictl", "create", "--config", config
        return self.call(*command, "--port", free_port(), ok=False).stderr

    def stop(self, rest):
        """Ends an experiment as `nnictl stop` does, and returns its id."""
        name = rest.get("experiment")["id"]
        managers = [each for each in self.processes() if each.name() == "node"]
        rest.stop(30)
        # nnictl takes a manager that is not yet reaped for running.
        wait_for(lambda: not any(psutil.pid_exists(each.pid) for each in managers), 60)
        return name

    def listening(self):
        """The addresses on which its processes listen."""
        ours = {each.pid for each in self.processes()}
        sockets = [each for each in psutil.net_connections() if each.pid in ours]
        found = {each.laddr.ip for each in sockets if each.status == "LISTEN"}
        assert found
        return found

    def manager_log(self):
        return (self.folder / "home/nni-experiments/_latest/log/nnimanager.log").read_text()

    def journal(self, experiments="home/nni-experiments"):
        path = self.folder / experiments / "_latest/checkpoint" / JOURNAL_NAME
        return read_journal(path) if path.exists() else []

    def results(self, experiments="home/nni-experiments"):
        return results_in(self.journal(experiments))

    def write_config(self, trial, **changes):
        (self.folder / "trial.py").write_text(trial)
        config = {
            "searchSpace": {"x": {"_type": "choice", "_value": [1, 2, 3]}},
            "trialCommand": "python trial.py",
            "trialConcurrency": 2,
            "maxTrialNumber": 2,
            "tuner": OURS,
            "trainingService": {"platform": "local"},
        }
        (self.folder / "config.yml").write_text(yaml.safe_dump(config | changes))

    def processes(self):
        """Those that this shell started, directly or not, and that still run.

        The helpers of worker pools are left out if this process has them: they end with it.
        """
        found = (
            each
            for each in psutil.process_iter(["environ", "cmdline", "ppid"])
            if each.info["ppid"] != os.getpid()
            or "resource_tracker" not in str(each.info["cmdline"])
        )
        return [p for p in found if (p.info["environ"] or {}).get("HOME") == self.variables["HOME"]]
