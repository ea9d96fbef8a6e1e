"""Trains a system from logged dialogues alone, against user models learned from them."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.environment import (
    LOGGED,
    USER,
    Demonstrations,
    Duet,
    Observation,
    Step,
)
from ppo_tuner.dialogue.pairing import Facing
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.training.cloning import clone
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.training.rollout import (
    Rollout,
    Sampler,
    chances_and_value,
    collect,
    draw,
    random_streams,
)
from ppo_tuner.dialogue.training.side import new_policy
from ppo_tuner.rl.seeding import seeded

_MOST_TURNS = 20_000  # that one user model learns from


def disagreement(chances: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The largest spread, over the allowed acts, of `chances` [model, dialogue, act]."""
    spread: np.ndarray = (chances.std(0) * mask).max(-1)
    return spread


class Modelled(Facing):
    """Each place meets one of the user models. `doubts` gains a row at every step."""

    def __init__(self, duet: Duet, users: Sequence[Policy], seeds: np.ndarray) -> None:
        super().__init__(duet, self._speak)
        self._users, self._streams = users, random_streams(seeds, 1)
        self._met = (seeds % np.uint64(len(users))).astype(int), np.arange(len(seeds))
        self.doubts: list[np.ndarray] = []

    def _speak(self, seen: Observation) -> np.ndarray:
        turn = seen.mask.any(1)
        own = Observation(seen.features[turn], seen.mask[turn])
        chances = np.zeros((len(self._users), *seen.mask.shape), np.float32)
        chances[:, turn] = [chances_and_value(user, own)[0] for user in self._users]
        self._last = chances, seen.mask
        streams = self._streams[turn]  # a silent place draws nothing, whatever its neighbours do
        chosen = np.zeros_like(seen.mask)
        chosen[turn] = draw(chances[self._met][turn], own.mask, streams)[0]
        self._streams[turn] = streams
        return chosen

    def step(self, chosen: np.ndarray) -> Step:
        step = super().step(chosen)
        self.doubts.append(disagreement(*self._last))
        return step


class OfflineTrainer(Trainer):
    algorithm = "offline"
    _models_users = True

    def _prepare(self) -> None:
        super()._prepare()
        logs = self._world.demonstrations(USER)
        self._users = [self._learn_user(logs, nth) for nth in range(self.settings.ensemble_size)]

    def _learn_user(self, logs: Demonstrations, nth: int) -> Policy:
        """Each starts elsewhere and sees its own resample, so they differ where logs are thin."""
        random, turns = np.random.default_rng([self._seed, nth]), len(logs.chosen)
        rows = random.integers(turns, size=min(turns, _MOST_TURNS))
        with seeded(int(random.integers(2**32))):
            user = new_policy(self._world, self.settings, USER).to(self._device)
        sample = Demonstrations(*(column[rows] for column in logs))
        # Unweighted, since it is to be sampled from as people spoke.
        clone(user, sample, self.settings.cloning_epochs, weight=1.0)
        return user

    def _sampler(self, seeds: np.ndarray) -> Sampler[Rollout]:
        duet = self._world.duet(LOGGED, seeds, self.settings.mishear_rate)
        environment, streams = Modelled(duet, self._users, seeds), random_streams(seeds, 0)

        def sample(steps: int) -> Rollout:
            environment.doubts.clear()
            rollout = collect(environment, self.policy, streams, steps)
            cost = self.settings.disagreement_cost * np.array(environment.doubts)
            return rollout._replace(reward=rollout.reward - cost)

        return sample
