"""A trial's link to NNI."""

import json
import os
import re
import time
import urllib.error
import urllib.request
from typing import Any, Protocol

from ppo_tuner.errors import InputError

_PATIENCE = 60  # seconds
# A proxy from the environment must not get calls to the manager on this machine.
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Client(Protocol):
    def parameters(self) -> Any: ...

    def report(self, metrics: dict[str, float], *, final: bool) -> None: ...


def call_manager(method: str, url: str, body: Any = None, timeout: float = _PATIENCE) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    with _OPENER.open(request, timeout=timeout) as response:
        return json.loads(response.read() or "null")


class _LocalClient:
    """Reads the parameters from this job's own record.

    `nni.get_next_parameter()` takes the head of one queue, so jobs that start together
    swap parameters, and the portal shows scores beside the wrong ones. Importing nni
    also takes over a second.
    """

    def __init__(self, manager: str, channel: str, job: str) -> None:
        self._record_url = f"{manager}/api/v1/nni/trial-jobs/{job}"
        self._channel, self._job = channel, job
        self._parameter_id: int | None = None
        self._reports = 0

    def parameters(self) -> Any:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            # The manager stores the record just after it starts the job.
            try:
                record = call_manager("GET", self._record_url) or {}
            except urllib.error.HTTPError:
                record = {}
            if record.get("hyperParameters"):
                sent = json.loads(record["hyperParameters"][0])
                self._parameter_id = sent["parameter_id"]
                return sent["parameters"]
            time.sleep(0.1)
        raise InputError(f"NNI has no parameters at {self._record_url}. See its nnimanager.log.")

    def report(self, metrics: dict[str, float], *, final: bool) -> None:
        metric = {
            "parameter_id": self._parameter_id,
            "trial_job_id": self._job,
            "type": "FINAL" if final else "PERIODICAL",
            "sequence": 0 if final else self._reports,
            "value": json.dumps(metrics),
        }
        call_manager("PUT", self._channel, {"type": "metric", "metric": json.dumps(metric)})
        self._reports += 1


class _StockClient:
    """For other training services, whose workers cannot read the manager's records."""

    def __init__(self) -> None:
        import nni

        self._nni = nni

    def parameters(self) -> Any:
        return self._nni.get_next_parameter()

    def report(self, metrics: dict[str, float], *, final: bool) -> None:
        (self._nni.report_final_result if final else self._nni.report_intermediate_result)(metrics)


class _ByHand:
    def parameters(self) -> Any:
        return {}

    def report(self, metrics: dict[str, float], *, final: bool) -> None:
        print(json.dumps({"final": final, **metrics}), flush=True)


def connect() -> Client:
    platform, channel = os.environ.get("NNI_PLATFORM"), os.environ.get("NNI_TRIAL_COMMAND_CHANNEL")
    if platform is None and channel is None:
        return _ByHand()
    parts = re.fullmatch(r"(http://.+)/env/[^/]+/([^/]+)", channel or "")
    if platform == "local" and parts:
        return _LocalClient(parts[1], parts[0], parts[2])
    return _StockClient()
