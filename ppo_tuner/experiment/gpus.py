"""Shares out this machine's GPUs among the local engine's workers."""

import os
import shutil
import subprocess

from ppo_tuner.config.local import LocalConfig
from ppo_tuner.errors import InputError

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def _present() -> list[str]:
    """Those that this process has been given, or else all of the machine's."""
    if _VISIBLE in os.environ:
        named = (each.strip() for each in os.environ[_VISIBLE].split(","))
        return [each for each in named if each not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True).stdout.split()
    return [each for each in listed if each.isdecimal()]


def gpus_by_slot(config: LocalConfig) -> list[str]:
    """The value of CUDA_VISIBLE_DEVICES for each trial that may run at once; none for no limit."""
    if config.gpus is None:
        return []
    if not config.gpus:
        return [""] * config.concurrency
    pool = _present()
    if config.gpu_indices is not None:
        pool = [each for each in map(str, config.gpu_indices) if each in pool]
    if len(pool) < config.gpus:
        among = "" if config.gpu_indices is None else " among gpuIndices"
        raise InputError(
            f"A trial needs {config.gpus} GPU{'s' if config.gpus > 1 else ''}, by trialGpuNumber "
            f"or --gpus, but there are {len(pool)}{among}. They are those in {_VISIBLE}, if it is "
            "set, or else those that nvidia-smi lists."
        )
    starts = range(0, len(pool) - config.gpus + 1, config.gpus)
    return [",".join(pool[start : start + config.gpus]) for start in starts] * config.trials_per_gpu
