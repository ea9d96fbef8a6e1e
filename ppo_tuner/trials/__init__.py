"""The built-in trials. Each is a function from parameters to metrics, and a script for NNI."""
