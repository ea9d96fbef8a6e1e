"""The calls of `ppo_tuner.client`, under NNI or by hand.

They read the job's own record. Where preload.js is not loaded, NNI hands out parameters from one
queue, so that jobs which start together swap them.
"""

import functools
import itertools
import json
import os
import time
import urllib.error
import zlib
from pathlib import Path
from typing import Any

from ppo_tuner.common.json_lines import plain
from ppo_tuner.common.seeds import SEEDS
from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.floats import space_as_written, with_floats
from ppo_tuner.integrations.nni.rest import PATIENCE, USES_SEED, Rest, call, sent_to

_intermediates = itertools.count()


def get_next_parameter() -> Any:
    if _by_hand():
        return {}
    if (manager := _manager()) is None:
        return _stock().get_next_parameter()
    return with_floats(_record()["parameters"], space_as_written(manager.config()))


def peek_at_seed() -> int:
    """The trial's seed, without telling the tuner that it is used."""
    if _by_hand():
        return 0
    record = _record() if _manager() else {}
    if (seed := record.get("seed")) is None:  # another tuner has proposed it, or a user
        job = f"{os.getenv('NNI_EXP_ID')}/{os.getenv('NNI_TRIAL_JOB_ID')}"
        return zlib.crc32(job.encode()) % SEEDS
    return int(seed)


@functools.cache
def get_seed() -> int:
    if not _by_hand() and _manager() and _record().get("uses_seed") is False:
        _send(None, USES_SEED, 0)
    return peek_at_seed()


def get_source() -> str | None:
    return _record().get("source") if not _by_hand() and _manager() else None


def report_intermediate_result(metric: Any) -> None:
    _report(metric, "PERIODICAL", next(_intermediates))


def report_final_result(metric: Any) -> None:
    _report(metric, "FINAL", 0)


def _by_hand() -> bool:
    return not {"NNI_PLATFORM", "NNI_TRIAL_COMMAND_CHANNEL"} & os.environ.keys()


def _stock() -> Any:
    """NNI's own client, for the training services that give a trial no way to its record."""
    import nni

    return nni


@functools.cache
def _manager() -> Rest | None:
    platform, channel = os.getenv("NNI_PLATFORM"), os.getenv("NNI_TRIAL_COMMAND_CHANNEL", "")
    if not channel.startswith("http://"):
        return None
    if platform == "local":
        return Rest.beside(channel, "/env/")
    # On a worker the channel leads to a relay, whose settings name the manager.
    worker = Path(os.environ["NNI_OUTPUT_DIR"]).parent.parent
    if settings := list(worker.glob("trial_keeper*/launcher_config.json")):
        latest = json.loads(max(settings, key=os.path.getmtime).read_bytes())
        return Rest.beside(latest["managerCommandChannel"], "/platform/")
    return None


@functools.cache
def _record() -> dict[str, Any]:
    manager, job = _manager(), os.environ["NNI_TRIAL_JOB_ID"]
    assert manager is not None
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            record = manager.get(f"trial-jobs/{job}") or {}
        except urllib.error.HTTPError:  # the manager stores it just after it starts the job
            record = {}
        if record.get("hyperParameters"):
            return sent_to(record)
        time.sleep(0.1)
    raise InputError(f"NNI at {manager.url} has no parameters for {job}. See its nnimanager.log.")


def _result_is_stored() -> bool:
    """NNI answers before it stores a report, and drops one from a job that it has just resumed."""
    manager, job = _manager(), os.environ["NNI_TRIAL_JOB_ID"]
    assert manager is not None
    for pause in 0.02, 0.1, 0.5, 2:
        time.sleep(pause)
        if manager.get(f"metric-data/{job}?type=FINAL"):
            return True
    return False


def _send(metric: Any, kind: str, sequence: int) -> None:
    report = {
        "parameter_id": _record()["parameter_id"],
        "trial_job_id": os.environ["NNI_TRIAL_JOB_ID"],
        "type": kind,
        "sequence": sequence,
        "value": json.dumps(metric, default=plain),
    }
    message = {"type": "metric", "metric": json.dumps(report)}
    call("PUT", os.environ["NNI_TRIAL_COMMAND_CHANNEL"], message)


def _report(metric: Any, kind: str, sequence: int) -> None:
    if _by_hand():
        named = metric if isinstance(metric, dict) else {"default": metric}
        print(json.dumps({"final": kind == "FINAL", **named}, default=plain), flush=True)
    elif _manager():
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            _send(metric, kind, sequence)
            if kind != "FINAL" or _result_is_stored():
                return
        raise InputError(f"NNI did not store the result {metric!r}. See its nnimanager.log.")
    elif kind == "FINAL":
        _stock().report_final_result(metric)
    else:
        _stock().report_intermediate_result(metric)
