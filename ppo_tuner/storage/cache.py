"""Arrays that are slow to make and that many trials need. Deleting them loses only time."""

import hashlib
import logging
import os
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs
import safetensors
import safetensors.numpy

from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically

_log = logging.getLogger(__name__)

_VERSION = 4  # raise it when the same key should give other arrays
_CHECKSUM = "checksum"  # the name of one more array in each file

Arrays = dict[str, np.ndarray]


def _checksum(arrays: Arrays) -> np.ndarray:
    crc = 0
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(repr((name, array.dtype.str, array.shape)).encode(), crc)
        crc = zlib.crc32(np.ascontiguousarray(array).data, crc)
    return np.array([crc], np.uint32)


def _load(file: Path) -> Arrays | None:
    """Return None if the file is missing or damaged. safetensors checks only its header."""
    try:
        arrays = safetensors.numpy.load_file(file)
    except (OSError, safetensors.SafetensorError):
        return None
    stored = arrays.pop(_CHECKSUM, np.empty(0))
    return arrays if np.array_equal(stored, _checksum(arrays)) else None


def cached(kind: str, key: object, make: Callable[[], Arrays]) -> Arrays:
    """`repr(key)` must hold everything that the arrays depend on."""
    folder = Path(os.environ.get("PPO_TUNER_CACHE") or platformdirs.user_cache_dir("ppo-tuner"))
    digest = hashlib.sha256(repr((_VERSION, key)).encode()).hexdigest()[:24]
    file = folder / f"{kind}-{digest}.safetensors"
    if (arrays := _load(file)) is not None:
        return arrays
    arrays = make()
    try:
        write_atomically(file, safetensors.numpy.save(arrays | {_CHECKSUM: _checksum(arrays)}))
    except InputError as error:
        _log.warning("Nothing was cached. %s PPO_TUNER_CACHE sets the folder.", error)
    return arrays
