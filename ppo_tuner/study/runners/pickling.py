"""Sends an objective to another process, and its exception back."""

from collections.abc import Sequence
from typing import Any

import cloudpickle

from ppo_tuner.common.text import readable
from ppo_tuner.errors import InputError
from ppo_tuner.study.outcome import Outcome


def pickled_objective(objective: object, options: Sequence[Any], beside: object) -> bytes:
    """It goes by value if it comes from a script or a notebook, and so do such `options`."""
    try:
        return bytes(cloudpickle.dumps((objective, beside)))
    except Exception as error:  # an object's own __reduce__ may raise anything
        what = "The objective, or an option," if options else "The objective"
        raise InputError(
            f"{what} cannot be sent to worker processes: {readable(str(error))}. Make what "
            "it uses, such as a connection, inside it, or give n_jobs=1."
        ) from error


def with_pickled_error(outcome: Outcome) -> Outcome:
    try:
        error = None if outcome.error is None else bytes(cloudpickle.dumps(outcome.error))
    except Exception:  # as above
        error = None
    return outcome._replace(error=error)
