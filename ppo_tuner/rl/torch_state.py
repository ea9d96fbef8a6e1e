"""Shields our networks from how the calling program has set up torch and NumPy."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


@contextmanager
def default_modes(*, grad: bool = True) -> Iterator[None]:
    """Resets only the modes that belong to the calling thread, and then puts them back.

    The code within runs on the CPU, outside autocast and inference mode, and with NumPy's own
    handling of errors. Only what differs is changed, so the usual call is cheap.
    """
    with ExitStack() as stack:
        stack.enter_context(np.errstate(all="warn", under="ignore"))
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.set_grad_enabled(grad))
        if not torch.empty(0).is_cpu:
            stack.enter_context(torch.device("cpu"))
        if torch.is_autocast_enabled("cpu"):
            stack.enter_context(torch.autocast("cpu", enabled=False))
        yield


@contextmanager
def default_state(*, grad: bool = True) -> Iterator[None]:
    """As `default_modes`, and in float32 without anomaly detection, which all threads share."""
    with default_modes(grad=grad), ExitStack() as stack:
        if (dtype := torch.get_default_dtype()) != torch.float32:
            stack.callback(torch.set_default_dtype, dtype)
            torch.set_default_dtype(torch.float32)
        if torch.is_anomaly_enabled():
            stack.enter_context(torch.autograd.set_detect_anomaly(False))
        yield
