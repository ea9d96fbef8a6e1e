"""The tables from which mishearing draws its errors.

`measured_errors.json` is written by `benchmarks/dialogue/count_errors.py`.
"""

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.turn import USER_FLAGS

MEASURED_FILE = Path(__file__).with_name("measured_errors.json")

KINDS = (*USER_FLAGS, "inform", "request")  # of a user's act
INFORM, REQUEST = len(USER_FLAGS), len(USER_FLAGS) + 1
# A misheard act is taken for one of another kind, or meets one of three other fates.
FATES = (*KINDS, "dropped", "wrong_value", "wrong_slot")
DROPPED, WRONG_VALUE, WRONG_SLOT = range(len(KINDS), len(FATES))
LEVELS = np.linspace(0, 1, 101)  # at which a distribution of confidences is given


class ErrorTable(NamedTuple):
    """How a hearer errs, whatever its rate. Shares are cumulative, and end at 1."""

    fates: np.ndarray  # [kind, fate]: the shares among the misheard acts of that kind
    spurious_per_misheard: float  # acts that nobody said
    spurious_kinds: np.ndarray  # [kind]: the shares among those
    right: np.ndarray  # [kind, level]: quantiles of the confidence in an act that was heard right
    wrong: np.ndarray  # [level]: and in any other
    only_plain_yes: bool  # after a confirmation, no other turn is heard as a yes


def _cumulative(counts: Mapping[str, float], names: Sequence[str]) -> np.ndarray:
    totals = np.cumsum([counts.get(name, 0) for name in names], dtype=float)
    return np.asarray(totals / totals[-1])


def table_of(counted: Mapping[str, Any]) -> ErrorTable:
    """Under `fates` and `right`, the entry `other` serves each kind that has none of its own."""
    fates, right = (
        [counted[part].get(kind, counted[part]["other"]) for kind in KINDS]
        for part in ("fates", "right")
    )
    return ErrorTable(
        np.array([_cumulative(each, FATES) for each in fates]),
        float(counted["spurious_per_misheard"]),
        _cumulative(counted["spurious_kinds"] or {"inform": 1}, KINDS),
        np.array(right, float),
        np.array(counted["wrong"], float),
        counted["only_plain_yes"],
    )


_UNIFORM = {
    "fates": {
        "inform": {"dropped": 1, "wrong_value": 1},
        "affirm": {"dropped": 1, "negate": 1},
        "negate": {"dropped": 1, "affirm": 1},
        "affirm_intent": {"dropped": 1, "negate_intent": 1},
        "negate_intent": {"dropped": 1, "affirm_intent": 1},
        "other": {"dropped": 1},
    },
    "spurious_per_misheard": 0,
    "spurious_kinds": {},
    "right": {"other": LEVELS**0.25},  # Beta(4, 1)
    "wrong": 0.5 + np.sin(np.arcsin(2 * LEVELS - 1) / 3),  # Beta(2, 2)
    "only_plain_yes": False,
}


@functools.cache
def error_table(mishearing: Mishearing) -> ErrorTable:
    if mishearing is Mishearing.UNIFORM:
        return table_of(_UNIFORM)
    return table_of(json.loads(MEASURED_FILE.read_text(encoding="utf-8")))
