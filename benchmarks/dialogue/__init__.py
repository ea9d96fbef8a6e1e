"""Benchmarks of the simulator and of the policies trained in it."""
