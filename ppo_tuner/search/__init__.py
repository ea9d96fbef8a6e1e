"""The ask/tell engine behind the tuner. It knows nothing of NNI."""
