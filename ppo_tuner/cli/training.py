"""One training as `train` asks for it: its checks, its progress and its final scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ppo_tuner.cli.common import say
from ppo_tuner.common.defaults import DEFAULT_DIALOGUES, Users
from ppo_tuner.common.settings import no_effect
from ppo_tuner.dialogue import evaluation, own_code
from ppo_tuner.dialogue.environment import USER
from ppo_tuner.dialogue.training.algorithms import ONLY_CLONING, idle_parameters, make_trainer
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError
from ppo_tuner.storage.model_sets import is_set

_CURVE_DIALOGUES = 200


@dataclass(frozen=True, kw_only=True)
class Request:
    """The command's options, but for the seed and the folder. None stands for an omitted one."""

    data: Path | None
    algorithm: str
    parameters: Mapping[str, Any]
    turns: int | None
    clone_only: bool
    start: Path | None
    users: Users | None
    device: str
    processes: int


class Training:
    """A training of one model. Making it checks the request, and writes nothing."""

    def __init__(self, request: Request, seed: int, out: Path) -> None:
        if own_code.named_in(request.parameters):
            own_code.look_in(Path())
        torch.set_num_threads(1)  # more gain nothing at this size, and would change the result
        self._request, self._out, self.world = request, out, open_world(request.data)
        self.trainer = trainer = make_trainer(
            request.algorithm,
            self.world,
            request.parameters,
            out,
            seed=seed,
            turns=0 if request.clone_only else request.turns,
            users=request.users,
            device=request.device,
            processes=request.processes,
            start=request.start,
        )
        self._epochs = 0 if request.start else trainer.settings.cloning_epochs
        if not (self._epochs or trainer.budget):
            raise InputError("--clone-only needs cloning_epochs above 0.")
        if self._epochs and request.data is None:
            self.world.demonstrations()  # says how to get some, before a folder is made
        self._scored = self.world.with_users(trainer.users.share, trainer.policy.layout)
        self._rate = trainer.users.mishear_rate()

    def announce(self, out: Path) -> None:
        request, budget = self._request, self.trainer.budget
        name = request.algorithm
        idle = idle_parameters(name, request.parameters, request.start, request.clone_only)
        if request.clone_only and request.processes > 1:
            idle["--processes"] = ONLY_CLONING
        if idle:
            say(f"Warning: {no_effect(idle)}")
        stages = [f"{self._epochs} epochs of cloning"] if self._epochs else []
        if budget:
            stages.append(f"{budget:,} turns of {'MADPL' if name == 'madpl' else 'PPO'}")
        say(f"Training on {self.world.origin.data}, into {out}: {', then '.join(stages)}.")

    def run(self) -> Iterator[str]:
        """Train and save the model, with a line of progress after each checkpoint."""
        for progress in self.trainer.run_into(
            self._out,
            lambda act: evaluation.play(self._scored, act, "train", _CURVE_DIALOGUES, self._rate),
        ):
            yield f"{progress}  {self.trainer.curve[-1]}"

    def score(self) -> dict[str, Any]:
        trainer, split = self.trainer, self.world.final_split
        system = trainer.policy.act
        summary = evaluation.evaluate(self._scored, system, split, mishear_rate=self._rate)
        summary |= {"intervals_over": "dialogues", "users": trainer.users.value}
        summary["curve"] = [point._asdict() for point in trainer.curve]
        if user := trainer.models().get(USER):
            paired = self.world.with_users(0, trainer.policy.layout)
            played = evaluation.play(paired, system, split, DEFAULT_DIALOGUES, user=user.policy.act)
            summary["self_play"] = evaluation.means(played)
        return summary | {"turns_trained": trainer.turns, "model": str(self._out)}


def train_one(request: Request, seed: int, out: Path) -> dict[str, Any]:
    if is_set(out):
        raise InputError(f"{out} holds a set of models. Give --seeds, or choose another --out.")
    training = Training(request, seed, out)
    training.announce(out)
    for line in training.run():
        say(line)
    say(f"Saved the model in {out}.")
    return training.score()
