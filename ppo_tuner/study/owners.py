"""Names the process that runs a trial, so that a later one can tell whether it was killed."""

import socket
from typing import Any

import psutil

_CLOCK_SLACK = 2  # seconds by which two readings of a process's start may differ


def this_process() -> dict[str, Any]:
    process = psutil.Process()
    return {"host": socket.gethostname(), "pid": process.pid, "started": process.create_time()}


def is_gone(owner: dict[str, Any]) -> bool:
    """False for a process on another machine, of which nothing is known."""
    if owner["host"] != socket.gethostname():
        return False
    try:
        process = psutil.Process(owner["pid"])
        is_another = abs(process.create_time() - owner["started"]) > _CLOCK_SLACK
        return bool(is_another or process.status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return True
