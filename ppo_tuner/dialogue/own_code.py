"""Finds the reward function or the network class that a user has named as `module:name`.

A name that comes from a stored file must never reach `load`.
"""

import hashlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError

BUILTIN = "builtin"
PARAMETERS = "reward", "network"  # those that name code

# A name, or a name under `_name` beside keyword arguments, as NNI gives a nested choice.
Named = str | dict[str, Any]


def checked(named: Named) -> Named:
    """Return it in its shortest form. Raises ValueError if it names nothing."""
    name, given = name_of(named), arguments(named)
    if not (re.fullmatch(r"\w[\w.]*:\w[\w.]*", name) or (name == BUILTIN and not given)):
        raise ValueError(named)
    return named if given else name


def name_of(named: object) -> str:
    return str(named.get("_name") if isinstance(named, dict) else named)


def arguments(named: Named) -> dict[str, Any]:
    return {k: v for k, v in named.items() if k != "_name"} if isinstance(named, dict) else {}


def with_flags(parameters: Mapping[str, Any], **flags: str | None) -> dict[str, Any]:
    """Return the parameters, with the code that --reward and --network name."""
    given = {str(key).lower(): name_of(value) for key, value in parameters.items()}
    for key, name in flags.items():
        if name and given.get(key, name) != name:
            raise InputError(f"--{key} is {name}, but the parameter is {given[key]}. Drop one.")
    return {**parameters, **{key: name for key, name in flags.items() if name and key not in given}}


def named_in(parameters: Mapping[str, Any]) -> list[Named]:
    """Return the user's code that the parameters name."""
    given = [value for key, value in parameters.items() if str(key).lower() in PARAMETERS]
    return [named for named in given if name_of(named) != BUILTIN]


def look_in(folder: Path) -> None:
    """Let modules be found in a folder, as `python -m` does for the working one."""
    if (path := str(folder.resolve())) not in sys.path:
        sys.path.insert(0, path)


def load(named: Named, found: Any = None) -> "partial[Any]":
    """Import what is named, unless it is `found` already, and give it its keyword arguments."""
    name = name_of(named)
    try:
        found = found or pkgutil.resolve_name(name)
        inspect.signature(found).bind(None, **arguments(named))
    except Exception as error:  # importing runs the user's module
        raise InputError(f"Cannot use {name}: {type(error).__name__}: {error}.") from None
    return partial(found, **arguments(named))


def fingerprint(named: Named) -> str | None:
    """Return a digest of the module that `load` has imported for this name, if it is a file."""
    file = getattr(sys.modules.get(name_of(named).partition(":")[0]), "__file__", None)
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:16] if file else None
