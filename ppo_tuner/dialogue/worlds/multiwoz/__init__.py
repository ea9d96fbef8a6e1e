"""MultiWOZ's seven domains at the level of dialogue acts, as ConvLab-2 plays them."""
