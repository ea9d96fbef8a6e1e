"""MultiWOZ as ConvLab-2 plays it: its acts, its evaluator, and the loop of its dialogues."""
