"""`ppo_tuner.dialogue.train`: sampling in several processes, and updating from it."""

import multiprocessing
import os
import queue
import signal
import threading
import time

import numpy as np
import pytest
import torch
from scenes import TextEnvironment

from ppo_tuner.dialogue import PPO, train


@pytest.fixture
def environment(town):
    environment = TextEnvironment(town)
    environment.reset()
    environment.step([])  # compiles here, not in every worker
    return environment


def sampled(environment, processes):
    torch.manual_seed(0)
    return train.sample(environment, PPO(is_train=True), 150, processes)


def test_processes_share_the_batch_and_meet_different_dialogues(environment):
    batch = sampled(environment, 3)
    assert batch._fields == ("state", "action", "reward", "next_state", "mask")
    assert 150 <= len(batch.state) < 150 + 3 * 21
    assert batch.mask[-1] == 0
    ends = np.flatnonzero(np.array(batch.mask) == 0) + 1
    dialogues = [part.tobytes() for part in np.split(np.stack(batch.state), ends[:-1])]
    assert len(set(dialogues)) == len(dialogues)
    for turn in np.flatnonzero(batch.mask):
        assert (batch.next_state[turn] == batch.state[turn + 1]).all()
    assert np.array_equal(sampled(environment, 3).action, batch.action)
    assert multiprocessing.active_children() == []


def test_a_sampler_puts_its_buffer_and_then_waits(environment):
    results, release = queue.Queue(), threading.Event()
    worker = threading.Thread(
        target=train.sampler, args=(7, results, release, environment, PPO(), 5)
    )
    worker.start()
    pid, buffer = results.get(timeout=120)
    assert worker.is_alive()
    release.set()
    worker.join()
    assert (pid, len(buffer)) == (7, 20)  # one whole dialogue of silence
    assert not np.any(buffer.get_batch().action)


class Failing:
    def __init__(self, how):
        self.how, self.first = how, multiprocessing.Semaphore(1)

    def reset(self):
        if self.first.acquire(block=False):
            time.sleep(600)  # the other worker's fault must not wait for this one
        self.how()


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "died with exit code -9"),
    ],
)
def test_a_failed_worker_is_an_error(how, words):
    with pytest.raises(RuntimeError, match=words):
        train.sample(Failing(how), PPO(), 10, 2)
    assert multiprocessing.active_children() == []


@pytest.mark.slow
def test_updates_improve_a_fresh_policy(environment):
    torch.manual_seed(0)
    policy = PPO(is_train=True)
    before = np.mean(train.sample(environment, policy, 2000, 2).reward)
    for epoch in range(8):
        train.update(environment, policy, 1024, epoch, 2)
    assert np.mean(train.sample(environment, policy, 2000, 2).reward) > before + 0.15


def test_update_refuses_another_policys_vectors():
    with pytest.raises(ValueError, match=r"\(4, 340\).*this policy's vector"):
        PPO().update(0, 4, torch.zeros(4, 340), torch.zeros(4, 209), torch.zeros(4), torch.ones(4))
