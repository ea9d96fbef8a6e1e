"""The LSTM policy that writes configurations, and the PPO learner that trains it."""
