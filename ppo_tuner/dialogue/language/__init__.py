"""Puts acts into plain words, and reads those that a person types."""
