"""The dialogue job as a task: real trainings, each of which is kept so that it runs only once."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

from benchmarks.harness import ROOT
from benchmarks.tuner.parts.problems import choice
from benchmarks.tuner.parts.runs import Results
from ppo_tuner.trials.dialogue import DialogueTrial

TURNS = 100_000  # of one trial in config.yml
SPACE = json.loads((ROOT / "search_spaces/policy.json").read_text())
# The same configurations, in the types that the peers know.
PLAIN_SPACE = SPACE | {
    "block_1": choice(SPACE["block_1"]["_value"]),
    "block_2": choice(SPACE["block_2"]["_value"]),
    "skips": choice([[], ["input"], ["stem"], ["input", "stem"]]),
}


class Job:
    def __init__(self, data, turns, store):
        self._data, self._turns, self._kept = data, turns, Results(store / "trainings")

    def train(self, parameters, seed, report=lambda value, step: None, test=False):
        """Returns the score on the dev goals, or on the test goals. `report` may raise."""
        settings = json.dumps(parameters, sort_keys=True)
        key = "trainings", str(self._data), self._turns, settings, seed, test
        if key in self._kept:
            for step, value in enumerate(self._kept[key]["curve"], 1):
                report(value, step)
            return self._kept[key]["score"]
        curve = []

        def note(metrics):
            curve.append(metrics["default"])
            report(curve[-1], len(curve))

        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
            flags = "--turns", self._turns, "--seed", seed, "--out", folder
            trial = DialogueTrial([*map(str, flags)], Path(), self._data)
            score = trial(parameters, note)["default"]
            if test:
                score = trial.test(trial.options.out)["clean_success"]
        self._kept[key] = {"curve": curve, "score": score}
        return score
