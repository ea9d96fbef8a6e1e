"""Reads users' JSON and YAML files, within limits."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from ppo_tuner.errors import InputError

_MOST_BYTES = 1 << 20
_MOST_VALUES = 1_000_000  # with YAML's aliases written out
_DEEPEST = 150


class _Loader(yaml.SafeLoader):
    """Reads 1e-5 as a number, as JSON and YAML 1.2 do, and refuses a key that repeats."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _without_repeats([(k.value, None) for k, _ in node.value if isinstance(k.value, str)])
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} stands {count} times. Keep one")
    return dict(pairs)


def _children(value: Any) -> list[Any]:
    if isinstance(value, yaml.MappingNode):
        return [node for pair in value.value for node in pair]
    if isinstance(value, yaml.SequenceNode):
        return list(value.value)
    return list(value.values()) if isinstance(value, dict) else value if type(value) is list else []


def _check_size(root: Any) -> None:
    level, count = [root], 0
    for _ in range(_DEEPEST):
        below = []
        for value in level:
            below += _children(value)
            if count + len(below) > _MOST_VALUES:
                raise ValueError(f"its aliases expand to over {_MOST_VALUES:,} values")
        level, count = below, count + len(below)
    if level:
        raise RecursionError


def _parse(raw: bytes, path: Path) -> Any:
    try:
        content = json.loads(raw, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        if path.suffix.lower() == ".json":
            advice = (
                "JSON needs UTF-8 and straight double quotes, with no comment or trailing comma"
            )
            raise ValueError(f"{error}. {advice}") from None
    else:
        _check_size(content)
        return content
    loader = _Loader(raw)
    node = loader.get_single_node()
    _check_size(node)  # before merge keys copy anything
    return node and loader.construct_document(node)


def read_document(path: Path) -> Any:
    """The content of a JSON or YAML file."""
    try:
        with path.open("rb") as file:
            raw = file.read(_MOST_BYTES + 1)
        if len(raw) > _MOST_BYTES:
            raise ValueError(f"it is over the limit of {_MOST_BYTES >> 20} MiB")
        return _parse(raw, path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except RecursionError:
        raise InputError(f"Cannot read {path}: it is nested over {_DEEPEST} deep.") from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def read_parameters(path: Path) -> dict[str, Any]:
    if not isinstance(parameters := read_document(path), dict):
        raise InputError(f'{path} must hold a dictionary, such as {{"learning_rate": 0.001}}.')
    return parameters
