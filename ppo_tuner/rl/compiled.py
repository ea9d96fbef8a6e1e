"""Compiles functions with numba, and does so again when their cache files are damaged."""

import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import IndexDataCacheFile

_Function = TypeVar("_Function", bound=Callable[..., Any])
_CHECKSUM_BYTES = 4
_Files: Any = IndexDataCacheFile  # it has no annotations


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES, "little")


class _CheckedFiles(_Files):
    """Machine code is stored with a checksum, since running it damaged would crash Python."""

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # unpickling damaged bytes raises all kinds
            return {}

    def _save_data(self, name: str, data: Any) -> None:
        content = self._dump(data)
        with self._open_for_write(self._data_path(name)) as file:
            file.write(content + _checksum(content))

    def _load_data(self, name: str) -> Any:
        stored = Path(self._data_path(name)).read_bytes()
        content, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
        return pickle.loads(content) if content and _checksum(content) == checksum else None


def rebuilt_if_damaged(function: _Function) -> _Function:
    """Decorate a result of `numba.njit(cache=True)`. numba has no public hook for this."""
    cast(Any, function)._cache._cache_file.__class__ = _CheckedFiles
    return function


def compiled(function: _Function) -> _Function:
    """Compile a kernel of a network or a loss.

    Its sums may be reordered, so that they run on vectors. NaN and infinity still spread.
    """
    jit = numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
    return cast(_Function, rebuilt_if_damaged(jit(function)))
