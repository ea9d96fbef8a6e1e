"""Trains the understander, and reads the turns on which it is trained and scored."""
