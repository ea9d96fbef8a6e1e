"""An NNI search space as a sequence of masked decisions, and back."""
