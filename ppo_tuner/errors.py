"""The error that every part raises for a mistake the user can mend."""


class InputError(ValueError):
    """Bad settings, files or data. The message names the cause and the fix."""
