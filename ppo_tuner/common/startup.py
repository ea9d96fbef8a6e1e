"""For our own short-lived processes. A library user's collector is left alone."""

import atexit
import gc


def defer_garbage_collection() -> None:
    """Imports leave little garbage, yet looking for it takes a fifth of a start and exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
