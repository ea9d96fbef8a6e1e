"""Reads an NNI config file, in the current or the older format, as people write it."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.yaml_loader import BOOLEAN_WORDS

Convert = Callable[[dict[Any, Any]], dict[str, Any]]  # from the older format

ALGORITHMS = "tuner", "assessor", "advisor"
_KEYS = (
    "experimentName experimentType searchSpaceFile searchSpace trialCommand trialCodeDirectory "
    "trialConcurrency trialGpuNumber maxExperimentDuration maxTrialNumber maxTrialDuration "
    "nniManagerIp useAnnotation debug logLevel experimentWorkingDirectory tunerGpuIndices "
    "tuner assessor advisor trainingService sharedStorage"
)
SPELLINGS = {key.lower(): key for key in _KEYS.split()}  # a config's keys, as NNI's manual has them


def plain_keys(section: dict[Any, Any]) -> dict[str, Any]:
    """The section with its keys as NNI compares them: in lower case, without underscores."""
    plain = {str(key).lower().replace("_", ""): value for key, value in section.items()}
    if len(plain) < len(section):
        raise ValueError(f"two of the keys {', '.join(map(str, section))} mean the same")
    return plain


def _as_option(value: Any, entry: Any) -> Any:
    """YAML's `no` is false in `try_first`, and text among the options `[no, steps]`."""
    options = entry.get("_value") if isinstance(entry, dict) else None
    if not isinstance(options, list) or any(option is value for option in options):
        return value
    for option in options:
        if isinstance(option, str) and BOOLEAN_WORDS.get(option.lower(), "") is value:
            return option
        is_branch = isinstance(value, dict) and isinstance(option, dict)
        if is_branch and option.get("_name") == value.get("_name"):
            return _with_options(value, option)
    return value


def _with_options(given: Any, space: Any) -> Any:
    if not (isinstance(given, dict) and isinstance(space, dict)):
        return given
    return {key: _as_option(value, space.get(key)) for key, value in given.items()}


def _tidy_arguments(arguments: dict[Any, Any], space: Any) -> None:
    if isinstance(arguments.get("optimize_mode"), str):
        arguments["optimize_mode"] = arguments["optimize_mode"].lower()
    if first := arguments.get("try_first"):
        listed = first if isinstance(first, list) else [first]
        arguments["try_first"] = [_with_options(each, space) for each in listed]


def read_config(path: Path, convert: Convert) -> dict[str, Any]:
    """The config with its space read from its file, and its keys as NNI compares them.

    Spellings that NNI would refuse or misread are mended. Raises ValueError, among other kinds.
    """
    config = read_document(path)
    if not isinstance(config, dict):
        raise InputError(f"{path} is not an NNI config. `ppo-tuner init` writes an example.")
    is_older = "trainingServicePlatform" in config
    content = plain_keys(convert(config) if is_older else config)
    if content.get("searchspacefile"):
        file = Path(content.pop("searchspacefile")).expanduser()
        content["searchspace"] = read_document(path.parent / file)
    for key in content.keys() & {"trialconcurrency", "maxtrialnumber", "trialgpunumber"}:
        if isinstance(content[key], float | str) and re.fullmatch(r"\d+(\.0*)?", str(content[key])):
            content[key] = int(float(content[key]))
    if isinstance(service := content.get("trainingservice"), dict):
        content["trainingservice"] = service = plain_keys(service)
        service["platform"] = str(service.get("platform")).lower()
    for kind in ALGORITHMS:
        section = content.get(kind)
        arguments = plain_keys(section).get("classargs") if isinstance(section, dict) else None
        if isinstance(arguments, dict):
            _tidy_arguments(arguments, content.get("searchspace"))
    return content


def digests(content: dict[str, Any]) -> dict[str, str]:
    """Tells later which entries have changed, without keeping a password that one may hold."""
    texts = {key: json.dumps(value).encode() for key, value in content.items()}
    return {key: hashlib.sha256(text).hexdigest()[:16] for key, text in texts.items()}


def changed_entries(path: Path, earlier: Mapping[str, str], convert: Convert) -> list[str]:
    """The keys of a config whose entries no longer have these digests."""
    try:
        now = digests(read_config(path, convert))
    except Exception:  # a resume does not need the file
        return []
    changed = [key for key in {**earlier, **now} if now.get(key) != earlier.get(key)]
    return [SPELLINGS.get(key, key) for key in changed]
