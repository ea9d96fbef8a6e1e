"""A whole search from a config: checks, progress, the finals and the results folder."""
