"""The user's side: its goal, the agenda user, and the state of a learned user."""
