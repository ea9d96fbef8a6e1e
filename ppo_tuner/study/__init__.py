"""A study: its trials, its settings, and the journal that stores them."""
