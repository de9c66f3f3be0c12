"""Turns the exceptions raised while reading a file into messages that a user can act on.

An exception that indicates a bug in this program is not disguised as a damaged file.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb
from types import NoneType

import numpy as np

from bss_gui.core.errors import BssError

# A TypeError with such a message comes from a wrong call, which no file can cause.
_WRONG_CALL = re.compile(r"keyword argument|positional argument|is not callable|multiple values")
# A library may return any of these for a corrupt header field, which causes an AttributeError
# later.
_FIELD_TYPES = (NoneType, str, bytes, int, float, tuple, list, dict, np.ndarray, np.generic)


def is_bug(error: Exception) -> bool:
    """Whether no file could cause this error, so that our code is wrong or a library is too old."""
    *_, (frame, _) = walk_tb(error.__traceback__)
    in_our_code = frame.f_globals.get("__name__", "").startswith("bss_gui.")
    if isinstance(error, AttributeError):
        return in_our_code and not isinstance(error.obj, _FIELD_TYPES)
    if isinstance(error, TypeError):
        return _WRONG_CALL.search(str(error)) is not None
    return isinstance(error, ImportError | NameError) or (
        in_our_code and isinstance(error, AssertionError)
    )


@contextmanager
def accessing(path: Path) -> Iterator[None]:
    """Explain operating system errors, such as a missing file or a denied permission."""
    try:
        yield
    except MemoryError as error:
        raise BssError(
            f"There is not enough memory to open {path.name}. Close other programs, or crop it."
        ) from error
    except FileNotFoundError as error:
        raise BssError(
            f"There is no file {error.filename or path}. Was it moved or renamed?"
        ) from error
    except PermissionError as error:
        raise BssError(
            f"You have no permission to read {error.filename or path}. Ask its owner for access."
        ) from error
    except OSError as error:
        if not error.strerror:  # Libraries raise an OSError with no errno for corrupt contents.
            raise
        raise BssError(
            f"{path.name} could not be read ({error.strerror}). Check the drive, or copy it again."
        ) from error


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Explain any error in reading a file, treating unexpected ones as damage to its contents."""
    try:
        with accessing(path):
            yield
    except BssError:
        raise
    except Exception as error:
        if is_bug(error):
            raise
        cause = str(error).strip().partition("\n")[0].rstrip(".")[:160] or type(error).__name__
        advice = "It is damaged, or is not what its name says. Copy or export it again."
        # These errors can come from a bug as well as from a damaged file.
        if isinstance(error, TypeError | AttributeError):
            advice = "If other programs open it, please report this as a fault of BSS GUI."
        raise BssError(f"{path.name} could not be read ({cause}). {advice}") from error
