"""Benchmarks of a running bot."""
