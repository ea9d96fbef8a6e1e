"""The surrogate: a Gaussian process of the results, and the acquisition function on it."""
