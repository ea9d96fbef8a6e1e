"""The tuner as a sampler for Optuna."""
