"""Keeps the policy apart from how the calling program uses torch."""

import contextlib
from collections.abc import Iterator

import torch

from ppo_tuner.rl.torch_state import default_state


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Computes in torch's default state, on one thread. More only slow matrices this small."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with default_state():
            yield
    finally:
        torch.set_num_threads(before)
