"""Scripts that NNI runs: parameters in, metrics out."""
