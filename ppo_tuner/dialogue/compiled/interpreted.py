"""Runs kernels as plain Python, for debuggers and coverage, when `NUMBA_DISABLE_JIT` is set.

NumPy differs from numba in ways that kernels rely on: a record's fields are no attributes, a narrow
integer stays narrow, and the sum of two true values is true, not 2.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_INTEGERS = {np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32}


def _wrapping(operator: Callable[[int, int], int]) -> Callable[[int, Any], Any]:
    def apply(left: int, right: Any) -> Any:
        result = operator(left, int(right) if type(right) in _INTEGERS else right)
        return result if result is NotImplemented else Int64((result + 2**63) % 2**64 - 2**63)

    return apply


class Int64(int):
    """An integer that overflows as a machine's does, so that a set may use its 64th bit."""


for _name in "add", "sub", "mul", "and", "or", "xor", "lshift", "rshift":
    for _method in f"__{_name}__", f"__r{_name}__":
        setattr(Int64, _method, _wrapping(getattr(int, _method)))


class _Record:
    """One element of a structured array, with its fields as attributes."""

    def __init__(self, fields: np.void) -> None:
        self.__dict__["_fields"] = fields

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields.dtype.fields:
            raise AttributeError(name)
        return _as_in_numba(self._fields[name])

    def __setattr__(self, name: str, value: Any) -> None:
        self._fields[name] = _as_in_numpy(value)


class _Array(np.ndarray):
    """An array whose elements are read as numba reads them."""

    def __getitem__(self, index: Any) -> Any:
        return _as_in_numba(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _as_in_numpy(value))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))


def _as_in_numba(value: Any) -> Any:
    kind = type(value)
    if kind is np.ndarray:
        return value.view(_Array)
    if kind is np.void:
        return _Record(value)
    if kind in _INTEGERS:
        return Int64(value)
    if kind is np.bool_:
        return bool(value)
    if isinstance(value, tuple):
        return getattr(kind, "_make", tuple)(map(_as_in_numba, value))
    return value


def _as_in_numpy(value: Any) -> Any:
    return value._fields if isinstance(value, _Record) else value


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that gives what `function` would give if it were compiled."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with np.errstate(all="ignore"):  # hashes overflow on purpose
            named = {name: _as_in_numba(value) for name, value in keywords.items()}
            return function(*_as_in_numba(arguments), **named)

    return call
