"""Answers users outside the simulator in MultiWOZ's domains, from any back end."""
