"""MultiWOZ's database and goals, and the built-in town, which has its shape."""
