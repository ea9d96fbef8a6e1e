"""The user's side: its state, the scripted user, and the features of a learned user."""
