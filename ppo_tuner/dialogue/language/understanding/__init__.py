"""Reads English sentences as acts, for any schema.

Rules propose what a sentence may say, and a small network weighs the proposals. It sees how a
sentence matches the schema more than the schema's own words, so it serves services that it has
never met.
"""

from ppo_tuner.dialogue.language.understanding.understander import Understander

__all__ = ["Understander"]
