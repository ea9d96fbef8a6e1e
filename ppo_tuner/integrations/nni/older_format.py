"""Converts a config of NNI's older format, with NNI's own converter."""

import logging
from typing import Any
from unittest import mock

from ppo_tuner.config.file import ALGORITHMS
from ppo_tuner.config.presence import needs_nni

_log = logging.getLogger(__name__)


def from_older_format(config: dict[Any, Any]) -> dict[str, Any]:
    """Converts a config of the older format, whose tuner may be named in either format's way."""
    with needs_nni("A config in the older format", "`ppo-tuner init` writes a current one."):
        from nni.experiment.config import convert

    older, current = dict(config), {}
    for kind in ALGORITHMS:
        section = older.get(kind)
        older_names = {f"builtin{kind.title()}Name", "classFileName"}
        if isinstance(section, dict) and not section.keys() & older_names:
            current[kind] = section = dict(older.pop(kind))
            if "codeDir" in section:
                section["codeDirectory"] = section.pop("codeDir")
            if "gpuIndices" in section:
                current["tunerGpuIndices"] = section.pop("gpuIndices")
            section.pop("includeIntermediateResults", None)  # NNI drops it too
    older["trainingServicePlatform"] = str(older["trainingServicePlatform"]).lower()
    try:
        # NNI would print its remarks on standard output, in colour.
        with mock.patch.object(convert, "_logger", _log):
            converted: dict[str, Any] = convert.to_v2(older) | current
    except KeyError as error:
        raise ValueError(f"it is in the older format, and lacks the key {error}") from None
    if converted["trainingService"]["platform"] == "local":
        converted["trainingService"].setdefault("useActiveGpu", False)  # that format's default
    return converted
