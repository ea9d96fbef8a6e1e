"""`run`'s side of the Gymnasium trial. An environment is users' code, so subprocesses make it."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.own import OwnTrials
from ppo_tuner.gym_agent import probe
from ppo_tuner.gym_agent.settings import VECTOR, idle_parameters, settings_for
from ppo_tuner.integrations.nni.config import Job
from ppo_tuner.trials.gym import read_options

_PROBE_SECONDS = 120


class Controls(OwnTrials):
    def __init__(self, job: Job) -> None:
        self._options = read_options(job.trial_arguments)
        super().__init__(job, self._options.seed)
        self._kind = VECTOR  # of its observations; this kind takes every parameter

    def check_space(self) -> None:
        """Refuse an environment that cannot be made, too."""
        found = self._probe()
        if "error" in found and self._trials_start_like_the_probe():
            raise InputError(found["error"])
        self._kind = found.get("kind", VECTOR)
        super().check_space()

    def _probe(self) -> dict[str, str]:
        """Empty if the environment crashes or hangs here, which the trials will then report."""
        try:
            output = subprocess.run(
                [sys.executable, "-m", probe.__name__, self._options.env],
                cwd=self._job.service.get("trialCodeDirectory"),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_PROBE_SECONDS,
            ).stdout
        except subprocess.TimeoutExpired:
            return {}
        found = re.search(f"^{probe.PREFIX}(.*)", output, re.MULTILINE)
        return dict(json.loads(found[1])) if found else {}

    def _trials_start_like_the_probe(self) -> bool:
        """Another machine, folder or Python may have an environment that is missing here."""
        ours = rf"\s*(python3?|{re.escape(sys.executable)})\s+-m\s"
        return self._job.local and bool(re.match(ours, self._job.service["trialCommand"]))

    def check_parameters(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        return idle_parameters(settings_for(parameters, self._kind), parameters)

    def prepare(self, say: Callable[[str], None]) -> None:
        say(f"Trials train in {self._options.env}, for {self._options.steps:,} steps each.")

    def test(self, model: Path) -> dict[str, Any]:
        return self._by_hand(["--evaluate", str(model.resolve())], {})
