"""The errors that cross layers."""


class BssError(Exception):
    """Something the user can act on. The message names the cause and the remedy."""


class Cancelled(BaseException):
    """Raised by a progress callback to stop work. Handlers of ordinary errors let it pass."""
