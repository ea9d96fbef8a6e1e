"""Trains a dialogue policy by PPO: collect, estimate advantages, update."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.common.defaults import Users
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue import own_code
from ppo_tuner.dialogue.curve import Point
from ppo_tuner.dialogue.environment import SYSTEM, Actor, World, dialogue_seeds
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.model_file import Model, check_fit, load_model, save_models
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.act_sampling import random_streams
from ppo_tuner.dialogue.training.checkpoint import (
    CHECKPOINT_NAME,
    State,
    restore_checkpoint,
    save_checkpoint,
)
from ppo_tuner.dialogue.training.cloning import clone
from ppo_tuner.dialogue.training.rewards import make_reward
from ppo_tuner.dialogue.training.rollout import Sampler, collect, parallel_sampler
from ppo_tuner.dialogue.training.side import Anchor, new_policy, scorer
from ppo_tuner.dialogue.training.workers import FORKS
from ppo_tuner.errors import InputError
from ppo_tuner.rl.adam import Adam
from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.ppo import Diagnostics, Scores, Targets, ppo_update
from ppo_tuner.rl.seeding import seeded
from ppo_tuner.storage.files import make_folder

_HORIZON = 8  # turns of each dialogue in a batch
_STAGES = 10
_PERFECT_HEARING = 6  # in the full layout, one dialogue in so many has it

# What `ppo_update` learns from: a function that scores some rows, and the rows' targets.
TrainingBatch = tuple[Callable[[Tensor], Scores], Targets]


class Progress(NamedTuple):
    """How far a training has come, with the diagnostics of its last update."""

    turns: int
    diagnostics: Diagnostics
    # Tenths of the budget that have ended since the last report: several, with large batches.
    tenths: int = 1

    def __str__(self) -> str:
        return f"{self.turns:>9,} turns  {self.diagnostics}"


def _usable(device: str) -> torch.device:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"The device {device!r} cannot be used: {cause}. Use cpu.") from None
    return torch.device(device)


def _keep_freed_memory() -> None:
    """glibc returns each minibatch's tensors to the system, and then faults them in again.

    Once it has seen a large block freed, it keeps that much. The block is never touched.
    """
    np.empty(30 << 20, np.uint8)


class Trainer:
    """Trains the system by PPO against the scripted user.

    Other algorithms override the last four methods.
    """

    algorithm = "ppo"
    _models_users = False  # from the logs, even when it starts from a model

    def __init__(
        self,
        world: World,
        settings: Settings,
        seed: int,
        budget: int,
        device: str = "cpu",
        processes: int = 1,
        start: Path | None = None,
        *,
        users: Users = Users.REALISTIC,
        unset: tuple[str, ...] = (),
        layout: Layout | None = None,
    ) -> None:
        """`budget` is in turns. It is spent exactly, and sets how the learning rate falls.

        The model at `start` takes the place of cloning. Its files record the `users` whom scoring
        faces, and a checkpoint also what the command has left `unset`. `layout` is that of the
        stored weights from which it goes on.
        """
        self.users, self._unset = users, unset
        self.settings, self.budget, self.turns = settings, budget, 0
        self.curve: tuple[Point, ...] = ()
        world = world.with_mishearing(Mishearing(settings.mishearing))
        world = world.with_users(settings.realistic_share, layout)
        self._world, self._seed, self._processes, self._start = world, seed, processes, start
        self._device = _usable(device)
        if processes > 1 and not (FORKS and self._device.type == "cpu"):
            raise InputError("Several processes need Linux and the CPU. Leave out --processes.")
        _keep_freed_memory()
        self._others = nn.ModuleDict()
        self._start_weights = hashlib.sha256()
        with seeded(seed):
            self.policy = new_policy(world, settings.policy, SYSTEM).to(self._device)
            trained = [self.policy, *self._add_networks()]
        self._reward = make_reward(settings.rewards, self.policy.layout)
        groups = [network.parameters() for network in trained]
        self._optimizer = Adam(*groups, rate=settings.ppo.learning_rate)

    def model(self, policy: Policy | None = None) -> Model:
        policy = policy or self.policy
        settings = self.settings.model_copy(update={"policy": policy.settings})
        curve = self.curve if policy is self.policy else ()
        origin = self._world.origin
        return Model(policy, settings, origin, self._seed, self.turns, curve, self.users)

    def models(self) -> dict[str, Model]:
        """Return the trained policies as models, by role."""
        others = {role: net for role, net in self._others.items() if isinstance(net, Policy)}
        return {role: self.model(net) for role, net in {SYSTEM: self.policy, **others}.items()}

    def run(self) -> Iterator[Progress]:
        """Clone if the settings ask for it, then spend the budget, pausing after each tenth."""
        self._prepare()
        while self.turns < self.budget:
            yield self._run_tenth()

    def run_into(
        self, folder: Path, score: Callable[[Actor], np.ndarray] | None = None
    ) -> Iterator[Progress]:
        """Train as `run` does, and save the model. An interrupted run resumes its checkpoint.

        If `score` returns a policy's verdicts, each tenth adds a point to the model's `curve`.
        """
        make_folder(folder)
        self._prepare()  # on resuming too: anchors and user models are made again, not stored
        checkpoint, plan = folder / CHECKPOINT_NAME, self._plan()
        if checkpoint.exists():
            stored = restore_checkpoint(checkpoint, self._state(plan))
            self.turns, self.curve = stored.turns_trained, stored.curve
        while self.turns < self.budget:
            progress = self._run_tenth()
            if score:
                verdicts = score(self.policy.act)
                rates = (float(verdicts[name].mean()) for name in Point._fields[1:])
                self.curve += (Point(self.turns, *rates),)
            save_checkpoint(checkpoint, self._state(plan))
            yield progress
        save_models(self.models(), folder)
        checkpoint.unlink(missing_ok=True)

    def _plan(self) -> dict[str, Any]:
        start = self._start and str(self._start.resolve())
        clones = self._models_users or bool(self.settings.cloning_epochs and not start)
        return {
            "algorithm": self.algorithm,
            "budget": self.budget,
            "users": self.users.value,
            "start": start,
            "start_weights": start and self._start_weights.hexdigest()[:16],
            "dialogues": self._world.training_fingerprint(with_demonstrations=clones),
            "reward_code": own_code.fingerprint(self.settings.rewards.reward),
            "network_code": own_code.fingerprint(self.settings.policy.network),
        }

    def _state(self, plan: dict[str, Any]) -> State:
        return State(self.model(), self._others, self._optimizer, plan, self._unset)

    def _run_tenth(self) -> Progress:
        before, progress = self._tenths_done, self._run_stage()
        # The few turns that whole batches leave over belong to the last tenth.
        if 0 < self.budget - self.turns < self._num_envs:
            progress = self._run_stage()
        return progress._replace(tenths=self._tenths_done - before)

    @property
    def _tenths_done(self) -> int:
        return self.turns * _STAGES // self.budget

    @property
    def _num_envs(self) -> int:
        return self.settings.ppo.batch_turns // _HORIZON

    def _run_stage(self) -> Progress:
        """A stage's dialogues and random draws follow from the seed and the turns so far.

        So a checkpoint needs neither, and a resumed run equals an unbroken one.
        """
        stage = self._tenths_done
        num_envs = min(self._num_envs, self.budget - self.turns)
        seeds = dialogue_seeds([self._seed, self.turns], num_envs + 1)
        generator = torch.Generator().manual_seed(int(seeds[0]))
        if self._processes > 1:
            self.policy.share_memory()
            self._others.share_memory()
        sampler = parallel_sampler(self._sampler, seeds[1:], self._processes)
        with seeded(int(seeds[0])), sampler as sample:  # a user's network may have dropout
            while (left := self.budget - self.turns) >= num_envs:
                if self._tenths_done > stage:
                    break
                self._optimizer.set_rate(self.settings.ppo.learning_rate * left / self.budget)
                steps = min(_HORIZON, left // num_envs)
                score, targets = self._training_batch(sample(steps))
                diagnostics = ppo_update(
                    score, targets, self._optimizer, self.settings.ppo, generator
                )
                self.turns += steps * num_envs
        if not all(weights.isfinite().all() for weights in self.policy.parameters()):
            raise InputError("Training diverged. Lower learning_rate.")
        return Progress(self.turns, diagnostics)

    @property
    def _saturation_coef(self) -> float:
        """It keeps rare acts in play while there is time to learn them, and then lets go."""
        return self.settings.ppo.saturation_coef * (1 - self.turns / self.budget)

    def _advantages(self, rewards: np.ndarray, terminated: np.ndarray, values: Tensor) -> Tensor:
        """Estimate advantages by GAE. `values` has one more step than the other arguments."""
        return gae(
            rewards=self.policy.tensor(rewards),
            values=values[:-1],
            terminated=self.policy.tensor(terminated),
            last_value=values[-1],
            gamma=self.settings.ppo.gamma,
            gae_lambda=self.settings.ppo.gae_lambda,
        )

    def _pretrain(self, policy: Policy, role: str, weight: float) -> None:
        if self._start:
            stored = load_model(self._start, role, policy.settings.own_network)
            check_fit(stored, self._world, role)
            for name, theirs in stored.settings.policy.architecture().items():
                if theirs != getattr(policy.settings, name):
                    raise InputError(f"{self._start} has {name} {theirs!r}. Leave that unset.")
            policy.load_state_dict(stored.policy.state_dict())
            for _, weights in sorted(stored.policy.state_dict().items()):
                self._start_weights.update(weights.numpy().tobytes())
        elif epochs := self.settings.cloning_epochs:
            with seeded(self._seed):
                clone(policy, self._world.demonstrations(role), epochs, weight)

    def _add_networks(self) -> list[nn.Module]:
        """Put further networks into `_others`, and return those that the optimiser trains."""
        return []

    def _prepare(self) -> None:
        self._pretrain(self.policy, SYSTEM, self.settings.cloning.cloning_weight)
        self._anchor = Anchor.at(self.policy, self.settings.cloning.anchor_coef)

    def _sampler(self, seeds: np.ndarray) -> Sampler[Any]:
        rates = np.full(len(seeds), self.settings.mishear_rate)
        if self.settings.realistic_share:  # or it would never meet a value that is certain
            rates[seeds % _PERFECT_HEARING == 0] = 0
        environment = self._world.environment("train", seeds, rates)
        return partial(collect, environment, self.policy, self._reward, random_streams(seeds, 0))

    def _training_batch(self, rollout: Any) -> TrainingBatch:
        """Return what `ppo_update` needs of the sampler's rollout."""
        values, log_prob = map(self.policy.tensor, (rollout.value, rollout.turns.log_prob))
        advantage = self._advantages(rollout.reward, rollout.terminated, values)
        targets = (log_prob, advantage, advantage + values[:-1])
        score = scorer(self.policy, self._anchor, rollout.turns, self._saturation_coef)
        return score, Targets(*(column.flatten() for column in targets))
