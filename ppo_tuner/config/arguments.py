"""Maps `PPOTuner`'s arguments, which have the names of NNI's own, onto our settings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ppo_tuner.common.settings import SettingError, Settings, flag
from ppo_tuner.common.text import did_you_mean
from ppo_tuner.errors import InputError
from ppo_tuner.search.settings import DirectSettings, PolicySettings
from ppo_tuner.space.parse import SpaceError
from ppo_tuner.study.objectives import MetricConstraints
from ppo_tuner.study.settings import StudySettings

_SETTINGS = {
    "optimize_mode": "direction",
    "trials_per_update": "trials_per_update",
    "epochs_per_update": "epochs",
    "minibatch_size": "minibatch_size",
    "ent_coef": "entropy_coef",
    "lr": "learning_rate",
    "vf_coef": "value_coef",
    "max_grad_norm": "max_grad_norm",
    "gamma": "gamma",
    "lam": "gae_lambda",
    "cliprange": "clip_range",
    "seed": "seed",
    "surrogate": "surrogate",
    "try_first": "try_first",
    "constraints": "constraints",
    "warm_start": "warm_start",
    "objectives": "objectives",
    "metric_constraints": "metric_constraints",
    "related": "related",
    "finalists": "finalists",
    "final_seeds": "final_seeds",
}
# For these, None stands for the default.
_OPTIONAL = (
    "optimize_mode",
    "trials_per_update",
    "epochs_per_update",
    "minibatch_size",
    "ent_coef",
    "lr",
)


class _StrategyChoice(Settings):
    surrogate: bool = flag(True)


class Arguments(NamedTuple):
    study: StudySettings
    policy: PolicySettings
    surrogate: bool


def read_arguments(given: Mapping[str, Any]) -> Arguments:
    """The settings for these arguments. Raises InputError with the cause and the fix."""
    for name in given:
        if name not in _SETTINGS:
            advice = did_you_mean(str(name), _SETTINGS) or f"Use {', '.join(_SETTINGS)}."
            raise InputError(f"PPOTuner has no argument {name!r}. {advice}")
    has_mode = given.get("optimize_mode") is not None
    if not (has_mode or given.get("objectives")):
        raise InputError("PPOTuner needs optimize_mode. Give 'maximize' or 'minimize'.")
    if has_mode and given.get("objectives"):
        raise InputError("Give PPOTuner optimize_mode or objectives, and not both.")
    values = {_SETTINGS[k]: v for k, v in given.items() if v is not None or k not in _OPTIONAL}
    if "entropy_coef" in values:
        values["adapt_entropy"] = False

    def share(kind: type[Settings]) -> dict[str, Any]:
        return {name: values[name] for name in kind.names() if name in values}

    try:
        surrogate = _StrategyChoice(**share(_StrategyChoice)).surrogate
        policy = PolicySettings if surrogate else DirectSettings
        study = StudySettings(**share(StudySettings))
        MetricConstraints(study.metric_constraints)
        return Arguments(study, policy(**share(policy)), surrogate)
    except SpaceError as error:
        raise InputError(str(error)) from None
    except SettingError as error:
        name = next(name for name, setting in _SETTINGS.items() if setting == error.name)
        raise InputError(f"PPOTuner's {name} is {error.value!r}. Give {error.expected}.") from None
