"""All that knows of NNI: its callbacks, its manager, its files, and mends for its faults."""
