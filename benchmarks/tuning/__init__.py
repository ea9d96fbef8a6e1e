"""The parts of `tuners.py`."""
