"""Options that JSON cannot hold, such as classes and functions, and the texts that stand for them.

A text is the same in every process. It is only ever compared with those of a given space's options:
nothing is imported or built from it.
"""

import contextlib
import functools
import hashlib
import inspect
import json
import re
import weakref
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any

import numpy as np

ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=[>,;])")
_SCALARS = str, int, float, bool, type(None)
_DEEPEST = 6  # levels of an object that its fingerprint covers

_fingerprints: dict[int, str] = {}  # by id, for as long as the object lives


def objects_in(value: Any) -> Iterator[Any]:
    """What lies in nested dictionaries, lists and tuples, and is no number, text or None."""
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from objects_in(part)
    elif type(value.item() if isinstance(value, np.generic) else value) not in _SCALARS:
        yield value


def survives_json(value: Any) -> bool:
    """Whether it would be read back as it is. NumPy's numbers may come back as Python's."""
    if type(value) is dict:
        return all(type(key) is str and survives_json(part) for key, part in value.items())
    if type(value) is list:
        return all(map(survives_json, value))
    return type(value.item() if isinstance(value, np.generic) else value) in _SCALARS


def stored(value: Any) -> Any:
    """The value in JSON's types, with a text for each object."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, Mapping):
        return {stored_key(key): stored(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [stored(part) for part in value]
    is_array = hasattr(value, "tolist") and not isinstance(value, type)
    if is_array and type(listed := value.tolist()) is not type(value):
        return stored(listed)
    return _label(value)


def stored_key(key: Any) -> str:
    return text if isinstance(text := stored(key), str) else json.dumps(text)


def brief(value: Any) -> str:
    """Its repr, without what differs from one process to the next."""
    if isinstance(value, set | frozenset) and value:
        items = f"{{{', '.join(sorted(map(brief, value)))}}}"
        return items if type(value) is set else f"{type(value).__name__}({items})"
    return ADDRESS.sub("", repr(value))


def _label(value: Any) -> str:
    """A function is known by its name. A lambda, a closure or an instance needs more."""
    is_named = inspect.isfunction(value) and "<" not in value.__qualname__
    if is_named or inspect.isbuiltin(value) or not ADDRESS.search(repr(value)):
        return brief(value)
    return f"{brief(value)} #{fingerprint(value)}"


def fingerprint(value: Any) -> str:
    """A digest of the object as it was first seen, since trials may change it."""
    if (known := _fingerprints.get(id(value))) is None:
        known = hashlib.sha256(repr(_parts(value, 0)).encode()).hexdigest()[:8]
        with contextlib.suppress(TypeError):  # not every object can be watched
            weakref.finalize(value, _fingerprints.pop, id(value), None)
            _fingerprints[id(value)] = known
    return known


def _parts(value: Any, depth: int) -> Any:
    """What tells a value from others of its type. Of objects within it, only the type counts."""
    if isinstance(value, (*_SCALARS, np.generic, type, set, frozenset)):
        return brief(value)
    if inspect.isbuiltin(value):
        return value.__module__, value.__qualname__
    inner = _inner(value, is_outermost=not depth) if depth < _DEEPEST else []
    return type(value).__name__, [_parts(each, depth + 1) for each in inner]


def _inner(value: Any, is_outermost: bool) -> list[Any]:
    if isinstance(value, Mapping | list | tuple):
        return list(value.items() if isinstance(value, Mapping) else value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_consts, value.co_names]
    if inspect.ismethod(value):
        return [value.__name__, *_inner(value.__self__, is_outermost)]
    if inspect.isfunction(value):
        if "<" not in value.__qualname__:
            return [value.__module__, value.__qualname__]
        name = value.__code__ if value.__name__ == "<lambda>" else value.__name__
        return [name, value.__defaults__, value.__kwdefaults__, *_closed_over(value)]
    attributes = getattr(value, "__dict__", {}) if is_outermost else {}
    return [item for item in attributes.items() if not str(item[0]).startswith("_")]


def _closed_over(function: Any) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # the variable is not yet bound
            yield cell.cell_contents
