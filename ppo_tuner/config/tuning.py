"""The tuner's arguments at work: checked against a space, and turned into a strategy."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ppo_tuner.config.arguments import Arguments, read_arguments
from ppo_tuner.errors import InputError
from ppo_tuner.search.problem import Problem
from ppo_tuner.search.strategy import StrategyFactory
from ppo_tuner.search.surrogate_ppo import SurrogatePPO
from ppo_tuner.space.parse import SpaceError
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.related import read_related
from ppo_tuner.study.settings import SHIPPED
from ppo_tuner.study.warm_start.sources import read_source


def checked_arguments(given: Mapping[str, Any], space: Any, base: Path) -> dict[str, Any]:
    """Refuses what our tuner would refuse only once it has started.

    The tuner runs in another folder, so `warm_start` and `related` come back as full paths. They
    are looked for here, and then in `base`, the config's folder.
    """
    try:
        settings = read_arguments(given).study
        problem = Problem(space, settings.constraints)
        problem.first_points(settings.try_first, np.random.default_rng(0))
        Objectives(settings)
    except SpaceError as error:
        raise InputError(str(error)) from None
    in_full = dict(given)
    if settings.warm_start:
        in_full["warm_start"] = _found(given["warm_start"], base)
        read_source(Path(in_full["warm_start"]))
    if settings.related:
        names = (
            given["related"] if isinstance(given["related"], list | tuple) else [given["related"]]
        )
        in_full["related"] = [n if str(n).startswith(SHIPPED) else _found(n, base) for n in names]
        read_related(in_full["related"])
    return in_full


def _found(name: str, base: Path) -> str:
    source = Path(name).expanduser()
    return str((source if source.exists() else base / source).resolve())


def strategy_of(arguments: Arguments) -> StrategyFactory:
    if arguments.surrogate:
        return functools.partial(SurrogatePPO, settings=arguments.policy)
    # It needs torch at once. The other lets the first trials start while torch is not yet loaded.
    from ppo_tuner.search.direct_ppo import DirectPPO

    return functools.partial(DirectPPO, settings=arguments.policy)
