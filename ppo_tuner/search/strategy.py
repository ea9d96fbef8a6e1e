from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Proposal(NamedTuple):
    point: np.ndarray
    source: str  # "user", "random", "policy", or "refined" from one of the policy's


@dataclass(eq=False)
class Trial:
    configuration: dict[str, Any]
    source: str  # a proposal's, or "imported", "customised" or "repeated"
    score: float | None = None  # higher is better; -inf is a failure; None is pending
    reported: bool = False  # a failure may be silent
    value: float | None = None  # as reported, if finite
    # Empty if the present space does not hold the configuration.
    point: np.ndarray = field(default_factory=lambda: np.empty(0))
