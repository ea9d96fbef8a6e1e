"""Sampling in several processes, with the calls of ConvLab-2's `policy.ppo.train`.

`env` has `reset()`, giving a state, and `step(acts)`, giving `(state, reward, done)`.
"""

import math
import random
import threading
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
import torch

from ppo_tuner.dialogue.convlab.agent import PPO
from ppo_tuner.dialogue.training.workers import started
from ppo_tuner.errors import InputError
from ppo_tuner.rl.torch_state import default_state

__all__ = ["sample", "sampler", "update"]

_LONGEST_DIALOGUE = 50
# ConvLab's evaluator gives these in every turn: by default, while a domain is done, while all are.
_TURN_COST = -1
_EVALUATORS_REWARDS = _TURN_COST, 5, 40


class Transition(NamedTuple):
    """One sampled turn, with ConvLab-2's names for its fields."""

    state: Any
    action: Any
    reward: Any
    next_state: Any
    mask: Any  # 0 where a dialogue ends


class Memory:
    """The buffer of turns that one sampler fills."""

    def __init__(self) -> None:
        self.memory: list[Transition] = []

    def __len__(self) -> int:
        return len(self.memory)

    def append(self, other: "Memory") -> None:
        self.memory += other.memory

    def get_batch(self) -> Transition:
        """Return the transitions as one tuple for each field."""
        return Transition(*zip(*self.memory, strict=True))


def _paid_once(env: Any, turns: list[Transition]) -> list[Transition]:
    """Pay a ConvLab evaluator's rewards for success only in the last turn, or stalling would pay.

    Inside a wrapper, the evaluator is known by its rewards. Any others are the caller's own.
    """
    has_evaluator = getattr(env, "evaluator", None) is not None
    if not (has_evaluator or all(turn.reward in _EVALUATORS_REWARDS for turn in turns)):
        return turns
    earlier = [turn._replace(reward=_TURN_COST) if turn.reward > 0 else turn for turn in turns[:-1]]
    return [*earlier, turns[-1]]


def _play(env: Any, policy: PPO) -> list[Transition]:
    state = env.reset()
    policy.init_session()
    vector, turns = policy.vector.state_vectorize(state), []
    for turn in range(1, _LONGEST_DIALOGUE + 1):
        acts, bits = policy.decide(state)
        state, reward, done = env.step(acts)
        next_vector = policy.vector.state_vectorize(state)
        # A cut counts as an ending, or the next dialogue's rewards would flow into this one.
        goes_on = not done and turn < _LONGEST_DIALOGUE
        turns.append(Transition(vector, bits, reward, next_vector, int(goes_on)))
        vector = next_vector
        if done:
            break
    return _paid_once(env, turns)


def sampler(pid: int, queue: Any, evt: Any, env: Any, policy: PPO, batchsz: int) -> None:
    """Play whole dialogues for at least `batchsz` turns, put `[pid, buffer]`, and wait."""
    buffer = Memory()
    while len(buffer) < batchsz:
        buffer.memory += _play(env, policy)
    queue.put([pid, buffer])
    evt.wait()


class _Outbox(NamedTuple):
    pipe: Connection

    def put(self, message: Any) -> None:
        self.pipe.send(message)


def _work(pipe: Connection, pid: int, seed: int, env: Any, policy: PPO, batchsz: int) -> None:
    # ConvLab-2's user draws from these, and each worker must meet other goals.
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    sent = threading.Event()
    sent.set()  # a pipe has taken everything by the time `send` returns
    sampler(pid, _Outbox(pipe), sent, env, policy, batchsz)


def sample(env: Any, policy: PPO, batchsz: int, process_num: int) -> Transition:
    """Sample about `batchsz` turns, split evenly over processes. `torch.manual_seed` fixes them."""
    if batchsz < 1 or process_num < 1:
        raise InputError(f"batchsz is {batchsz} and process_num {process_num}. Give at least 1.")
    policy.vector.state_vectorize({"belief_state": {}})  # compiles here, not in every worker
    share = math.ceil(batchsz / process_num)
    with default_state():  # not around the workers, where `env` runs as its caller has set torch
        seeds = torch.randint(2**32, (process_num,)).tolist()
    jobs = [(pid, seed, env, policy, share) for pid, seed in enumerate(seeds)]
    merged = Memory()
    with started(_work, jobs) as workers:
        for _pid, buffer in workers.gather():
            merged.append(buffer)
    return merged.get_batch()


def update(env: Any, policy: PPO, batchsz: int, epoch: int, process_num: int) -> None:
    """Sample, then make one PPO update."""
    batch = sample(env, policy, batchsz, process_num)
    s, a, r, mask = (
        torch.from_numpy(np.stack(column))
        for column in (batch.state, batch.action, batch.reward, batch.mask)
    )
    policy.update(epoch, len(s), s, a, r, mask)
