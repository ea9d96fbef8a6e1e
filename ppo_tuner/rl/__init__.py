"""The mathematics of PPO, shared by the tuner and the trainers."""
