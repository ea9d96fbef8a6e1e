"""Train one dialogue policy with NNI's parameters, and report how it does on the tuning goals.

Run by hand, it trains with the default parameters.
"""

import argparse
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppo_tuner.common.defaults import (
    DATA_VARIABLE,
    DEFAULT_DIALOGUES,
    DEFAULT_TURNS,
    Algorithm,
    Users,
)
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.common.summaries import Lead
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.trials import script
from ppo_tuner.trials.base import TALK, BuiltinTrial, Metrics, between, command_line

if TYPE_CHECKING:
    import numpy as np

    from ppo_tuner.dialogue.environment import World
    from ppo_tuner.dialogue.model_file import Card
    from ppo_tuner.dialogue.settings import Settings

_INTERMEDIATE_DIALOGUES = 200


def _flags(**values: object) -> list[object]:
    """The words of a command for those of the flags that have a value."""
    given = {name.replace("_", "-"): value for name, value in values.items() if value is not None}
    return [word for name, value in given.items() for word in (f"--{name}", value)]


def _card_if_any(model: Path) -> "Card | None":
    from ppo_tuner.dialogue.model_file import read_card

    try:
        return read_card(model)
    except InputError:  # a report needs no model
        return None


class DialogueTrial(BuiltinTrial):
    """The trial that trains a dialogue policy, and is scored by its success."""

    module = "ppo_tuner.trials.dialogue"
    model_files = "policy.safetensors", "user.safetensors"
    _runs_own_code = False  # as far as `check_parameters` has seen

    def __init__(self, arguments: list[str], folder: Path, data: Path | None) -> None:
        super().__init__(arguments, folder, data)
        named = self.options.data and Path(folder, self.options.data.expanduser()).resolve()
        self.data, self._given_data = named or data, data
        if self.data:
            self.arguments += ["--data", str(self.data)]

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--algo", choices=[each.value for each in Algorithm], default="ppo")
        parser.add_argument(
            "--turns",
            type=between(int, 1, 10**12),
            help=f"the training budget (default: {DEFAULT_TURNS})",
        )
        parser.add_argument(
            "--winner-turns",
            type=between(int, 1, 10**12),
            metavar="TURNS",
            help="`ppo-tuner run` trains the search's winner again, for so many turns",
        )
        parser.add_argument(
            "--metric",
            choices=("clean_success", "success"),
            default="clean_success",
            help="what the tuner is rewarded with",
        )
        parser.add_argument(
            "--mishear-rate",
            type=between(float, 0, 1),
            help="the share of user acts misheard in scoring, and by default in training "
            f"(default: {Users.REALISTIC.mishear_rate()}, or 0 with the agenda user)",
        )
        parser.add_argument(
            "--mishearing",
            choices=[each.value for each in Mishearing],
            help="the shape of those errors in scoring, and by default in training "
            "(default: measured)",
        )
        parser.add_argument(
            "--users",
            choices=[each.value for each in Users],
            help="the scripted users whom scoring faces (default: realistic)",
        )
        parser.add_argument(
            "--defaults-version",
            type=int,
            choices=[1],
            help="take the default parameters and budget that a stored search began with",
        )
        parser.add_argument("--reward", metavar="MODULE:FUNCTION", help="a reward of your own")
        parser.add_argument("--network", metavar="MODULE:CLASS", help="a network of your own")
        parser.add_argument("--device", default="cpu", help="a torch device")
        parser.add_argument(
            "--data",
            type=Path,
            help=f"services, MultiWOZ or SGD (default: ${DATA_VARIABLE}, else the built-in town)",
        )

    @property
    def full_budget(self) -> list[str]:
        turns = self.options.winner_turns
        return ["--turns", str(turns)] if turns and self.options.algo != "clone" else []

    @cached_property
    def _world(self) -> "World":
        from ppo_tuner.dialogue.worlds import open_world

        return open_world(self.data).with_mishearing(self._shape)

    @property
    def _shape(self) -> Mishearing:
        return Mishearing(self._mishearing or Mishearing.MEASURED)

    @property
    def _mishearing(self) -> str | None:
        """The shape that the flags ask for, if any. A stored search keeps its own."""
        released = Mishearing.UNIFORM.value if self.options.defaults_version == 1 else None
        return self.options.mishearing or released

    @property
    def _users(self) -> Users:
        return Users(self.options.users or Users.REALISTIC)

    @property
    def _mishear_rate(self) -> float:
        return self._users.mishear_rate(self.options.mishear_rate)

    def _with_own_code(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        from ppo_tuner.dialogue import own_code

        flags = {name: getattr(self.options, name) for name in own_code.PARAMETERS}
        if own_code.named_in(parameters := own_code.with_flags(parameters, **flags)):
            own_code.look_in(self.folder)
        return parameters

    def _defaults(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """What the flags put in place of omitted parameters, and of an omitted --turns."""
        from ppo_tuner.dialogue.training.algorithms import read_settings
        from ppo_tuner.dialogue.training.migrations import format_1_defaults

        options, world, defaults = self.options, self._world, {}
        if options.defaults_version == 1:
            share = read_settings(
                options.algo, world, parameters, None, self._users
            ).realistic_share
            defaults = format_1_defaults(options.algo, world.origin.simulator, share)
        if options.mishear_rate is not None:
            defaults["mishear_rate"] = options.mishear_rate
        if self._mishearing:
            defaults["mishearing"] = self._mishearing
        return defaults

    def _settings(self, parameters: Mapping[str, Any]) -> "Settings":
        from ppo_tuner.dialogue.training.algorithms import read_settings

        parameters = self._with_own_code(parameters)
        defaults = self._defaults(parameters)
        defaults.pop("turns", None)
        algorithm, world = self.options.algo, self._world
        return read_settings(algorithm, world, parameters, None, self._users, **defaults)

    def __call__(self, parameters: Mapping[str, Any], report: Callable[[Metrics], None]) -> Metrics:
        from ppo_tuner.dialogue.evaluation import means, play
        from ppo_tuner.dialogue.training.algorithms import make_trainer

        script.use_one_thread()
        parameters = self._with_own_code(parameters)
        options, world, defaults = self.options, self._world, self._defaults(parameters)
        usual_turns = defaults.pop("turns", None)
        trainer = make_trainer(
            options.algo,
            world,
            parameters,
            options.out,
            seed=options.seed,
            turns=0 if options.algo == "clone" else options.turns or usual_turns,
            users=Users(options.users) if options.users else None,
            device=options.device,
            **defaults,
        )
        scored = world.with_users(trainer.users.share, trainer.policy.layout)
        rate = trainer.users.mishear_rate(options.mishear_rate)
        size = sum(weights.numel() for weights in trainer.policy.parameters())

        def measure(dialogues: int, seconds: float) -> Metrics:
            found = means(play(scored, trainer.policy.act, world.tuning_split, dialogues, rate))
            metrics = {name: value for name, value in found.items() if value is not None}
            costs = {
                "turns_trained": trainer.turns,
                "network_size": size,
                "training_seconds": round(seconds, 3),
            }
            return {"default": metrics[options.metric], **metrics, **costs}

        script.warn_of_idle(self._idle(parameters))
        script.say(f"Training on {world.origin.data} for {trainer.budget:,} turns.")
        seconds, resumed = 0.0, time.perf_counter()  # scoring and reporting do not count
        for progress in trainer.run_into(options.out):
            seconds += time.perf_counter() - resumed
            script.say(progress)
            metrics = measure(_INTERMEDIATE_DIALOGUES, seconds)
            for _ in range(progress.tenths):  # so that a step means the same in every trial
                report(metrics)
            resumed = time.perf_counter()
        script.say(f"Saved the model in {options.out}.")
        return measure(DEFAULT_DIALOGUES, seconds + time.perf_counter() - resumed)

    def _idle(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        from ppo_tuner.dialogue.training.algorithms import ONLY_CLONING, idle_parameters

        has_idle_budget = self.options.algo == "clone" and self.options.turns
        idle = idle_parameters(self.options.algo, parameters)
        return idle | ({"--turns": ONLY_CLONING} if has_idle_budget else {})

    def metric_names(self) -> Sequence[str]:
        from ppo_tuner.dialogue.evaluation import METRICS

        return *METRICS, "turns_trained", "network_size", "training_seconds"

    def check_setup(self, runs_here: bool) -> None:
        if self._given_data not in (None, self.data):
            raise InputError(
                f"The data is {self._given_data}, but the trialCommand names {self.data}. Drop one."
            )
        self._world.with_users(self._users.share)  # checks the data, and that it has such users

    def check_parameters(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        from ppo_tuner.dialogue import own_code

        settings = self._settings(parameters)
        if settings.cloning_epochs and self.data is None:
            self._world.demonstrations()  # says how to get some
        for named in own_code.named_in(settings.to_parameters()):
            own_code.load(named)
            self._runs_own_code = True
        return self._idle(self._with_own_code(parameters))

    def is_default(self, parameters: Mapping[str, Any]) -> bool:
        return self._settings(parameters) == self._settings({})

    def default_parameters(self) -> dict[str, Any]:
        return self._settings({}).to_parameters()

    def prepare(self, say: Callable[[str], None]) -> None:
        from ppo_tuner.dialogue.training.algorithms import warm_up

        say(f"Trials train on {self._world.origin.data}. Preparing takes a minute or two, once.")
        warm_up(self.options.algo, self._world, self._users)

    def _final_verdicts(self, model: Path | None) -> "np.ndarray":
        """How a model, or else the rule policy, does on the goals that no trial has seen."""
        from ppo_tuner.dialogue.evaluation import play
        from ppo_tuner.dialogue.model_file import load_model, read_card

        policy = None
        if model:  # this search has trained it, so its config has named any network
            policy = load_model(model, networks=read_card(model).settings.policy.own_network).policy
        world = self._world.with_users(self._users.share, policy.layout if policy else None)
        act = policy.act if policy else world.scripted_system()
        return play(world, act, world.final_split, DEFAULT_DIALOGUES, self._mishear_rate)

    def test(self, model: Path) -> dict[str, Any]:
        from ppo_tuner.dialogue.evaluation import report

        verdicts, world = self._final_verdicts(model), self._world
        summary = report(verdicts, world, world.final_split, self._mishear_rate)
        return summary | {"users": self._users.value}

    def leads(self, model: Path, others: Mapping[str, Path]) -> dict[str, Lead]:
        from ppo_tuner.dialogue.evaluation import paired_difference

        ours, metric, leads = self._final_verdicts(model), self.options.metric, {}
        for name, other in {**others, "rule policy": None}.items():
            difference = paired_difference(ours, theirs := self._final_verdicts(other))
            low, high = difference["intervals"][metric]
            leads[name] = Lead(metric, float(theirs[metric].mean()), difference[metric], low, high)
        return leads

    @property
    def _data_at_hand(self) -> Path | None:
        """A report may be written where the data that the command names is not."""
        return self.data if self.data and self.data.exists() else self._given_data

    def commands(self, model: Path, parameters: Path) -> dict[str, str]:
        from ppo_tuner.dialogue.own_code import named_in

        options, where, card = self.options, _flags(data=self._data_at_hand), _card_if_any(model)
        # The model may have the default settings in place of the winner's.
        has_defaults = card and self.full_budget and card.settings == self._settings({})
        network = _flags(network=card.settings.policy.own_network if card else options.network)
        scoring = _flags(
            users=options.users, mishear_rate=options.mishear_rate, mishearing=self._mishearing
        )
        training = _flags(
            algo=options.algo,
            turns=None if options.algo == "clone" else options.winner_turns or options.turns,
            seed=card.seed if card else options.seed,
            reward=options.reward,
            network=options.network,
            device=None if options.device == "cpu" else options.device,
            defaults_version=options.defaults_version,
            params=None if has_defaults else parameters,
        )
        # Only the trial has flags for these, and `--defaults-version`, which sets the second.
        is_plain = options.mishear_rate is None and self._mishearing is None
        train = ["ppo-tuner", "train"] if is_plain else ["python", "-m", self.module]
        commands = {
            TALK: command_line("ppo-tuner", "chat", model, *where, *network),
            "Score it": command_line("ppo-tuner", "evaluate", model, *where, *network, *scoring),
            "Train it again": command_line(*train, *where, *scoring, *training),
        }
        path = self.python_path if card and named_in(card.settings.to_parameters()) else ""
        return {purpose: path + command for purpose, command in commands.items()}

    def sample_dialogues(self, model: Path) -> object:
        from ppo_tuner.trials.transcripts import play_dialogues

        return play_dialogues(
            model, self._data_at_hand, self._users, self._mishear_rate, self._shape
        )

    def pack_for_workers(self, command: str, folder: Path) -> str | None:
        """The data goes in place of the code folder, unless this trial needs that."""
        from ppo_tuner.dialogue.data import pack

        if self.options.data:
            return None
        if self._runs_own_code or not re.match(r"\S*python\S*\s+-m\s", command):
            if self.data:
                raise InputError(
                    "The data cannot be sent to workers unless the trialCommand starts with "
                    "`python -m`, and the trial needs no code of yours. Put it in "
                    "trialCodeDirectory, and give the trial --data."
                )
            return None
        shutil.rmtree(folder / "data", ignore_errors=True)
        write_atomically(folder / ".nniignore", b"")  # NNI cannot pack an empty folder
        if not self.data:
            return command
        pack(self.data, folder / "data")
        return f"{DATA_VARIABLE}=data {command}"


if __name__ == "__main__":
    with script.as_script():
        variable = os.environ.get(DATA_VARIABLE)
        script.run(DialogueTrial(sys.argv[1:], Path(), Path(variable) if variable else None))
