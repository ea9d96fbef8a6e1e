"""Chooses the next configuration to try, from the trials so far."""
