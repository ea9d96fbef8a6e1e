"""Warm starts: the results of an earlier search, read and placed in the present space."""
