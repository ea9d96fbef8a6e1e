"""Reads schemas and logged dialogues, and codes them as a corpus of integers."""
