"""Reads users' JSON and YAML files."""

import json
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.storage.limits import check_size, content_of, without_repeats

_MOST_MIB = 1


def _children(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if type(value) is list else []


def _parse(raw: bytes, path: Path) -> Any:
    try:
        content = json.loads(raw, object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        not_json = error
    else:
        check_size(content, _children)
        return content
    from ppo_tuner.storage.yaml_loader import load_yaml  # slow to import, and trials seldom need it

    if path.suffix.lower() != ".json":
        return load_yaml(raw, plain_text=True)
    # As in NNI, YAML takes a trailing comma. It would also take a // comment for part of a key.
    try:
        return load_yaml(raw, plain_text=False)
    except ValueError:
        advice = "JSON needs UTF-8 and straight quotes around all text, with no // comment"
        raise ValueError(f"{not_json}. {advice}, and no key twice") from None


def read_document(path: Path) -> Any:
    """The content of a JSON or YAML file."""
    with content_of(path, _MOST_MIB, "Check that it is the right file") as raw:
        return _parse(raw, path)


def read_parameters(path: Path) -> dict[str, Any]:
    if not isinstance(parameters := read_document(path), dict):
        raise InputError(f'{path} must hold a dictionary, such as {{"learning_rate": 0.001}}.')
    return parameters
