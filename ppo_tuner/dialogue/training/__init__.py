"""Ways to train a dialogue policy."""
