"""What the trainings and searches of earlier formats meant by a parameter that they left out."""

from typing import Any

from ppo_tuner.dialogue.model_file import Card

_AGENDA = {
    "learning_rate": 0.003,
    "batch_turns": 2048,
    "minibatch_size": 512,
    "gamma": 0.95,
    "entropy_coef": 0.01,
    "value_coef": 0.5,
    "saturation_coef": 0,
    "initial_act_prob": 0.06,
    "mishear_rate": 0,
    "mishearing": "uniform",
    "clean_bonus": 1,
    "progress_bonus": 0.5,
    "slip_cost": 0.2,
    "turn_cost": 0.05,
    "act_cost": 0.03,
    "turns": 400_000,
}
_REALISTIC = {
    "multiwoz": {
        "learning_rate": 0.012,
        "batch_turns": 4096,
        "minibatch_size": 1024,
        "gamma": 0.98,
        "value_coef": 0.04,
        "saturation_coef": 0.003,
        "mishear_rate": 0.15,
        "clean_bonus": 0,
        "progress_bonus": 0.1,
        "turn_cost": 0.015,
        "act_cost": 0.008,
        "turns": 1_000_000,
    },
    "sgd": {
        "gamma": 0.97,
        "entropy_coef": 0.003,
        "initial_act_prob": 0.2,
        "mishear_rate": 0.25,
        "clean_bonus": 3,
        "slip_cost": 0.3,
        "act_cost": 0.01,
        "turns": 1_000_000,
    },
}


def format_1_defaults(algorithm: str, simulator: str, realistic_share: float) -> dict[str, Any]:
    """Return the defaults, with the budget as `turns`, of those that have changed since."""
    defaults = _AGENDA | {"anchor_coef": 0.002 if algorithm == "offline" else 0}
    return defaults | _REALISTIC[simulator] if realistic_share else defaults


def record_plan(description: dict[str, Any], model: Card) -> dict[str, Any]:
    """The migration of a checkpoint from format 1, whose plan lay among the model's keys.

    Its command is taken to have left out whatever has the value that was then the default.
    """
    # The earliest files lack the digests, which are then not compared.
    keys = "algorithm", "budget", "start", "start_weights", "dialogues"
    plan = {"algorithm": "ppo", "start": None}
    plan |= {key: description[key] for key in keys if key in description}
    values = model.settings.to_parameters() | {"turns": plan["budget"]}
    share = model.settings.realistic_share
    defaults = format_1_defaults(str(plan["algorithm"]), model.origin.simulator, share)
    unset = [name for name, default in defaults.items() if values[name] == default]
    return description | {"plan": plan, "unset": [*unset, "realistic_share", "users"]}


def keep_mishearing(description: dict[str, Any]) -> dict[str, Any]:
    """The migration of a checkpoint from format 2, whose command could name no `mishearing`."""
    return description | {"unset": [*description["unset"], "mishearing"]}
