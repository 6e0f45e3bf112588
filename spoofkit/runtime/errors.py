"""The error that the user can put right."""


class SpoofkitError(ValueError):
    """Bad input or a refused request. The command line prints it without a traceback."""
