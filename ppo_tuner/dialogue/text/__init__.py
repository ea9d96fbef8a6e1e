"""Dialogues in plain words: to watch, and to take part in."""
