"""The problems, contenders and stores that the tuner's benchmarks share."""
