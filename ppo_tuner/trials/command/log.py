"""Keeps a script's output on disk, but for the middle of a long one."""

import os
from typing import BinaryIO

_KEPT = 2 << 20  # bytes, at least, of the start and of the end
_SHORT = 64 << 10  # bytes of each that stay in memory, for messages
_GAP = b"\n[... output was left out here ...]\n"


class Log:
    """A log writes to a file that never grows much beyond three times `_KEPT`."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._start, self._end = file, b"", bytearray()

    def write(self, chunk: bytes) -> None:
        self._start += chunk[: _SHORT - len(self._start)]
        self._end += chunk
        if len(self._end) > 2 * _KEPT:
            del self._end[:-_KEPT]
        self._file.write(chunk)
        self._file.flush()
        # A terminal or a pipe has no size.
        if os.fstat(self._file.fileno()).st_size > 3 * _KEPT:
            self._file.seek(_KEPT)
            self._file.truncate()
            self._file.write(_GAP + self._end[-_KEPT:])
            self._file.flush()

    @property
    def start(self) -> bytes:
        return self._start

    @property
    def end(self) -> bytes:
        return bytes(self._end[-_SHORT:])
