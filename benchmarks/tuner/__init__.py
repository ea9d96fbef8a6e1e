"""Benchmarks of the search, and of the engines that run its trials."""
