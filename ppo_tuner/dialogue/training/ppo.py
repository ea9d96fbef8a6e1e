"""Trains a dialogue policy by PPO: collect, estimate advantages, update."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ppo_tuner.dialogue.environment import World, dialogue_seeds
from ppo_tuner.dialogue.model_file import Model, save_model
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.checkpoint import (
    CHECKPOINT_NAME,
    restore_checkpoint,
    save_checkpoint,
)
from ppo_tuner.dialogue.training.cloning import clone
from ppo_tuner.dialogue.training.rollout import Rollout, collect
from ppo_tuner.errors import InputError
from ppo_tuner.files import make_folder
from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.ppo import Diagnostics, PPOSettings, Scores, Targets, ppo_update
from ppo_tuner.rl.seeding import seeded

_HORIZON = 8  # turns of each dialogue in a batch
_STAGES = 10


class Progress(NamedTuple):
    turns: int
    diagnostics: Diagnostics

    def __str__(self) -> str:
        figures = (f"{name} {value:.3f}" for name, value in self.diagnostics._asdict().items())
        return f"{self.turns:>9,} turns  {'  '.join(figures)}"


def _usable(device: str) -> torch.device:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"The device {device!r} cannot be used: {cause}. Use cpu.") from None
    return torch.device(device)


class Trainer:
    def __init__(
        self, world: World, settings: Settings, seed: int, budget: int, device: str = "cpu"
    ) -> None:
        """`budget` is in turns. It is spent exactly, and sets how the learning rate falls."""
        self.settings, self.budget, self.turns = settings, budget, 0
        self._world, self._seed = world, seed
        with seeded(seed):
            self.policy = Policy(settings, world.feature_names, world.act_names).to(_usable(device))
        self._optimizer = torch.optim.Adam(self.policy.parameters(), eps=1e-5, fused=True)
        self._ppo = PPOSettings(
            epochs=settings.epochs,
            minibatch_size=settings.minibatch_size,
            clip_range=settings.clip_range,
            value_coef=settings.value_coef,
            entropy_coef=settings.entropy_coef,
            max_grad_norm=settings.max_grad_norm,
        )

    def model(self) -> Model:
        return Model(self.policy, self._world.origin, self._seed, self.turns)

    def run(self) -> Iterator[Progress]:
        """Clone if the settings ask for it, then spend the budget, pausing after each tenth."""
        if self.settings.cloning_epochs and self.turns == 0:
            clone(self.policy, self._world.demonstrations(), self.settings.cloning_epochs)
        while self.turns < self.budget:
            yield self._run_stage()

    def run_into(self, folder: Path) -> Iterator[Progress]:
        """As `run`, and save the model. An interrupted run goes on from its checkpoint."""
        make_folder(folder)
        checkpoint = folder / CHECKPOINT_NAME
        if checkpoint.exists():
            self.turns = restore_checkpoint(checkpoint, self.model(), self._optimizer, self.budget)
        for progress in self.run():
            save_checkpoint(checkpoint, self.model(), self._optimizer, self.budget)
            yield progress
        save_model(self.model(), folder)
        checkpoint.unlink(missing_ok=True)

    def _run_stage(self) -> Progress:
        """A stage's dialogues and random draws follow from the seed and the turns so far.

        So a checkpoint needs neither, and a resumed run equals an unbroken one.
        """
        stage = self.turns * _STAGES // self.budget
        places = min(self.settings.batch_turns // _HORIZON, self.budget - self.turns)
        seeds = dialogue_seeds([self._seed, self.turns], places + 1)
        environment = self._world.environment("train", seeds[1:], self.settings.mishear_rate)
        generator = torch.Generator().manual_seed(int(seeds[0]))
        while self.turns * _STAGES // self.budget == stage and self.budget - self.turns >= places:
            steps = min(_HORIZON, (self.budget - self.turns) // places)
            rollout, last_value = collect(environment, self.policy, steps, generator)
            diagnostics = self._update(rollout, last_value, generator)
            self.turns += steps * places
        if not all(weights.isfinite().all() for weights in self.policy.parameters()):
            raise InputError("Training diverged. Lower learning_rate.")
        return Progress(self.turns, diagnostics)

    def _update(
        self, rollout: Rollout, last_value: Tensor, generator: torch.Generator
    ) -> Diagnostics:
        for group in self._optimizer.param_groups:
            group["lr"] = self.settings.learning_rate * (1 - self.turns / self.budget)
        advantage = gae(
            rewards=rollout.reward,
            values=rollout.value,
            terminated=rollout.terminated,
            last_value=last_value,
            gamma=self.settings.gamma,
            gae_lambda=self.settings.gae_lambda,
        ).flatten()
        batch = Rollout(*(column.flatten(0, 1) for column in rollout))

        def score(rows: Tensor) -> Scores:
            features, mask, chosen = (
                column.index_select(0, rows)
                for column in (batch.features, batch.mask, batch.chosen)
            )
            acts, value = self.policy(features, mask)
            return Scores(acts.log_prob(chosen), acts.entropy(), value)

        targets = Targets(batch.log_prob, advantage, advantage + batch.value)
        return ppo_update(score, targets, self._optimizer, self._ppo, generator)
