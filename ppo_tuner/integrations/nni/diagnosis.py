"""Finds out whether an experiment has failed or why it has ended. NNI says little of either."""

import math
import re
import shutil
import signal
from typing import Any

from ppo_tuner.common.text import killed_by, last_error, readable
from ppo_tuner.config.budget import TRIALS_SPENT, time_is_spent, time_spent
from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.manager import MANAGER_ERRORS, Manager

_LEAST_ROOM = 1 << 20  # bytes
_NO_ROOM = re.compile(r"ENOSPC|SQLITE_FULL|No space left on device|Disk quota exceeded")


def _cause(manager: Manager) -> str | None:
    """Names the first thing to go wrong. What follows fills the logs with lost connections."""
    tuner_log, errors = manager.log("dispatcher.log"), manager.log(MANAGER_ERRORS)
    nearest = next(path for path in (manager.folder, *manager.folder.parents) if path.exists())
    is_full = shutil.disk_usage(nearest).free < _LEAST_ROOM
    if is_full or any(map(_NO_ROOM.search, [*tuner_log, *errors])):
        return f"the disk that holds {manager.folder} is full. Make room."
    if (status := manager.exit_status()) and status < 0:
        return f"NNI's manager was {killed_by(signal.Signals(-status).name)}."
    if status is None and (name := manager.noted("tuner exited") or "").startswith("SIG"):
        return f"the tuner was {killed_by(name)}."
    lost = "websockets.", "ConnectionRefusedError", "NNIError", "Error: The tuner exited"
    for log in tuner_log, errors:
        if (line := last_error(log)) and not line.startswith(lost):
            return readable(line, 1000)
    return None


def failure(manager: Manager, fallback: str) -> InputError:
    if cause := manager.noted("cannot go on"):
        return InputError(readable(cause, 1000))
    return InputError(
        f"The experiment failed: {_cause(manager) or fallback}\n"
        f"Its logs are in {manager.folder / 'log'}."
    )


def check_health(manager: Manager, state: dict[str, Any]) -> None:
    """Raises InputError in the states in which NNI would stay RUNNING, perhaps for ever."""
    raised = "] ERROR (nni.runtime.msg_dispatcher_base/"
    if (
        state["status"] == "ERROR"
        or any(raised in line for line in manager.log("dispatcher.log"))
        or not manager.tuner_is_alive()
    ):
        raise failure(manager, " ".join(state["errors"]) or "the tuner has exited.")


def why_it_ended(manager: Manager, trials: int) -> str:
    """Says why a search has ended with that many trials. Call it before the manager is stopped."""
    if manager.was_stopped():
        return "It was stopped through NNI; `ppo-tuner resume` goes on."
    if trials >= (manager.config.max_trials or math.inf):
        return TRIALS_SPENT
    profile = manager.rest.get("experiment")
    duration = profile["params"].get("maxExperimentDuration")
    if time_is_spent(duration, profile["execDuration"]):
        return time_spent(duration)
    said = [line.partition("The search ends. ")[2] for line in manager.log("dispatcher.log")]
    if any(said):
        return max(said)
    if trials >= (profile["params"].get("maxTrialNumber") or math.inf):
        return "Its budget of trials was lowered through NNI."
    return "The tuner has no more configurations."
