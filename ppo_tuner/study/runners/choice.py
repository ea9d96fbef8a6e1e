"""Chooses the runner for a call of `optimize` or `finals`."""

import os
from concurrent.futures import Executor
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.space.objects import objects_in
from ppo_tuner.study.outcome import Objective
from ppo_tuner.study.runners.base import InProcess, Runner
from ppo_tuner.study.settings import RunSettings


def runner_for(
    objective: Objective, run: RunSettings, executor: Executor | None, space: Any
) -> Runner:
    """The others are imported only when they are needed."""
    if not callable(objective):
        raise InputError(f"The objective is {objective!r}. Give a function that takes a trial.")
    if executor is None and run.n_jobs == 1 and run.trial_timeout is None:
        return InProcess(objective)
    options = list(objects_in(space))
    if executor is None:  # only a process of its own can be stopped wherever it is stuck
        from ppo_tuner.study.runners.workers import Workers

        return Workers(objective, run.n_jobs, options=options, seconds=run.trial_timeout)
    if not isinstance(executor, Executor):
        raise InputError(
            f"The executor is {executor!r}. Give a concurrent.futures.Executor. "
            "A Dask client has one: client.get_executor()."
        )
    from ppo_tuner.study.runners.executor import OnExecutor

    slots = os.cpu_count() or 1 if run.n_jobs == -1 else run.n_jobs
    return OnExecutor(objective, slots, executor, options, run.trial_timeout)
