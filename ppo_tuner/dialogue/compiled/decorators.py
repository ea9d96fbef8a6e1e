"""The decorators that compile a function, and cache it under a hash of all its sources."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.extending import register_jitable

from ppo_tuner.dialogue.compiled.interpreted import interpreted
from ppo_tuner.dialogue.compiled.sources import code_digest
from ppo_tuner.rl.compiled import cached_jit

# One element of a structured array. Kernels read and write its fields by name.
Record: TypeAlias = Any

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _cache_folder(file: str) -> str:
    """Name a folder after the code of a file, and of all that it imports.

    numba checks only a function's own file, so it would keep stale code after a
    change to a function that it calls, or to a constant that it reads.
    """
    root = Path(getattr(numba.config, "CACHE_DIR", "") or Path(__file__).with_name("__pycache__"))
    return str(root / f"kernels-{code_digest(file)}")


# Without numba's runtime, passing an array costs no reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
# A call would copy every array header of the database onto the stack.
KERNEL_OPTIONS: Any = {"forceinline": True, **_OPTIONS}


def kernel(function: _Function) -> _Function:
    """Mark a function that compiled code may call. It must allocate nothing."""
    return register_jitable(**KERNEL_OPTIONS)(function)


def entry(function: _Function) -> _Function:
    """Compile a function for Python to call, with its kernels, and cache it on disk."""
    config: Any = numba.config
    if config.DISABLE_JIT:
        return cast(_Function, interpreted(function))
    ours = _cache_folder(function.__code__.co_filename)
    users_folder, config.CACHE_DIR = config.CACHE_DIR, ours
    try:
        return cached_jit(function, **_OPTIONS)
    finally:
        config.CACHE_DIR = users_folder
