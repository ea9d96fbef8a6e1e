"""Finds and ends the processes that a worker has started, however far they have strayed."""

import contextlib
import os
import time
from collections import defaultdict

import psutil

_PATIENCE = 5  # seconds; a process that waits for a device may not die at once
_POLL_SECONDS = 0.01

Children = dict[int, list[psutil.Process]]  # by their parent's id


def list_children() -> Children:
    children = defaultdict(list)
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            children[process.ppid()].append(process)
    return children


class Offspring:
    """These are the descendants of one process, which outlive it as nobody's children.

    They are known by a variable that they inherit, in a session of their own too. One that is
    started with another environment is known if `watch` has seen it.
    """

    def __init__(self, pid: int, variable: str) -> None:
        self._variable, self._seen = variable, {psutil.Process(pid)}

    def watch(self, children: Children | None = None) -> None:
        """Notes those that live now. Several watchers may share one `list_children`."""
        waiting, self._seen = list(filter(is_alive, self._seen)), set()
        children = children or (list_children() if waiting else {})
        while waiting:
            if (process := waiting.pop()) not in self._seen and is_alive(process):
                self._seen.add(process)
                waiting += children.get(process.pid, [])

    def kill(self) -> None:
        """Ends them, and the process itself unless it is the caller."""
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:  # again and again, as one may have been starting another
            self._seen.update(filter(self._is_marked, psutil.process_iter()))
            self.watch()
            if not (living := [each for each in self._seen if each.pid != os.getpid()]):
                return
            for process in living:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            time.sleep(_POLL_SECONDS)

    def _is_marked(self, process: psutil.Process) -> bool:
        try:
            return self._variable in process.environ()
        except psutil.Error:
            return False


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
