"""The tuner and the assessor that a config names: their classes, and what they aim at."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any

from ppo_tuner.config.names import CLASS_NAME, NAME, is_our_tuner
from ppo_tuner.config.presence import needs_nni
from ppo_tuner.errors import InputError
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import StudySettings

_NNIS_OWN = "nni.algorithms.hpo."


def registered_class(name: str) -> str:
    with needs_nni(f"The tuner or assessor {name}"):
        from nni.tools.package_utils import get_algo_meta

    entry = get_algo_meta(name)
    if entry is None or entry.class_name is None:
        is_ours = name.lower() == NAME.lower()
        advice = "Run `ppo-tuner register`" if is_ours else "See `nnictl algo list`"
        raise InputError(f"NNI knows no tuner or assessor named {name!r}. {advice}.")
    return str(entry.class_name)


def imported(class_name: str) -> Any:
    """Imports the class of a tuner or an assessor that NNI ships or has registered."""
    try:
        return pkgutil.resolve_name(":".join(class_name.rsplit(".", 1)))
    except Exception as error:  # NNI's own need packages that may be absent, or too new
        advice = "Install what it needs, or choose another."
        if class_name.startswith(f"{_NNIS_OWN}ppo_tuner"):
            advice = (
                f"That is NNI's own. For this one, write `className: {CLASS_NAME}` and "
                "`codeDirectory: .` in place of the name."
            )
        raise InputError(f"{class_name} cannot be imported: {error}. {advice}") from None


def _mode(algorithm: Mapping[str, Any]) -> Any:
    """An algorithm's `optimize_mode`, as given or by default; None if it has none."""
    if mode := (algorithm.get("classArgs") or {}).get("optimize_mode"):
        return mode
    name, class_name = algorithm.get("name"), str(algorithm.get("className"))
    # A user's class is not imported: a report must run no code that a stored config names.
    if is_our_tuner(name) or not (name or class_name.startswith(_NNIS_OWN)):
        return None
    signature = inspect.signature(imported(registered_class(name) if name else class_name))
    return getattr(signature.parameters.get("optimize_mode"), "default", None)


def objectives_of(config: Mapping[str, Any]) -> Objectives:
    """What a config, given as JSON, aims at.

    NNI's own tuners differ: TPE minimises unless told otherwise. Random search has no direction,
    and then the assessor's holds.
    """
    tuner, assessor = config.get("tuner") or config.get("advisor") or {}, config.get("assessor")
    maximize = str(_mode(tuner) or _mode(assessor or {})).lower() != "minimize"
    is_ours = is_our_tuner(tuner.get("className") or tuner.get("name"))
    arguments = tuner.get("classArgs") or {} if is_ours else {}
    aims: dict[str, Any] = {key: arguments.get(key) for key in ("objectives", "metric_constraints")}
    return Objectives(StudySettings(direction="maximize" if maximize else "minimize", **aims))
