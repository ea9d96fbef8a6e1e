"""Keeps the policy apart from how the calling program uses torch."""

import contextlib
from collections.abc import Iterator

from ppo_tuner.rl.torch_state import default_modes
from ppo_tuner.search.one_thread import one_thread


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Changes nothing that another thread can see, since a trial may be running in it.

    So the code within names the dtype of each float tensor, and the generator of each draw.
    """
    with one_thread(), default_modes():
        yield
