"""Holds Ctrl-C back while a study changes, so that it never finds a change half made."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_is_held = False  # only the main thread sets it


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A Ctrl-C that comes within takes effect at the end of the outermost."""
    global _is_held
    is_outermost = threading.current_thread() is threading.main_thread() and not _is_held
    if not is_outermost or not callable(handler := signal.getsignal(signal.SIGINT)):
        yield
        return
    caught = []
    signal.signal(signal.SIGINT, lambda number, frame: caught.append(frame))
    _is_held = True
    try:
        yield
    finally:
        _is_held = False
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(signal.SIGINT, caught[0])
