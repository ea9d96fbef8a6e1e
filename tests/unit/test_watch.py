"""Following an experiment, in states that the real NNI reaches only by chance."""

import json
from types import SimpleNamespace

import pytest

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.watch import watch

LOST = "[2026-01-01 12:00:00] ERROR (RemoteV3.remote) Failed to recover worker a: ECONNREFUSED"


def stuck_manager(lost):
    """It is trying to place a trial, so it never marks the one on a lost worker as ended."""
    sent = json.dumps({"parameter_id": 0, "parameters": {}})
    jobs = [{"trialJobId": "a", "status": "RUNNING", "hyperParameters": [sent]}]
    states, status = iter(["RUNNING", "STOPPED"]), [None]

    def get(path):
        if path == "trial-jobs":
            return jobs
        status[0] = next(states)
        return {"status": status[0]}

    return SimpleNamespace(
        config=SimpleNamespace(local=False, service={"machineList": [{}, {}]}),
        rest=SimpleNamespace(get=get),
        log=lambda name: [LOST] * lost if name == "nnimanager.log" else [],
        tuner_is_alive=lambda: True,
        noted=lambda event: None,
        was_stopped=lambda: status[0] == "STOPPED",
    )


def test_losing_every_worker_is_noticed_while_a_trial_seems_to_run():
    assert list(watch(stuck_manager(lost=1), print)) == []
    with pytest.raises(InputError, match="Every worker is lost"):
        list(watch(stuck_manager(lost=2), print))
