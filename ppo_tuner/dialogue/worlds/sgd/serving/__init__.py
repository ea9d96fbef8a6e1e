"""Serves schema-guided services to users outside the simulator, with any back end."""
