"""Sampling processes whose failure or death is an error in the parent, never a hang."""

import contextlib
import multiprocessing
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import torch

# A forked worker starts at once; a spawned one spends seconds on imports.
FORKS = sys.platform == "linux"
_PROCESSES: Any = multiprocessing.get_context("fork" if FORKS else "spawn")


class _Failure(NamedTuple):
    trace: str


class Workers:
    """Running processes. Each has a pipe, which unlike a queue reads as closed once it dies."""

    def __init__(self) -> None:
        self.processes: dict[Connection, Any] = {}

    def send(self, message: Any) -> None:
        for pipe in self.processes:
            with contextlib.suppress(OSError):  # `gather` reports a dead one
                pipe.send(message)

    def gather(self) -> list[Any]:
        """Wait for one message from each worker, and return them in their order."""
        messages: dict[Connection, Any] = {}
        while waiting := [pipe for pipe in self.processes if pipe not in messages]:
            wait(waiting, timeout=1)
            for pipe in waiting:
                if not self.processes[pipe].is_alive() or pipe.poll():
                    messages[pipe] = self._receive(pipe)
        return [messages[pipe] for pipe in self.processes]

    def _receive(self, pipe: Connection) -> Any:
        try:
            if not pipe.poll():  # the dead worker's own children hold it open
                raise EOFError
            message = pipe.recv()
        except (EOFError, OSError):
            self.processes[pipe].join(5)
            code = self.processes[pipe].exitcode
            raise RuntimeError(f"A sampling worker died with exit code {code}.") from None
        if isinstance(message, _Failure):
            number = list(self.processes).index(pipe)
            raise RuntimeError(f"Sampling worker {number} failed:\n{message.trace}")
        return message


def _run(work: Callable[..., None], pipe: Connection, parents: list[Connection], job: Any) -> None:
    for end in parents:
        end.close()  # or the parent's death would go unnoticed
    torch.set_num_threads(1)  # a forked process must not use its parent's thread pool
    try:
        work(pipe, *job)
    except KeyboardInterrupt:
        return  # the parent got it too
    except Exception:
        with contextlib.suppress(OSError):
            pipe.send(_Failure(traceback.format_exc()))


@contextlib.contextmanager
def started(work: Callable[..., None], jobs: Sequence[Sequence[Any]]) -> Iterator[Workers]:
    """Run `work(pipe, *job)` in one process a job. They are killed at the end."""
    workers = Workers()
    try:
        for job in jobs:
            ours, theirs = _PROCESSES.Pipe()
            arguments = work, theirs, [*workers.processes, ours], job
            process = _PROCESSES.Process(target=_run, args=arguments, daemon=True)
            process.start()
            workers.processes[ours] = process
            theirs.close()
        yield workers
    finally:
        for pipe, process in workers.processes.items():
            process.kill()
            process.join()
            pipe.close()
