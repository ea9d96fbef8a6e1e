"""Runs a script as a trial of NNI: `python -m ppo_tuner.trials.command --metric NAME -- ...`."""

import os
import signal
import sys
import tempfile
from pathlib import Path

from ppo_tuner import client
from ppo_tuner.integrations.nni.client import peek_at_seed
from ppo_tuner.study.outcome import TrialFailed
from ppo_tuner.trials.command.attempt import Assignment, Attempt
from ppo_tuner.trials.command.script import Script
from ppo_tuner.trials.script import as_script


def _report(reports: list[tuple[float, int]]) -> None:
    for value, _ in reports:  # NNI counts the steps itself
        client.report_intermediate_result(value)


def main() -> None:
    script = Script.parse(sys.argv[1:])
    for number in signal.SIGTERM, signal.SIGHUP:  # the script must not outlive this process
        signal.signal(number, signal.default_int_handler)
    given = Assignment(
        client.get_next_parameter(),
        peek_at_seed(),
        client.get_source(),
        Path(os.getenv("NNI_OUTPUT_DIR") or tempfile.mkdtemp()).absolute(),
        Path.cwd(),
        script.metrics[0],
        logs=(sys.stdout.buffer, sys.stderr.buffer),
        report=_report,
        use_seed=client.get_seed,
    )
    try:
        client.report_final_result(Attempt(script, given).run())
    except TrialFailed as failure:
        sys.exit(f"\nError: {failure}")


if __name__ == "__main__":
    with as_script():
        main()
