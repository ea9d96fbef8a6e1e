"""The variables that an experiment's processes inherit, by which they are found and ended."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from ppo_tuner.errors import InputError

_EXPERIMENT, _OWNER = "PPO_TUNER_EXPERIMENT", "PPO_TUNER_OWNER"


def marks(experiment: Path) -> dict[str, str]:
    """The variables for the processes that this one starts for the experiment in that folder."""
    return {_EXPERIMENT: str(experiment), _OWNER: str(os.getpid())}


def ours_first() -> str:
    """PATH, with this environment before all others."""
    return os.pathsep.join(filter(None, [os.path.dirname(sys.executable), os.getenv("PATH")]))


def _marked(chosen: Callable[[Path], bool]) -> Iterator[tuple[psutil.Process, str | None]]:
    """Each process of a chosen experiment, with the id of the command that started it."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            variables = process.environ()
            is_other = process.pid != os.getpid() and _EXPERIMENT in variables
            if is_other and chosen(Path(variables[_EXPERIMENT])):
                yield process, variables.get(_OWNER)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=1)


def kill_processes(experiment: Path) -> None:
    """Ends all that this process has started for an experiment."""
    # Twice, as the manager may have been starting a trial.
    for _ in range(2):
        _kill([each for each, owner in _marked(experiment.__eq__) if owner == str(os.getpid())])


def end_orphans(chosen: Callable[[Path], bool]) -> None:
    """Ends what has outlived a killed command in the chosen experiments. Raises InputError,
    and ends nothing, if the command still runs."""
    found = list(_marked(chosen))
    for process, owner in found:
        with contextlib.suppress(psutil.Error):
            if owner == str(process.ppid()):
                raise InputError(
                    f"A search that began in this folder still runs, as process {owner}. "
                    "Stop it, or use another folder."
                )
    _kill([process for process, _ in found])
    _kill([process for process, _ in _marked(chosen)])
