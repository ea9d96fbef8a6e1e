"""The calls of `ppo_tuner.client` where no NNI runs the trial: two files in the trial's folder."""

import json
import os
from pathlib import Path
from typing import Any

from ppo_tuner.common.json_lines import JsonLines

VARIABLE = "PPO_TUNER_TRIAL"  # names that folder
GIVEN_NAME, REPORTS_NAME = ".trial.json", ".reports.jsonl"
INTERMEDIATE, FINAL, USES_SEED = "intermediate", "final", "uses seed"


def _given(key: str) -> Any:
    return json.loads(Path(os.environ[VARIABLE], GIVEN_NAME).read_bytes())[key]


def _send(kind: str, metric: Any) -> None:
    JsonLines(Path(os.environ[VARIABLE], REPORTS_NAME)).send(kind, metric)


def get_next_parameter() -> Any:
    return _given("parameters")


def get_seed() -> int:
    _send(USES_SEED, None)
    return int(_given("seed"))


def get_source() -> Any:
    return _given("source")


def report_intermediate_result(metric: Any) -> None:
    _send(INTERMEDIATE, metric)


def report_final_result(metric: Any) -> None:
    _send(FINAL, metric)
