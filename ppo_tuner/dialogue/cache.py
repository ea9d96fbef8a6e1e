"""Arrays that are slow to make and that many trials need. Deleting them loses only time."""

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs
import safetensors
import safetensors.numpy

from ppo_tuner.errors import InputError
from ppo_tuner.files import write_atomically

_log = logging.getLogger(__name__)

_VERSION = 2  # raise it when the same key should give other arrays

Arrays = dict[str, np.ndarray]


def cached(kind: str, key: object, make: Callable[[], Arrays]) -> Arrays:
    """`repr(key)` must hold everything that the arrays depend on."""
    folder = Path(os.environ.get("PPO_TUNER_CACHE") or platformdirs.user_cache_dir("ppo-tuner"))
    digest = hashlib.sha256(repr((_VERSION, key)).encode()).hexdigest()[:24]
    file = folder / f"{kind}-{digest}.safetensors"
    try:
        return safetensors.numpy.load_file(file)
    except (OSError, safetensors.SafetensorError):
        arrays = make()
    try:
        write_atomically(file, safetensors.numpy.save(arrays))
    except InputError as error:
        _log.warning("Nothing was cached. %s PPO_TUNER_CACHE sets the folder.", error)
    return arrays
