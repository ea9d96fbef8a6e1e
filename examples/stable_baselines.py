"""Train against the agenda user with Stable-Baselines3 (pip install stable-baselines3).

python examples/stable_baselines.py [TURNS]
"""

import sys

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import ppo_tuner.dialogue  # noqa: F401 (registers the environment)

turns = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
torch.set_num_threads(1)

environments = make_vec_env(lambda: gymnasium.make("ppo_tuner/Dialogue-v0"), n_envs=16, seed=0)
model = PPO(
    "MultiInputPolicy",
    environments,
    n_steps=128,
    batch_size=256,
    n_epochs=3,
    learning_rate=2e-3,
    gamma=0.95,
    gae_lambda=0.6,
    ent_coef=0.01,
    seed=0,
)
# An action is 80 bits. At even odds a turn would hold 40 acts, so start with about 4.
torch.nn.init.constant_(model.policy.action_net.bias, -3)
model.learn(turns)

environment, successes = gymnasium.make("ppo_tuner/Dialogue-v0", split="test"), []
for seed in range(200):
    (observation, info), ended = environment.reset(seed=seed), False
    while not ended:
        action, _ = model.predict(observation, deterministic=True)
        observation, _, ended, _, info = environment.step(action)
    successes.append(info["success"])
print(f"Success on 200 test goals of {environment.unwrapped.data}: {np.mean(successes):.3f}")
