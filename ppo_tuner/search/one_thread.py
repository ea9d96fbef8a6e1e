"""Keeps torch on the calling thread, with no effect on the process's other threads.

More threads only slow matrices this small, and the cores are for the trials. Those may be running
in this process, so `torch.set_num_threads`, which every new thread inherits, is of no use here.
"""

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from threadpoolctl import ThreadpoolController


def _mkl_setter() -> Callable[[int], int] | None:
    """Sets this thread's count and returns its last, in the MKL that is built into torch."""
    for library in Path(torch.__file__).with_name("lib").glob("libtorch_cpu.*"):
        return getattr(ctypes.CDLL(str(library)), "MKL_Set_Num_Threads_Local", None)
    return None


# These keep a count for each thread, unlike Microsoft's OpenMP.
_OPENMP = ThreadpoolController().select(prefix=["libgomp", "libiomp", "libomp"]).lib_controllers
_set_mkl_threads = _mkl_setter()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    torch.get_num_threads()  # torch sets up a thread at its first use, which would undo the limit
    with contextlib.ExitStack() as stack:
        for runtime in _OPENMP:
            stack.callback(runtime.set_num_threads, runtime.get_num_threads())
            runtime.set_num_threads(1)
        if _set_mkl_threads:
            stack.callback(_set_mkl_threads, _set_mkl_threads(1))
        yield
