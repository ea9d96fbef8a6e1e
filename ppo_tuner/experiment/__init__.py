"""Starts, watches and finishes an NNI experiment."""
