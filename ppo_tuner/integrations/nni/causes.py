"""Says why a trial has no score, from what it reported, how it exited and its standard error."""

import contextlib
import json
import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ppo_tuner.common.text import killed_by, last_error, readable
from ppo_tuner.integrations.nni.payloads import is_opaque

_TAIL_BYTES = 16 << 20
_SHELL_SIGNAL = 128  # a shell adds this to the number of the signal that killed its command


def _last_lines(log: Path) -> list[str]:
    """The last lines of a log; none if it is absent."""
    try:
        with log.open("rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            return file.read().decode(errors="replace").rstrip().splitlines()
    except OSError:
        return []


def bad_report(reported: Any) -> str:
    """Why a final result is no score."""
    if is_opaque(reported):
        return "it reported an object that only its own code can read. Report float(...) of it"
    if not isinstance(reported, Mapping):
        return f"it reported {readable(repr(reported), 200)}, which is not a finite number"
    if "default" in reported:
        shown = readable(repr(reported["default"]), 200)
        return f'it reported {shown} as "default", which is not a finite number'
    keys = readable(", ".join(map(repr, reported)), 200) or "none"
    return f'it reported a dictionary without the key "default" for its score. Its keys: {keys}'


def _read_exit(folder: Path) -> dict[str, Any]:
    """What preload.js noted. It is empty for a worker's trial, and where it was not loaded."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / "exit.json").read_bytes()))
    return {}


def crash(status: str, folder: Path) -> str | None:
    """How a job with this status of NNI's has crashed. One that was stopped has not."""
    noted = _read_exit(folder)
    has_crashed = (status == "FAILED" or noted.get("signal")) and not noted.get("stopped")
    return no_report(status, folder) if has_crashed else None


def no_report(status: str, folder: Path) -> str:
    """Why a trial with this status of NNI's ended without a final result."""
    noted = _read_exit(folder)
    code, name = noted.get("code") or 0, noted.get("signal")
    if noted.get("stopped") or status in ("EARLY_STOPPED", "SYS_CANCELED"):
        return "it was stopped by maxTrialDuration or a user"
    if status == "SUCCEEDED":
        return "it ended without calling nni.report_final_result"
    if code - _SHELL_SIGNAL in list(signal.Signals):
        name = signal.Signals(code - _SHELL_SIGNAL).name
    if name:
        return f"it was {killed_by(name)}"
    if status != "FAILED":
        return "it was stopped, or killed by a signal"
    lines = _last_lines(folder / "trial.stderr")
    if lines:
        return readable(last_error(lines) or lines[-1])
    return (
        f"it exited with status {code} and no message" if code else "it crashed without a message"
    )
