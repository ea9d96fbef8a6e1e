"""Realistic users for schema-guided services, and the system with the full layout to serve them."""
