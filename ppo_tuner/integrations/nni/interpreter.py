"""Whether trials get a Python that can run them. NNI takes the first one on PATH."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from ppo_tuner.errors import InputError

_ADVICE = (
    "NNI runs trials with the first python on PATH. Activate the environment of "
    f"{sys.executable} before nnictl, or use `ppo-tuner run`, or give the trialCommand a full path."
)
_PROBE = "import importlib.util as u; exit(not all(map(u.find_spec, ['ppo_tuner', 'numba'])))"


def check_command(service: Any, path: str | None = None) -> None:
    """Refuse a command that starts with a Python that is absent, or cannot run our trial.

    `service` is NNI's training service, as JSON. `path` is the trials' PATH, if not ours.
    """
    if not isinstance(service, Mapping) or service.get("platform") != "local":
        return
    command, folder = service["trialCommand"].strip(), service["trialCodeDirectory"]
    if not (start := re.match(r"([\w./-]*/)?python[\d.]*(?=\s)", command)):
        return
    python = shutil.which(os.path.join(folder, start[0]) if start[1] else start[0], path=path)
    if python is None:
        raise InputError(f"The trialCommand starts with {start[0]}, which is not found. {_ADVICE}")
    ours = os.path.dirname(python) == os.path.dirname(sys.executable)
    if "-m ppo_tuner." in command and not ours:
        probe = subprocess.run([python, "-c", _PROBE], cwd=folder, capture_output=True)
        if probe.returncode:
            raise InputError(f"Trials would run under {python}, which lacks ppo-tuner. {_ADVICE}")


def check_errors(errors: str) -> None:
    """Refuse to go on if a trial's standard error shows the wrong Python."""
    signs = r"No module named '(nni|ppo_tuner)'|python[\d.]*: command not found"
    if found := re.search(signs, errors):
        raise InputError(f"Trials fail with {found[0]!r}. {_ADVICE}")
