"""The parameters of a dialogue training, in one group for each part. docs/ explains each one."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field, field_validator

from ppo_tuner.common.defaults import REALISTIC_MISHEAR_RATE
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.common.settings import Settings as Group
from ppo_tuner.common.settings import number, one_of, some_of, whole
from ppo_tuner.dialogue import own_code
from ppo_tuner.rl.blocks import ACTIVATIONS, BLOCKS
from ppo_tuner.rl.settings import TrialPPOSettings

FEATURE_GROUPS = ("user_acts", "system_acts", "belief", "database", "history")
SKIP_SOURCES = ("input", "stem")
NO_BLOCK = "none"


def _own_or_builtin(example: str) -> Any:
    expected = f"{own_code.BUILTIN}, or {example}, alone or as _name beside its arguments"
    return Field(own_code.BUILTIN, description=expected)


class NetworkSettings(Group):
    """The shape of a policy's network, and how it starts."""

    network: own_code.Named = _own_or_builtin("module:Class")
    hidden_size: int = whole(64, 1, 2048)
    activation: str = one_of("relu", *ACTIVATIONS)
    block_1: str = one_of("normed", *BLOCKS)
    block_2: str = one_of(NO_BLOCK, NO_BLOCK, *BLOCKS)
    skips: tuple[str, ...] = some_of(("input",), SKIP_SOURCES, fewest=0)
    features: tuple[str, ...] = some_of(FEATURE_GROUPS, FEATURE_GROUPS, fewest=1)
    initial_act_prob: float = number(0.06, 1e-4, 0.99)

    _names_code = field_validator("network")(own_code.checked)

    @property
    def own_network(self) -> str | None:
        """The name of the user's class; None for the built-in network."""
        return None if self.network == own_code.BUILTIN else own_code.name_of(self.network)

    def architecture(self) -> dict[str, Any]:
        """Return the parameters in which two networks must agree to exchange weights."""
        return self.model_dump(exclude={"initial_act_prob"})


class RewardSettings(Group):
    """The terms of the training reward, beside the 1 that is paid once for success."""

    reward: own_code.Named = _own_or_builtin("module:function")
    clean_bonus: float = number(0.25, 0, 100)
    progress_bonus: float = number(0.15, 0, 100)
    slip_cost: float = number(0.2, 0, 100)  # of each mistake
    turn_cost: float = number(0.055, 0, 100)
    act_cost: float = number(0.0001, 0, 100)

    _names_code = field_validator("reward")(own_code.checked)


class DialoguePPOSettings(TrialPPOSettings):
    """PPO's settings, with the defaults that suit dialogues."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "learning_rate": 0.012,
        "minibatch_size": 1024,
        "epochs": 2,
        "gamma": 0.99,
        "entropy_coef": 0.018,
        "gae_lambda": 0.6,
        "value_coef": 0.05,
    }
    limits: ClassVar[Mapping[str, tuple[float, float]]] = {
        **TrialPPOSettings.limits,
        "learning_rate": (1e-8, 1),
        "minibatch_size": (1, 131_072),
    }

    batch_turns: int = whole(4096, 16, 131_072)
    saturation_coef: float = number(0.001, 0, 10)  # at the start; it falls with the learning rate


class CloningSettings(Group):
    """How the system imitates the logs before PPO, and how closely it then keeps to its clone."""

    cloning_epochs: int = whole(0, 0, 1000)
    cloning_weight: float = number(3.0, 0.01, 100)
    anchor_coef: float = number(0.0, 0, 100)


class MadplSettings(Group):
    """The settings that only MADPL takes."""

    role_weight: float = number(1.0, 0, 100)
    target_decay: float = number(0.5, 0, 0.9999)
    user_cloning_weight: float = number(4.0, 0.01, 100)
    user_anchor_coef: float = number(0.1, 0, 100)


class OfflineSettings(Group):
    """The settings that only offline training takes."""

    ensemble_size: int = whole(5, 2, 32)
    disagreement_cost: float = number(0.02, 0, 100)


def _is_above_zero(value: Any) -> bool:
    """A number may come as text. What is no number is refused later, with its name."""
    try:
        return float(value) > 0
    except (TypeError, ValueError, OverflowError):
        return False


class Settings(Group):
    """All the settings of one training. It is made from flat parameters: `Settings(gamma=0.9)`."""

    ppo: DialoguePPOSettings = Field(default_factory=DialoguePPOSettings)
    cloning: CloningSettings = Field(default_factory=CloningSettings)
    mishear_rate: float = number(REALISTIC_MISHEAR_RATE, 0, 1)
    mishearing: str = one_of(Mishearing.MEASURED.value, *(each.value for each in Mishearing))
    realistic_share: float = number(0.8, 0, 1)
    rewards: RewardSettings = Field(default_factory=RewardSettings)
    policy: NetworkSettings = Field(default_factory=NetworkSettings)
    madpl: MadplSettings = Field(default_factory=MadplSettings)
    offline: OfflineSettings = Field(default_factory=OfflineSettings)

    def __init__(self, **given: Any) -> None:
        """A clone goes on with users like those of its logs, who mind no needless act.

        So the reward must. Keeping rare acts in play would undo a clone.
        """
        if _is_above_zero(given.get("cloning_epochs", 0)):
            given.setdefault("realistic_share", 0)
        if "realistic_share" in given and not _is_above_zero(given["realistic_share"]):
            given = {"turn_cost": 0.015, "act_cost": 0.008, "saturation_coef": 0} | given
        super().__init__(**given)

    @property
    def cloning_epochs(self) -> int:
        return self.cloning.cloning_epochs
