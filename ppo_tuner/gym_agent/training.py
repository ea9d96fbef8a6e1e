"""Trains an agent by PPO: collect, estimate advantages, update."""

import statistics
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.wrappers.utils import RunningMeanStd
from torch import Tensor

from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent.agent import Agent
from ppo_tuner.gym_agent.environments import make_batch
from ppo_tuner.gym_agent.settings import NUM_ENVS, VECTOR, Settings
from ppo_tuner.models.robotics import LinearValue
from ppo_tuner.rl.adam import Adam
from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.ppo import Diagnostics, Scores, Targets, ppo_update
from ppo_tuner.rl.seeding import seeded

_STAGES = 10


class Rollout(NamedTuple):
    """The steps sampled for one update. Each field is [time, environment, ...]."""

    states: Tensor
    chosen: Tensor
    log_prob: Tensor
    reward: Tensor
    ended: Tensor
    truncated_states: Tensor  # where the time limit ended an episode; zeros elsewhere
    cut_short: Tensor


class Progress(NamedTuple):
    """How far a training has come, with its latest return and diagnostics."""

    steps: int
    mean_return: float
    diagnostics: Diagnostics | None  # None before the first update


class Trainer:
    """Trains an agent by PPO in several copies of one environment."""

    def __init__(
        self, name: str, settings: Settings, seed: int, budget: int, limit: int | None = None
    ) -> None:
        """`budget` is in steps, and is rounded up to a multiple of `NUM_ENVS`.

        `limit` is the most steps of an episode, in place of the environment's own.
        """
        self.settings, self.budget, self.steps = settings, budget, 0
        self._envs = envs = make_batch(name, NUM_ENVS, limit)
        with seeded(seed):
            self.agent = Agent(envs.single_observation_space, envs.single_action_space, settings)
        self._optimizer = Adam(self.agent.parameters(), rate=settings.learning_rate)
        self._generator = torch.Generator().manual_seed(seed)
        seeds = np.random.SeedSequence(seed).generate_state(NUM_ENVS)
        self._obs = envs.reset(seed=seeds.tolist())[0]
        self._observations = RunningMeanStd(shape=self._obs.shape[1:])
        self._returns = RunningMeanStd()
        self._total, self._discounted = np.zeros(NUM_ENVS), np.zeros(NUM_ENVS)
        self._finished: list[float] = []  # the returns of episodes that no report has counted
        self._latest: list[float] = []  # those that the last report counted
        self._stages = 0
        self._diagnostics: Diagnostics | None = None

    def run(self) -> Iterator[Progress]:
        """Spend the budget, pausing after each tenth, be that in the middle of a batch."""
        while (left := self.budget - self.steps) > 0:
            self._optimizer.set_rate(self.settings.learning_rate * left / self.budget)
            taken = []
            for _ in range(min(self.settings.batch_steps // NUM_ENVS, -(-left // NUM_ENVS))):
                yield from self._ended_stages()
                taken.append(self._step())
                self.steps += NUM_ENVS
            self._diagnostics = self._update(Rollout(*map(torch.stack, zip(*taken, strict=True))))
            if not all(weights.isfinite().all() for weights in self.agent.parameters()):
                raise InputError("Training diverged. Lower learning_rate.")
        yield from self._ended_stages()
        self._envs.close()

    def _ended_stages(self) -> Iterator[Progress]:
        """Yield one report for each tenth that has none, since trials are compared by its number.

        Its return is that of the episodes that have ended in that tenth, or else the last one
        again. Until an episode has ended, it is what those under way have earned.
        """
        while self._stages < min(self.steps * _STAGES // self.budget, _STAGES):
            self._stages += 1
            if self._finished:
                self._latest, self._finished = self._finished, []
            mean = statistics.mean(self._latest or self._total.tolist())
            yield Progress(self.steps, mean, self._diagnostics)

    @torch.no_grad()
    def _step(self) -> tuple[Tensor, ...]:
        agent = self.agent
        if agent.kind == VECTOR:
            self._observations.update(self._obs)
            agent.get_buffer("centre").copy_(torch.tensor(self._observations.mean))
            agent.get_buffer("spread").copy_(torch.tensor(self._observations.var + 1e-8).sqrt())
        states = agent.encode(self._obs)
        options, _ = agent(states)
        chosen = options.sample(self._generator)
        self._obs, reward, terminated, truncated, info = self._envs.step(
            agent.actions.for_environment(chosen)
        )
        ended, cut_short = terminated | truncated, truncated & ~terminated
        truncated_states = torch.zeros_like(states)
        if cut_short.any():
            truncated_states[torch.tensor(cut_short)] = agent.encode(
                np.stack(info["final_obs"][cut_short])
            )
        scaled = torch.tensor(self._scale(reward, ended), dtype=torch.float32)
        log_prob = options.log_prob(chosen).sum(-1)
        return (
            states,
            chosen,
            log_prob,
            scaled,
            torch.tensor(ended),
            truncated_states,
            torch.tensor(cut_short),
        )

    def _scale(self, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """Divide rewards by the std of returns, so that the defaults suit any unit of reward."""
        self._total += reward
        self._discounted = self.settings.gamma * self._discounted + reward
        self._returns.update(self._discounted)
        self._finished += self._total[ended].tolist()
        self._total[ended] = self._discounted[ended] = 0
        scaled: np.ndarray = (reward / np.sqrt(self._returns.var + 1e-8)).clip(-10, 10)
        return scaled

    def _update(self, rollout: Rollout) -> Diagnostics:
        agent, settings = self.agent, self.settings
        states, chosen = rollout.states.flatten(0, 1), rollout.chosen.flatten(0, 1)
        with torch.no_grad():
            values = agent(states)[1].view_as(rollout.reward)
            # A time limit is no true ending: what would have followed is estimated.
            rewards = rollout.reward.clone()
            if rollout.cut_short.any():
                rewards[rollout.cut_short] += (
                    settings.gamma * agent(rollout.truncated_states[rollout.cut_short])[1]
                )
            advantage = gae(
                rewards=rewards,
                values=values,
                terminated=rollout.ended,
                last_value=agent(agent.encode(self._obs))[1],
                gamma=settings.gamma,
                gae_lambda=settings.gae_lambda,
            ).flatten()
        returns = advantage + values.flatten()

        def score(rows: Tensor) -> Scores:
            options, value = agent(states[rows])
            return Scores(options.log_prob(chosen[rows]).sum(-1), options.entropy().sum(-1), value)

        targets = Targets(rollout.log_prob.flatten(), advantage, returns)
        diagnostics = ppo_update(score, targets, self._optimizer, settings, self._generator)
        if isinstance(agent.critic, LinearValue):
            # A batch mixes episodes. Shuffled, its row numbers tell the fit nothing.
            order = torch.randperm(len(states), generator=self._generator)
            agent.critic.fit(states[order], returns[order])
        return diagnostics
