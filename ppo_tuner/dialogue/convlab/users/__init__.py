"""ConvLab-2's agenda user, and the learned user who can take its place."""
