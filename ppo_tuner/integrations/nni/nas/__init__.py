"""The tuner as a strategy for `nni.nas`."""
