"""Gives trials a Python that can run them. NNI takes the first one on PATH."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from ppo_tuner.common.processes import ours_first
from ppo_tuner.errors import InputError
from ppo_tuner.study.outcome import HOPELESS

_ADVICE = (
    "NNI runs trials with the first python on PATH. Give the trialCommand the full path of one "
    f"that has what the trial needs, such as {sys.executable}."
)
# A results folder has a folder named nni, which has no origin.
_PROBE = (
    "import importlib.util as u, sys; "
    "exit(not all(getattr(u.find_spec(n), 'origin', None) for n in sys.argv[1:]))"
)


def _is_ours(python: str) -> bool:
    return os.path.dirname(python) == os.path.dirname(sys.executable)


def _has(python: str, modules: list[str], folder: str) -> bool:
    probe = [python, "-c", _PROBE, *modules]
    return _is_ours(python) or not subprocess.run(probe, cwd=folder, capture_output=True).returncode


def _is_local(service: Any) -> bool:
    return isinstance(service, Mapping) and service.get("platform") == "local"


def path_for_trials(service: Any) -> str:
    """PATH as it is if its Python can report to NNI, since its user may have chosen that one."""
    python = shutil.which("python") or shutil.which("python3")
    if python and _is_local(service):
        command, folder = service["trialCommand"], service["trialCodeDirectory"]
        needs = [["ppo_tuner", "numba"]]
        if "-m ppo_tuner." not in command:
            needs.append(["nni"])
        if any(_has(python, modules, folder) for modules in needs):
            return os.environ["PATH"]
    return ours_first()


def check_command(service: Any, path: str | None = None) -> None:
    """Refuse a command that starts with a Python that is absent, or cannot run our trial.

    `service` is NNI's training service, as JSON. `path` is the trials' PATH, if not ours.
    """
    if not _is_local(service):
        return
    command, folder = service["trialCommand"].strip(), service["trialCodeDirectory"]
    if not (start := re.match(r"([\w./-]*/)?python[\d.]*(?=\s)", command)):
        return
    python = shutil.which(os.path.join(folder, start[0]) if start[1] else start[0], path=path)
    if python is None:
        raise InputError(f"The trialCommand starts with {start[0]}, which is not found. {_ADVICE}")
    if "-m ppo_tuner." in command and not _has(python, ["ppo_tuner", "numba"], folder):
        raise InputError(f"Trials would run under {python}, which lacks ppo-tuner. {_ADVICE}")


def check_errors(errors: str) -> None:
    """Refuse to go on if a trial's standard error shows the wrong Python, or a hopeless script."""
    if HOPELESS in errors:
        raise InputError(f"The search stops, as {errors[errors.rindex(HOPELESS) :].strip()}")
    signs = r"No module named '(nni|ppo_tuner)'|python[\d.]*: command not found"
    if found := re.search(signs, errors):
        raise InputError(f"Trials fail with {found[0]!r}. {_ADVICE}")
