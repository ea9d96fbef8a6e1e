"""Compiles functions with numba, and does so again when their cache files are damaged."""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _cache_files(dispatcher: Any) -> list[Path]:
    """Return a function's index and its machine code."""
    return list(Path(dispatcher.stats.cache_path).glob(f"*.{dispatcher.__name__}-*.nb[ic]"))


def _seal(file: Path) -> Path:
    """Return the empty file whose name vouches for the present content of a cache file.

    The checksum is in the name, so that processes which compile at once write nothing in common.
    """
    try:
        checksum = f"{zlib.crc32(file.read_bytes()):08x}"
    except FileNotFoundError:  # another process found it damaged
        checksum = "gone"
    return file.with_name(f"{file.name}.{checksum}")


def cached_jit(function: _Function, **options: Any) -> _Function:
    """Return `numba.njit(function, cache=True)`, for Python to call.

    numba would run damaged machine code, which crashes Python. So its files are sealed once they
    are written, and those that fit no seal are deleted before it reads them.
    """
    dispatcher: Any = numba.njit(cache=True, **options)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set
        return function
    versions = dispatcher.overloads  # one for each combination of types that it has met

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not (known := len(versions)):
            for file in _cache_files(dispatcher):
                if not _seal(file).exists():
                    file.unlink(missing_ok=True)
        try:
            return dispatcher(*arguments, **keywords)
        finally:
            if len(versions) > known and dispatcher.stats.cache_misses:
                for file in _cache_files(dispatcher):
                    _seal(file).touch()

    return cast(_Function, call)


def compiled(function: _Function) -> _Function:
    """Compile a kernel of a network or a loss.

    Its sums may be reordered, so that they run on vectors. NaN and infinity still spread.
    """
    return cached_jit(function, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
