"""A bot over HTTP: a chat page, and Rasa's REST channel."""
