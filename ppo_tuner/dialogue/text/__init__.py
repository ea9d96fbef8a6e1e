"""Puts the acts of any world into plain words, and reads those that a person types."""

from ppo_tuner.dialogue.text.conversation import Transcript, transcribe

__all__ = ["Transcript", "transcribe"]
