"""Schema-Guided Dialogue, and any logs in its format."""
