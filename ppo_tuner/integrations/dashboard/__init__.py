"""Shows a search in optuna-dashboard."""

from importlib.util import find_spec

from ppo_tuner.errors import InputError

if find_spec("optuna_dashboard") is None:
    raise InputError("The dashboard needs optuna-dashboard: pip install 'ppo-tuner[dashboard]'")
