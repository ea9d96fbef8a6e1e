"""The one simulator: a user, a tracker, features and acts, a judge and a rule policy."""
