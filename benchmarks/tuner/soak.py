"""Quick trials through the real nnictl, with crashing trials and kills. Counts what went wrong.

Each trial notes what it ran and whether it reported. The tuner's journal must agree.
"""

import argparse
import contextlib
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.harness import header, row
from ppo_tuner.integrations.nni.payloads import decode
from ppo_tuner.integrations.nni.rest import ENDED, Rest
from ppo_tuner.study.journal import JOURNAL_NAME, read_journal

IMPORTS = {"ours": "from ppo_tuner import client", "nni": "import nni as client"}
TRIAL = """
import json, os, random

job = os.environ["NNI_TRIAL_JOB_ID"]
fate = random.Random(job).choices(["early", "late", "after", "twice", "fine"], [1, 1, 1, 1, 12])[0]
assert fate != "early"
{imports}

def note(stage):
    with open("truth.jsonl", "a") as file:
        file.write(json.dumps([stage, job, x]) + "\\n")

x = client.get_next_parameter()["x"]
assert fate != "late"
note("ran")
client.report_final_result(3 * x)
note("reported")
assert fate != "after"
if fate == "twice":
    client.report_final_result(-1)
"""
KILLS = "dispatcher", "manager", "stop"


class Experiment:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.rest = Rest(f"http://127.0.0.1:{self.port}")
        self._variables = os.environ | {
            "HOME": str(folder),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "no_proxy": "localhost,127.0.0.1",
        }

    def nnictl(self, *arguments):
        command = ["nnictl", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=self._variables, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode())

    def processes(self, word=""):
        for process in psutil.process_iter(["environ", "cmdline"]):
            ours = (process.info["environ"] or {}).get("HOME") == str(self.folder)
            if ours and word in " ".join(process.info["cmdline"] or []):
                yield process

    def kill(self, word=""):
        for process in list(self.processes(word)):
            with contextlib.suppress(psutil.Error):
                process.kill()

    def wait(self, trials):
        """Until that many have ended, or the experiment has."""
        deadline = time.monotonic() + 3600
        while (status := self.rest.get("check-status"))["status"] != "DONE":
            if status["status"] == "ERROR" or time.monotonic() > deadline:
                sys.exit(f"The experiment is stuck: {status}")
            if sum(job["status"] in ENDED for job in self.rest.get("trial-jobs")) >= trials:
                return
            time.sleep(0.5)

    def interrupt(self, how):
        name = self.rest.get("experiment")["id"]
        if how == "manager":
            self.kill("nni_node/main.js")
        else:
            if how == "dispatcher":
                self.kill("--exp_params")
                time.sleep(3)  # trials end while no tuner listens
            self.nnictl("stop", name)
        while any(self.processes("nni_node/main.js")):
            time.sleep(0.1)
        self.nnictl("resume", name, "--port", self.port, "-e", self.folder / "nni-experiments")


def faults(experiment, client):
    lines = (experiment.folder / "truth.jsonl").read_text().splitlines()
    truth = [json.loads(line) for line in lines]
    ran = {(job, x) for _, job, x in truth}
    reported = {job for stage, job, _ in truth if stage == "reported"}
    events = read_journal(experiment.folder / "nni-experiments/_latest/checkpoint" / JOURNAL_NAME)
    xs = {event["trial"]: event["parameters"]["x"] for event in events if "parameters" in event}
    results = [(e["job"], xs[e["trial"]], e["value"]) for e in events if e["event"] == "result"]
    misfiled = [
        (job, x, value) for job, x, value in results if value != 3 * x or (job, x) not in ran
    ]
    if client == "ours":  # then NNI's own records must be right too
        exported = experiment.rest.get("export-data")
        misfiled += [e for e in exported if decode(e["value"]) != 3 * e["parameter"]["x"]]
    for fault in misfiled:
        print("Misfiled:", fault, file=sys.stderr)
    return {
        "Results": len(results),
        "Lost": len(reported - {job for job, _, _ in results}),
        "Doubled": sum(count - 1 for count in Counter(r[:2] for r in results).values()),
        "Misfiled": len(misfiled),
    }


def soak(experiment, options):
    config = {
        "searchSpace": {"x": {"_type": "randint", "_value": [1, 10**9]}},
        "trialCommand": "python trial.py",
        "trialConcurrency": 4,
        "maxTrialNumber": options.trials,
        "tuner": {
            "className": "ppo_tuner.PPOTuner",
            "codeDirectory": ".",
            "classArgs": {"optimize_mode": "maximize", "seed": 0},
        },
        "trainingService": {"platform": "local"},
    }
    (experiment.folder / "config.yml").write_text(json.dumps(config))
    (experiment.folder / "trial.py").write_text(TRIAL.format(imports=IMPORTS[options.client]))
    experiment.nnictl("create", "--config", "config.yml", "--port", experiment.port)
    for kill in range(options.kills):
        experiment.wait(options.trials * (kill + 1) // (options.kills + 2))
        time.sleep(random.Random(kill).random())
        print(f"Kill {kill + 1}: {KILLS[kill % 3]}", file=sys.stderr)
        experiment.interrupt(KILLS[kill % 3])
    experiment.wait(options.trials + 1)
    # A result may still be on its way to a tuner that has just been resumed.
    deadline = time.monotonic() + 30
    while (found := faults(experiment, options.client))["Lost"] and time.monotonic() < deadline:
        time.sleep(1)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--client", choices=IMPORTS, default="ours")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        experiment = Experiment(Path(folder))
        try:
            found = soak(experiment, options)
        finally:
            experiment.kill()
    header("Client", "Trials", "Kills", *found)
    row(options.client, options.trials, options.kills, *found.values())
    sys.exit(found["Lost"] + found["Doubled"] + found["Misfiled"] > 0)


if __name__ == "__main__":
    main()
