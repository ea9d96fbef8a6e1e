"""A trial's link to its search, in place of NNI's three functions of the same names, and its seed.

They work under every engine. They do not import nni, which takes seconds, and send a final result
until it is stored.
"""

import importlib
import os
from typing import Any

from ppo_tuner.common import trial_link

__all__ = ["get_next_parameter", "get_seed", "report_final_result", "report_intermediate_result"]


def _link() -> Any:
    if trial_link.VARIABLE in os.environ:
        return trial_link
    return importlib.import_module("ppo_tuner.integrations.nni.client")


def get_next_parameter() -> Any:
    """Returns this trial's parameters, or an empty dictionary when it is run by hand."""
    return _link().get_next_parameter()


def get_seed() -> int:
    """Returns this trial's own seed, a whole number below 2**31. Run by hand, it is 0."""
    return int(_link().get_seed())


def get_source() -> Any:
    """What has chosen this trial's configuration, if our tuner has."""
    return _link().get_source()


def report_intermediate_result(metric: Any) -> None:
    """Sends a number, or a dictionary with one under "default". Run by hand, it is printed."""
    _link().report_intermediate_result(metric)


def report_final_result(metric: Any) -> None:
    """Sends a number, or a dictionary with one under "default". Run by hand, it is printed."""
    _link().report_final_result(metric)
