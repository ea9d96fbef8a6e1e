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

from ppo_tuner.common.summaries import Lead, Z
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

    def __init__(self, arguments: list[str], folder: Path, data: Path | None) -> None:
        super().__init__(arguments, folder, data)
        self._tests: dict[bytes, dict[str, Any]] = {}  # by the content of the agent's file

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--env", default="CartPole-v1", help="an id, or MODULE:ID for your own")
        parser.add_argument(
            "--steps", type=between(int, 1, 10**12), default=50_000, help="the training budget"
        )
        parser.add_argument(
            "--max-episode-steps",
            type=between(int, 1, 10**12),
            metavar="N",
            help="an episode's time limit (default: the environment's own)",
        )
        parser.add_argument(
            "--evaluate", type=Path, metavar="MODEL", help="only score this on the test episodes"
        )
        parser.add_argument(
            "--returns", action="store_true", help="with --evaluate, list each episode's return"
        )

    def __call__(self, parameters: Mapping[str, Any], report: Callable[[Metrics], None]) -> Metrics:
        from ppo_tuner.gym_agent.environments import check_ending, make
        from ppo_tuner.gym_agent.scoring import save_agent, score
        from ppo_tuner.gym_agent.settings import idle_parameters, read_settings
        from ppo_tuner.gym_agent.training import Trainer

        script.use_one_thread()
        options, limit = self.options, self.options.max_episode_steps
        with make(options.env, limit) as env:
            settings = read_settings(parameters, env.observation_space)
            check_ending(env)
        script.warn_of_idle(idle_parameters(settings, parameters))
        make_folder(options.out)
        trainer = Trainer(options.env, settings, options.seed, options.steps, limit)
        for steps, mean_return, diagnostics in trainer.run():
            script.say(f"{steps:>9,} steps  {diagnostics or 'before the first update'}")
            report({"default": mean_return, "steps_trained": steps})
        save_agent(trainer.agent, options.env, options.seed, options.out)
        script.say(f"Saved the model in {options.out}.")
        summary = score(options.env, trainer.agent, "dev", limit)
        metrics = {name: summary[name] for name in summary["intervals"]}
        return {"default": metrics["return"], **metrics, "steps_trained": trainer.steps}

    def metric_names(self) -> Sequence[str]:
        return "return", "random_return", "steps_trained"

    def check_setup(self, runs_here: bool) -> None:
        """An environment that crashes or hangs here is left for the trials to report."""
        from ppo_tuner.gym_agent import probe

        command = [sys.executable, "-m", probe.__name__, self.options.env]
        if self.options.max_episode_steps:
            command.append(str(self.options.max_episode_steps))
        try:
            output = subprocess.run(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PROBE_SECONDS,
            ).stdout
        except subprocess.TimeoutExpired as late:
            output = late.stdout or b""
        found: dict[str, str] = {}
        for line in re.findall(f"^{probe.PREFIX}(.*)", output.decode(errors="replace"), re.M):
            found |= json.loads(line)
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

    def default_parameters(self) -> dict[str, Any]:
        from ppo_tuner.gym_agent.settings import settings_for

        return settings_for({}, self._observations).to_parameters() if self._observations else {}

    def prepare(self, say: Callable[[str], None]) -> None:
        say(f"Trials train in {self.options.env}, for {self.options.steps:,} steps each.")

    def _tested(self, model: Path) -> dict[str, Any]:
        """An agent plays once, so that its lead fits its summary even where seeds fix nothing."""
        if (content := (model / self.model_files[0]).read_bytes()) not in self._tests:
            self._tests[content] = self.run_apart(
                ["--evaluate", str(model.resolve()), "--returns"], {}
            )
        return self._tests[content]

    def test(self, model: Path) -> dict[str, Any]:
        return {key: value for key, value in self._tested(model).items() if key != "returns"}

    def leads(self, model: Path, others: Mapping[str, Path]) -> dict[str, Lead]:
        ours = self._tested(model)["returns"]
        return {name: _lead(ours, self._tested(each)["returns"]) for name, each in others.items()}

    def commands(self, model: Path, parameters: Path) -> dict[str, str]:
        from ppo_tuner.gym_agent.scoring import stored_seed

        start = command_line("python", "-m", self.module, *self.arguments)
        if ":" in self.options.env:
            start = self.python_path + start
        train = f"{start} {command_line('--params', parameters)}"
        commands = {"Score it": f"{start} {command_line('--evaluate', model)}"}
        if (seed := stored_seed(model)) is None:
            return commands | {"Train its parameters again; its seed is unknown": train}
        return commands | {"Train it again": f"{train} --seed {seed}"}


def _lead(ours: Sequence[float], theirs: Sequence[float]) -> Lead:
    """Compare returns that are paired by their episode's seed."""
    differences = [own - other for own, other in zip(ours, theirs, strict=True)]
    mean = statistics.mean(differences)
    margin = Z * statistics.stdev(differences) / len(differences) ** 0.5
    return Lead("return", statistics.mean(theirs), mean, mean - margin, mean + margin)


def _print_test(options: argparse.Namespace) -> None:
    from ppo_tuner.gym_agent.scoring import load_agent, play, summarise

    script.use_one_thread()
    agent = load_agent(options.evaluate, options.env)
    played = play(options.env, agent, "test", options.max_episode_steps)
    summary = summarise(played, options.env, "test")
    if options.returns:
        summary["returns"] = played["return"].tolist()
    print(json.dumps(summary))


if __name__ == "__main__":
    with script.as_script():
        trial = GymTrial(sys.argv[1:], Path(), None)
        if trial.options.evaluate:
            _print_test(trial.options)
        else:
            script.run(trial)
