"""Task-oriented dialogue policies: worlds, training and evaluation."""
