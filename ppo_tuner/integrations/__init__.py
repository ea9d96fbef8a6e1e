"""Adapters between a study and the systems that run its trials."""
