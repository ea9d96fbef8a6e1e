"""Scripts behind the figures in docs/benchmarks.md.

Run one from the top of the checkout, as in `python -m benchmarks.tuner.tuners`.
"""
