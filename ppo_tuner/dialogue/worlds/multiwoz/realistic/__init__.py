"""Realistic users, their judge, and the system that has the acts to serve them."""
