"""The exceptions that all layers of the program share."""


class BssError(Exception):
    """An error that the user can act on. Its message names the cause and the remedy."""


class Cancelled(BaseException):
    """Raised by a progress callback to stop a job. `except Exception` does not catch it."""
