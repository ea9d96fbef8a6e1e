"""Turns a CPU second with the agenda user, on one thread, beside ConvLab-2's in the same run.

python -m benchmarks.dialogue.speed                  (see peer.py for ConvLab-2)
python -m benchmarks.dialogue.speed --alone [--data MULTIWOZ]
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from benchmarks.dialogue import peer
from benchmarks.harness import AGENDA, header, row, train
from ppo_tuner.common.defaults import DEFAULT_TURNS
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training import ppo
from ppo_tuner.dialogue.training.rewards import make_reward
from ppo_tuner.dialogue.training.rollout import collect
from ppo_tuner.dialogue.worlds import open_world

NUM_ENVS = Settings().ppo.batch_turns // 8


class Clock(Counter):
    """CPU seconds by name."""

    def timing(self, name, function):
        def timed(*args, **kwargs):
            start = time.process_time()
            result = function(*args, **kwargs)
            self[name] += time.process_time() - start
            return result

        return timed

    def watch(self, environment):
        environment.observe = self.timing("simulator", environment.observe)
        environment.step = self.timing("simulator", environment.step)
        return environment


def profile_training(world, turns):
    """A training in the basic layout, and the seconds of its parts."""
    clock, make = Clock(), world.environment
    trainer = ppo.Trainer(world, Settings(realistic_share=0), 0, turns)
    with (
        mock.patch.object(world, "environment", lambda *args: clock.watch(make(*args))),
        mock.patch.object(ppo, "collect", clock.timing("sampling", collect)),
    ):
        clock.timing("training", list)(trainer.run())
    return trainer.policy, clock


def simulator_alone(world, policy, steps):
    """Replays a trained policy's turns: short dialogues, and so many new goals."""
    seeds = dialogue_seeds(1, NUM_ENVS)
    environment = world.environment("train", seeds)
    reward = make_reward(Settings().rewards, policy.layout)
    turns = collect(environment, policy, reward, seeds.copy(), steps).turns.chosen
    environment, start = world.environment("train", seeds), time.process_time()
    for chosen in turns:
        environment.observe()
        environment.step(chosen)
    return steps * NUM_ENVS / (time.process_time() - start)


def convlab_sampling(policy, turns):
    """The loop of ConvLab-2's sampler, in this process. Returns the batch and its seconds."""
    environment, batch = peer.training_environment(), []
    start = time.process_time()
    while len(batch) < turns:
        state, done = environment.reset(), False
        while not done:
            vector = policy.vector.state_vectorize(state)
            acts = policy.predict(state)
            state, reward, done = environment.step(acts)
            policy.vector.state_vectorize(state)
            batch.append((vector, policy.vector.action_vectorize(acts), reward, not done))
    return batch, time.process_time() - start


def convlab_rates():
    """Stock training, and memoised sampling, in turns a second."""
    from convlab2.policy.ppo import ppo as theirs

    with mock.patch.object(theirs, "init_logging_handler"):  # it would write into its checkout
        policy = theirs.PPO(is_train=True)
    peer.seed_all(0)
    # Its recipe starts from a cloned policy. Random weights say 100 acts a turn, which is slower.
    _imitate_its_rules(policy)
    batch, sampling = convlab_sampling(policy, 1024)
    columns = [
        torch.tensor(np.array(column), dtype=torch.float32) for column in zip(*batch, strict=True)
    ]
    start = time.process_time()
    policy.update(0, len(batch), *columns)
    stock = len(batch) / (sampling + time.process_time() - start)

    peer.memoise_queries()
    peer.seed_all(1)
    convlab_sampling(policy, 5000)
    peer.seed_all(1)  # the same dialogues again, so that every query is remembered
    batch, sampling = convlab_sampling(policy, 5000)
    return stock, len(batch) / sampling


def _imitate_its_rules(policy):
    from convlab2.policy.rule.multiwoz import RulePolicy
    from convlab2.util.multiwoz.dbquery import Database

    teacher, environment, pairs = RulePolicy(character="sys"), peer.training_environment(), []
    with mock.patch.object(Database, "query", Database.query):
        peer.memoise_queries()
        while len(pairs) < 1500:
            state, done = environment.reset(), False
            teacher.init_session()
            while not done:
                vector, acts = policy.vector.state_vectorize(state), teacher.predict(state)
                pairs.append((vector, policy.vector.action_vectorize(acts)))
                state["system_action"] = acts
                state, _, done = environment.step(acts)
    states, actions = (
        torch.tensor(np.array(c), dtype=torch.float32) for c in zip(*pairs, strict=True)
    )
    optimizer = torch.optim.Adam(policy.policy.parameters(), 0.01)
    for _ in range(200):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            policy.policy(states), actions
        ).backward()
        optimizer.step()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true", help="leave ConvLab-2 out")
    parser.add_argument("--data", type=Path, help="with --alone; otherwise ConvLab-2's is used")
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    data = arguments.data if arguments.alone else peer.start()
    world, turns = open_world(data), arguments.turns
    profile_training(world, 1)  # loads the kernels

    policy, clock = profile_training(world, turns)
    with tempfile.TemporaryDirectory() as folder:
        whole = train(data, folder, *AGENDA, "--turns", turns, realistic_share=0)[1]
    simulator = simulator_alone(world, policy, steps=max(turns // NUM_ENVS // 2, 1))
    stock, memoised = (np.nan, np.nan) if arguments.alone else convlab_rates()

    header("Turns a CPU second", "Ours", "ConvLab-2", "Ratio")
    row("The simulator alone", f"{simulator:,.0f}", "", "")
    for name, ours, theirs in (
        ("Sampling, against memoised", turns / clock["sampling"], memoised),
        ("Training, against stock", turns / clock["training"], stock),
        ("The same with our start-up and final scoring", turns / whole, stock),
    ):
        row(name, f"{ours:,.0f}", f"{theirs:,.1f}", f"{ours / theirs:,.0f}")
    print()
    header("Part of `ppo-tuner train`", "CPU seconds")
    row("Simulator", f"{clock['simulator']:.1f}")
    row("Policy, while sampling", f"{clock['sampling'] - clock['simulator']:.1f}")
    row("PPO updates", f"{clock['training'] - clock['sampling']:.1f}")
    row("Imports, loading and final scoring", f"{whole - clock['training']:.1f}")
