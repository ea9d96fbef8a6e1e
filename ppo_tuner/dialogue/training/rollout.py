"""Samples turns from policies, here or in several processes."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from ppo_tuner.dialogue.environment import Environment, Observation
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.training.act_sampling import sample_acts
from ppo_tuner.dialogue.training.rewards import Reward
from ppo_tuner.dialogue.training.workers import started

_Batch = TypeVar("_Batch")
# Plays so many turns in each of its dialogues.
Sampler = Callable[[int], _Batch]


class Turns(NamedTuple):
    """What one side saw and said. Each is [dialogue, ...], and in a rollout [time, ...]."""

    features: np.ndarray
    mask: np.ndarray
    chosen: np.ndarray
    log_prob: np.ndarray


class Rollout(NamedTuple):
    """The turns sampled for one update, and what they earned. Each field is [time, dialogue]."""

    turns: Turns
    reward: np.ndarray
    terminated: np.ndarray
    value: np.ndarray  # one more in time: of where each dialogue stopped


def probs_and_value(policy: Policy, obs: Observation) -> tuple[np.ndarray, np.ndarray]:
    logits, value = policy.outputs(policy.tensor(obs.features))
    return logits.contiguous().sigmoid_().cpu().numpy(), value.cpu().numpy()


def sample_turn(policy: Policy, obs: Observation, streams: np.ndarray) -> tuple[Turns, np.ndarray]:
    """Return a sampled turn for each dialogue, and the policy's value."""
    probs, value = probs_and_value(policy, obs)
    return Turns(*obs, *sample_acts(probs, obs.mask, streams)), value


def join(parts: Sequence[Any], combine: Callable[[Any], np.ndarray]) -> Any:
    """Combine the arrays of named tuples, however nested, field by field."""
    if isinstance(parts[0], np.ndarray):
        return combine(parts)
    return type(parts[0])(*(join(column, combine) for column in zip(*parts, strict=True)))


@torch.inference_mode()
def collect(
    environment: Environment,
    policy: Policy,
    reward: Reward,
    streams: np.ndarray,
    steps: int,
) -> Rollout:
    """Play `steps` turns in every dialogue."""
    turns, rewards, endings, values = [], [], [], []
    for _ in range(steps):
        said, value = sample_turn(policy, environment.observe(), streams)
        step = environment.step(said.chosen)
        turns.append(said)
        rewards.append(reward(said.features, said.chosen, step))
        endings.append(step.ended)
        values.append(value)
    values.append(probs_and_value(policy, environment.observe())[1])
    return Rollout(join(turns, np.array), np.array(rewards), np.array(endings), np.array(values))


def _serve(pipe: Connection, make: Callable[[np.ndarray], Sampler[Any]], seeds: np.ndarray) -> None:
    sample = make(seeds)
    while True:
        pipe.send(sample(pipe.recv()))


@contextlib.contextmanager
def parallel_sampler(
    make: Callable[[np.ndarray], Sampler[_Batch]], seeds: np.ndarray, processes: int
) -> Iterator[Sampler[_Batch]]:
    """Split the sampler `make(seeds)` over processes. Its weights must be in shared memory."""
    if processes == 1:
        yield make(seeds)
        return
    make(seeds[:1])(1)  # compiles here, not in every worker
    shares = np.array_split(seeds, min(processes, len(seeds)))
    with started(_serve, [(make, share) for share in shares]) as workers:

        def sample(steps: int) -> Any:
            workers.send(steps)
            return join(workers.gather(), lambda parts: np.concatenate(parts, 1))

        yield sample
