"""A made-up experiment in NNI's database, of any size. Run, it times the report of one.

python -m benchmarks.tuner.stored_search [--trials 5000]
"""

import argparse
import contextlib
import json
import math
import sqlite3
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import header, measured, row

TABLES = """
create table ExperimentProfile (params, execDuration, revision);
create table TrialJobEvent (timestamp, trialJobId, event, data, logPath);
create table MetricData (timestamp, trialJobId, parameterId, type, data, sequence);
"""
SPACE = {"rate": {"_type": "loguniform", "_value": [1e-5, 1]}}  # all that a report reads of one
REPORT = """
import pathlib, sys
from ppo_tuner.experiment.reporting import write_report
print(write_report(sys.argv[1], None, pathlib.Path(sys.argv[1], "report.html")).stat().st_size)
"""


def store(folder, trials, mode="maximize", **config):
    """`trials` are pairs of parameters and a score, or the last words of a crash, or None.

    A text in a tuple is a final result as `nni.dump` wrote it. A list holds the intermediate
    values of a trial that the assessor stopped.
    """
    tuner = {"className": "ppo_tuner.PPOTuner", "classArgs": {"optimize_mode": mode}}
    config = {"trialCommand": "python trial.py", "tuner": tuner, "searchSpace": SPACE} | config
    (folder / "db").mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(folder / "db/nni.sqlite")) as database, database:
        database.executescript(TABLES)

        def insert(table, *cells):
            database.execute(f"insert into {table} values ({','.join('?' * len(cells))})", cells)

        insert("ExperimentProfile", json.dumps(config), 3 * len(trials), 0)
        for nth, (parameters, result) in enumerate(trials):
            job, sent = f"job{nth}", json.dumps({"parameter_id": nth, "parameters": parameters})
            logs = folder / "trials" / job
            insert("TrialJobEvent", nth, job, "RUNNING", sent, str(logs))
            if isinstance(result, str):
                logs.mkdir(parents=True)
                (logs / "trial.stderr").write_text(f"Traceback\n{result}\n", "utf-8")
                insert("TrialJobEvent", nth, job, "FAILED", None, None)
            elif isinstance(result, list):
                for step, value in enumerate(result):
                    insert("MetricData", nth, job, nth, "PERIODICAL", f'"{value}"', step)
                insert("TrialJobEvent", nth, job, "USER_CANCELED", None, None)
                (folder / "log").mkdir(exist_ok=True)
                with (folder / "log/nnimanager.log").open("a") as log:
                    log.write(f'[2026-01-01 12:00:00] INFO (NNIManager) cancelTrialJob: "{job}"\n')
            elif isinstance(result, tuple):
                insert("MetricData", nth, job, nth, "FINAL", json.dumps(*result), 0)
                insert("TrialJobEvent", nth, job, "SUCCEEDED", None, None)
            elif result is not None:
                for step in range(1, 11):
                    value = f'"{result - 1 / step}"'
                    insert("MetricData", nth, job, nth, "PERIODICAL", value, step - 1)
                insert("MetricData", nth, job, nth, "FINAL", f'"{result}"', 0)
                insert("TrialJobEvent", nth, job, "SUCCEEDED", None, None)


def made_up(count, idle=15):
    """Only `rate` (best at 0.01) and, less, `block` (best gated) matter. Later trials know it."""
    random = np.random.default_rng(0)
    for nth in range(count):
        knows = random.random() < nth / count
        rate = 10 ** (random.normal(-2, 0.2) if knows else random.uniform(-5, 0))
        block = "gated" if knows else str(random.choice(["dense", "gated", "normed"]))
        noise = {f"idle_{n}": random.random() for n in range(idle)}
        parameters = {"rate": rate, "block": {"_value": block, "_idx": 0}, **noise}
        bonus = 0.5 if block == "gated" else 0
        score = -abs(math.log10(rate) + 2) + bonus + random.normal(0, 0.1)
        yield parameters, f"MemoryError: {nth} bytes" if rate > 0.7 else score


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000)
    count = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as folder:
        store(Path(folder), list(made_up(count)))
        size, seconds, peak = measured("-c", REPORT, folder)
    header("Trials", "CPU seconds", "Peak MB", "The page, in MB")
    row(count, f"{seconds:.1f}", f"{peak:.0f}", f"{size / 2**20:.2f}")
