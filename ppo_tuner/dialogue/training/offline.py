"""Trains a system from logged dialogues alone, against user models learned from them."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.environment import (
    LOGGED,
    USER,
    Demonstrations,
    Observation,
    Step,
    TwoAgentEnvironment,
)
from ppo_tuner.dialogue.pairing import FixedUserEnvironment
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.training.act_sampling import random_streams, sample_acts
from ppo_tuner.dialogue.training.cloning import clone
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.training.rollout import Rollout, Sampler, collect, probs_and_value
from ppo_tuner.dialogue.training.side import new_policy
from ppo_tuner.rl.seeding import seeded

_MOST_TURNS = 20_000  # that one user model learns from


def disagreement(probs: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the largest std, over the allowed acts, of `probs` [model, dialogue, act]."""
    std: np.ndarray = (probs.std(0) * mask).max(-1)
    return std


class EnsembleEnvironment(FixedUserEnvironment):
    """An environment in which each seed meets one of the user models.

    `disagreements` gains a row at every step.
    """

    def __init__(
        self, sides: TwoAgentEnvironment, users: Sequence[Policy], seeds: np.ndarray
    ) -> None:
        super().__init__(sides, self._speak)
        self._users, self._streams = users, random_streams(seeds, 1)
        self._assigned = (seeds % np.uint64(len(users))).astype(int), np.arange(len(seeds))
        self.disagreements: list[np.ndarray] = []

    def _speak(self, obs: Observation) -> np.ndarray:
        turn = obs.mask.any(1)
        own = Observation(obs.features[turn], obs.mask[turn])
        probs = np.zeros((len(self._users), *obs.mask.shape), np.float32)
        probs[:, turn] = [probs_and_value(user, own)[0] for user in self._users]
        self._last = probs, obs.mask
        streams = self._streams[turn]  # a user who is silent draws nothing
        chosen = np.zeros_like(obs.mask)
        chosen[turn] = sample_acts(probs[self._assigned][turn], own.mask, streams)[0]
        self._streams[turn] = streams
        return chosen

    def step(self, chosen: np.ndarray) -> Step:
        step = super().step(chosen)
        self.disagreements.append(disagreement(*self._last))
        return step


class OfflineTrainer(Trainer):
    """Trains the system against an ensemble of cloned users, at a cost where they disagree."""

    algorithm = "offline"
    _models_users = True

    def _prepare(self) -> None:
        super()._prepare()
        logs = self._world.demonstrations(USER)
        self._users = [
            self._learn_user(logs, nth) for nth in range(self.settings.offline.ensemble_size)
        ]

    def _learn_user(self, logs: Demonstrations, nth: int) -> Policy:
        """Clone a user from its own start and resample, so users differ where logs are thin."""
        random, turns = np.random.default_rng([self._seed, nth]), len(logs.chosen)
        rows = random.integers(turns, size=min(turns, _MOST_TURNS))
        with seeded(int(random.integers(2**32))):
            user = new_policy(self._world, self.settings.policy, USER).to(self._device)
        sample = Demonstrations(*(column[rows] for column in logs))
        # Unweighted, since it is to be sampled from as people spoke.
        clone(user, sample, self.settings.cloning_epochs, weight=1.0)
        return user

    def _sampler(self, seeds: np.ndarray) -> Sampler[Rollout]:
        sides = self._world.two_agent_environment(LOGGED, seeds, self.settings.mishear_rate)
        environment = EnsembleEnvironment(sides, self._users, seeds)
        streams = random_streams(seeds, 0)

        def sample(steps: int) -> Rollout:
            environment.disagreements.clear()
            rollout = collect(environment, self.policy, self._reward, streams, steps)
            cost = self.settings.offline.disagreement_cost * np.array(environment.disagreements)
            return rollout._replace(reward=rollout.reward - cost)

        return sample
