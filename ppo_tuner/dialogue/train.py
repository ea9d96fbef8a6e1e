"""Sampling in several processes, with the calls of ConvLab-2's `policy.ppo.train`.

`env` has `reset()`, giving a state, and `step(acts)`, giving `(state, reward, done)`.
"""

import math
import multiprocessing
import random
import sys
import threading
import traceback
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import numpy as np
import torch

from ppo_tuner.dialogue.convlab.agent import PPO
from ppo_tuner.errors import InputError

__all__ = ["sample", "sampler", "update"]

_LONGEST_DIALOGUE = 50
# A forked worker starts at once; a spawned one spends seconds on imports, every epoch.
_PROCESSES: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


class Transition(NamedTuple):
    state: Any
    action: Any
    reward: Any
    next_state: Any
    mask: Any  # 0 where a dialogue ends


class Memory:
    def __init__(self) -> None:
        self.memory: list[Transition] = []

    def __len__(self) -> int:
        return len(self.memory)

    def append(self, other: "Memory") -> None:
        self.memory += other.memory

    def get_batch(self) -> Transition:
        """One tuple a field."""
        return Transition(*zip(*self.memory, strict=True))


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
    return turns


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


def _work(pid: int, pipe: Connection, seed: int, env: Any, policy: PPO, batchsz: int) -> None:
    torch.set_num_threads(1)  # a forked process must not use its parent's thread pool
    # ConvLab-2's user draws from these, and each worker must meet other goals.
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    sent = threading.Event()
    sent.set()  # a pipe has taken everything by the time `send` returns
    try:
        sampler(pid, _Outbox(pipe), sent, env, policy, batchsz)
    except Exception:
        pipe.send([pid, traceback.format_exc()])


def _gather(workers: dict[Connection, Any]) -> list[Memory]:
    """A pipe each, unlike one queue, reads as closed when its worker dies."""
    buffers: dict[int, Memory] = {}
    waiting = list(workers)
    while waiting:
        wait(waiting, timeout=1)
        for pipe in [pipe for pipe in waiting if not workers[pipe].is_alive() or pipe.poll()]:
            waiting.remove(pipe)
            try:
                if not pipe.poll():  # the worker's own children hold it open
                    raise EOFError
                pid, result = pipe.recv()
            except (EOFError, OSError):
                workers[pipe].join(5)
                code = workers[pipe].exitcode
                raise RuntimeError(f"A sampling worker died with exit code {code}.") from None
            if isinstance(result, str):
                raise RuntimeError(f"Sampling worker {pid} failed:\n{result}")
            buffers[pid] = result
    return [buffers[pid] for pid in sorted(buffers)]


def sample(env: Any, policy: PPO, batchsz: int, process_num: int) -> Transition:
    """About `batchsz` turns, split evenly over processes. `torch.manual_seed` fixes them."""
    if batchsz < 1 or process_num < 1:
        raise InputError(f"batchsz is {batchsz} and process_num {process_num}. Give at least 1.")
    policy.vector.state_vectorize({"belief_state": {}})  # compiles here, not in every worker
    share, workers = math.ceil(batchsz / process_num), {}
    try:
        for pid, seed in enumerate(torch.randint(2**32, (process_num,)).tolist()):
            ours, theirs = _PROCESSES.Pipe(duplex=False)
            arguments = pid, theirs, seed, env, policy, share
            worker = _PROCESSES.Process(target=_work, args=arguments, daemon=True)
            worker.start()
            workers[ours] = worker
            theirs.close()
        merged = Memory()
        for buffer in _gather(workers):
            merged.append(buffer)
        return merged.get_batch()
    finally:
        for pipe, worker in workers.items():
            worker.kill()
            worker.join()
            pipe.close()


def update(env: Any, policy: PPO, batchsz: int, epoch: int, process_num: int) -> None:
    """Sample, then make one PPO update."""
    batch = sample(env, policy, batchsz, process_num)
    s, a, r, mask = (
        torch.from_numpy(np.stack(column))
        for column in (batch.state, batch.action, batch.reward, batch.mask)
    )
    policy.update(epoch, len(s), s, a, r, mask)
