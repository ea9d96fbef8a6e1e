"""The system's side: its state tracker, back end, features and acts, and a rule policy."""
