"""Shields our networks from how the calling program has set up torch and NumPy."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


@contextmanager
def default_state(*, grad: bool = True) -> Iterator[None]:
    """Compute as a fresh process would, then put the caller's settings back.

    That is in float32 on the CPU, outside autocast, inference mode and anomaly detection, and
    with NumPy's own handling of errors. Only what differs is changed, so the usual call is cheap.
    """
    with ExitStack() as stack:
        stack.enter_context(np.errstate(all="warn", under="ignore"))
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.set_grad_enabled(grad))
        usual = torch.empty(0)
        if not usual.is_cpu:
            stack.enter_context(torch.device("cpu"))
        if usual.dtype != torch.float32:
            stack.callback(torch.set_default_dtype, usual.dtype)
            torch.set_default_dtype(torch.float32)
        if torch.is_autocast_enabled("cpu"):
            stack.enter_context(torch.autocast("cpu", enabled=False))
        if torch.is_anomaly_enabled():
            stack.enter_context(torch.autograd.set_detect_anomaly(False))
        yield
