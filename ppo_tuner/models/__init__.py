"""Network building blocks that trials choose from."""
