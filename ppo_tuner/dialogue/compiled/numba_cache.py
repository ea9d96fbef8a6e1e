"""Makes numba compile a function again when its cache files are damaged."""

import pickle
import zlib
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.core.caching import IndexDataCacheFile

_Function = TypeVar("_Function")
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
