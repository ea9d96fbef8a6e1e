"""Schema-Guided Dialogue (Rastogi et al. 2020), and any services written in its format."""
