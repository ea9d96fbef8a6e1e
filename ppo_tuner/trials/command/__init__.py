"""Any command as a trial: it gets its parameters as arguments, and its output tells its score."""
