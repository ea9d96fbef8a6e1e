"""The system's side: its state tracker, features and acts, and a rule policy."""
