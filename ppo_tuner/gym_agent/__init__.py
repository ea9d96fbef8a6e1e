"""PPO on any Gymnasium environment."""
