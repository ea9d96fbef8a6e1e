"""Train an agent by PPO in a Gymnasium environment, and report its mean return.

Run by hand, it trains with the default parameters.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import make_folder
from ppo_tuner.trials import script
from ppo_tuner.trials.base import BuiltinTrial, Metrics, between, command_line

_PROBE_SECONDS = 120


class GymTrial(BuiltinTrial):
    """The trial that trains an agent in a Gymnasium environment, and is scored by its return.

    An environment is users' code, so a search makes it only in processes of its own.
    """

    module = "ppo_tuner.trials.gym"
    model_files = ("agent.safetensors",)
    _observations: str | None = None  # their kind, once `check_setup` has found it

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--env", default="CartPole-v1", help="an id, or MODULE:ID for your own")
        parser.add_argument(
            "--steps", type=between(int, 1, 10**12), default=50_000, help="the training budget"
        )
        parser.add_argument(
            "--evaluate", type=Path, metavar="MODEL", help="only score this on the test episodes"
        )

    def __call__(self, parameters: Mapping[str, Any], report: Callable[[Metrics], None]) -> Metrics:
        from ppo_tuner.gym_agent.environments import make
        from ppo_tuner.gym_agent.scoring import save_agent, score
        from ppo_tuner.gym_agent.settings import idle_parameters, read_settings
        from ppo_tuner.gym_agent.training import Trainer

        script.use_one_thread()
        options = self.options
        with make(options.env) as env:
            settings = read_settings(parameters, env.observation_space)
        script.warn_of_idle(idle_parameters(settings, parameters))
        make_folder(options.out)
        trainer = Trainer(options.env, settings, options.seed, options.steps)
        latest: Sequence[float] = []
        for steps, returns, diagnostics in trainer.run():
            script.say(f"{steps:>9,} steps  {diagnostics}")
            # Reports are compared by their number, so one is due even if no episode has ended.
            if latest := returns or latest:
                report({"default": statistics.mean(latest), "steps_trained": steps})
        save_agent(trainer.agent, options.env, options.out)
        script.say(f"Saved the model in {options.out}.")
        summary = score(options.env, trainer.agent, "dev")
        metrics = {name: summary[name] for name in summary["intervals"]}
        return {"default": metrics["return"], **metrics, "steps_trained": trainer.steps}

    def metric_names(self) -> Sequence[str]:
        return "return", "random_return", "steps_trained"

    def check_setup(self, runs_here: bool) -> None:
        """An environment that crashes or hangs here is left for the trials to report."""
        from ppo_tuner.gym_agent import probe

        try:
            output = subprocess.run(
                [sys.executable, "-m", probe.__name__, self.options.env],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_PROBE_SECONDS,
            ).stdout
        except subprocess.TimeoutExpired:
            return
        line = re.search(f"^{probe.PREFIX}(.*)", output, re.MULTILINE)
        found = json.loads(line[1]) if line else {}
        # Another machine or Python may have an environment that is missing here.
        if "error" in found and runs_here:
            raise InputError(found["error"])
        self._observations = found.get("kind")

    def check_parameters(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        from ppo_tuner.gym_agent.settings import VECTOR, idle_parameters, settings_for

        kind = self._observations or VECTOR  # the kind that takes every parameter
        return idle_parameters(settings_for(parameters, kind), parameters)

    def is_default(self, parameters: Mapping[str, Any]) -> bool:
        from ppo_tuner.gym_agent.settings import settings_for

        kind = self._observations
        return kind is not None and settings_for(parameters, kind) == settings_for({}, kind)

    def prepare(self, say: Callable[[str], None]) -> None:
        say(f"Trials train in {self.options.env}, for {self.options.steps:,} steps each.")

    def test(self, model: Path) -> dict[str, Any]:
        return self.run_apart(["--evaluate", str(model.resolve())], {})

    def commands(self, model: Path, parameters: Path) -> dict[str, str]:
        start = "python", "-m", self.module, *self.arguments
        return {
            "Score it": command_line(*start, "--evaluate", model),
            "Train it again": command_line(*start, "--params", parameters),
        }


def _print_test(environment: str, model: Path) -> None:
    from ppo_tuner.gym_agent.scoring import load_agent, score

    script.use_one_thread()
    print(json.dumps(score(environment, load_agent(model, environment), "test")))


if __name__ == "__main__":
    with script.as_script():
        trial = GymTrial(sys.argv[1:], Path(), None)
        if trial.options.evaluate:
            _print_test(trial.options.env, trial.options.evaluate)
        else:
            script.run(trial)
