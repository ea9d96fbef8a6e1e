"""Calls to NNI's manager, with the standard library alone: importing nni takes seconds."""

import http.client
import json
import urllib.request
from typing import Any

ENDED = ("SUCCEEDED", "FAILED", "USER_CANCELED", "SYS_CANCELED", "EARLY_STOPPED")
PATIENCE = 60  # seconds
# The type of a report by which a trial says that it uses its seed. The manager passes this type on
# to the tuner, and neither stores nor shows it.
USES_SEED = "REQUEST_PARAMETER"
# A proxy from the environment must not get calls to the manager.
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(method: str, url: str, body: Any = None, timeout: float = PATIENCE) -> Any:
    """Sends JSON, and returns the JSON that comes back. Any failure raises OSError."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    try:
        with _OPENER.open(request, timeout=timeout) as response:
            return json.loads(response.read() or "null")
    except (http.client.HTTPException, ValueError) as error:  # it is starting or stopping
        raise ConnectionError(f"the answer is no whole JSON: {error!r}") from None


def sent_to(job: dict[str, Any]) -> dict[str, Any]:
    """The `parameter_id` and `parameters` that a job was submitted with."""
    if not job.get("hyperParameters"):
        return {"parameter_id": -1, "parameters": None}
    return dict(json.loads(job["hyperParameters"][0]))


class Rest:
    """A client of one manager's REST interface."""

    def __init__(self, url: str) -> None:
        self.url = url

    @classmethod
    def beside(cls, channel: str, marker: str) -> "Rest":
        """The manager that serves a channel, whose own part of the address starts at `marker`."""
        return cls("http://" + channel.partition("://")[2].rpartition(marker)[0])

    def get(self, path: str) -> Any:
        return call("GET", f"{self.url}/api/v1/nni/{path}")

    def config(self) -> dict[str, Any]:
        return dict(self.get("experiment")["params"])

    def set_budget(self, trials: int) -> None:
        self._update("MAX_TRIAL_NUM", maxTrialNumber=trials)

    def set_duration(self, duration: str | int) -> None:
        self._update("MAX_EXEC_DURATION", maxExperimentDuration=duration)

    def _update(self, kind: str, **change: Any) -> None:
        profile = self.get("experiment")
        profile["params"] |= change
        call("PUT", f"{self.url}/api/v1/nni/experiment?update_type={kind}", profile)

    def stop(self, timeout: float) -> None:
        call("DELETE", f"{self.url}/api/v1/nni/experiment", None, timeout)
