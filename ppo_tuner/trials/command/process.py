"""A script's process: it is heard as it prints, and takes its children with it when it ends."""

import contextlib
import errno
import fcntl
import os
import secrets
import selectors
import signal
import struct
import subprocess
import termios
import time
import tty
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ppo_tuner.common.offspring import Offspring

STDOUT, STDERR = 0, 1
_ROWS, _COLUMNS = 50, 400  # a progress bar is cut to fit its terminal
_CHUNK = 1 << 16
_LAST_WORDS = 1.0  # seconds for which its output is read after its end, if a stray keeps writing


class Process:
    """Its standard output is a terminal, as programs buffer what they write to a pipe."""

    def __init__(self, words: Sequence[str], folder: Path, variables: Mapping[str, str]) -> None:
        """Raises OSError or ValueError if it cannot start."""
        mark = f"PPO_TUNER_SCRIPT_{secrets.token_hex(8).upper()}"
        # With a dumb terminal, it draws no table again and again.
        plain = {"PYTHONUNBUFFERED": "1", "TERM": "dumb", "COLUMNS": str(_COLUMNS), mark: "1"}
        (out, far_out), (errors, far_errors) = os.openpty(), os.pipe()
        self._streams = selectors.DefaultSelector()
        self._streams.register(out, selectors.EVENT_READ, STDOUT)
        self._streams.register(errors, selectors.EVENT_READ, STDERR)
        try:
            tty.setraw(far_out)
            fcntl.ioctl(far_out, termios.TIOCSWINSZ, struct.pack("4H", _ROWS, _COLUMNS, 0, 0))
            self._child = subprocess.Popen(
                words,
                cwd=folder,
                env={**os.environ, **variables, **plain},
                stdin=subprocess.DEVNULL,
                stdout=far_out,
                stderr=far_errors,
                start_new_session=True,
            )
        except (OSError, ValueError):
            self._close()
            raise
        finally:
            os.close(far_out)
            os.close(far_errors)
        self._offspring = Offspring(self._child.pid, mark)

    @property
    def status(self) -> int | None:
        return self._child.poll()

    def read(self, seconds: float) -> list[tuple[int, bytes]]:
        """What it prints within so long, by stream. It returns as soon as there is any."""
        if not self._streams.get_map():
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(seconds)
            return []
        chunks = []
        for key, _ in self._streams.select(seconds):
            try:
                chunk = os.read(key.fd, _CHUNK)
            except OSError as error:
                if error.errno != errno.EIO:  # which is how a terminal ends
                    raise
                chunk = b""
            if chunk:
                chunks.append((key.data, chunk))
            else:
                self._streams.unregister(key.fd)
                os.close(key.fd)
        return sorted(chunks)

    def rest(self, grace: float) -> Iterator[tuple[int, bytes]]:
        """Asks what still runs to end within so many seconds, and yields its last output."""
        if self.status is None:
            self._offspring.watch()
        self._signal(signal.SIGTERM)
        deadline = time.monotonic() + grace
        # A shell around it ends at once, while its child still holds the streams.
        while (self.status is None or self._streams.get_map()) and time.monotonic() < deadline:
            yield from self.read(0.05)
        deadline = time.monotonic() + _LAST_WORDS
        while self._streams.get_map() and time.monotonic() < deadline:
            yield from self.read(0.05)

    def kill(self) -> None:
        """Ends it, with all that it has started."""
        self._offspring.kill()
        self._signal(signal.SIGKILL)
        self._child.wait()
        self._close()

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # none of its group is left
            os.killpg(self._child.pid, number)

    def _close(self) -> None:
        for key in self._streams.get_map().values():
            os.close(key.fd)
        self._streams.close()
