"""Answers real users with the simulator's tracker: `Bot`, sessions and back ends."""
