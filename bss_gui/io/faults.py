"""Telling a damaged file from a fault of the program, and putting the first in the user's words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb
from types import NoneType

import numpy as np

from bss_gui.core.errors import BssError

_WRONG_CALL = re.compile(r"keyword argument|positional argument|is not callable|multiple values")
# What a library makes of a broken header field, in place of the number or list that was expected.
_FIELD_TYPES = (NoneType, str, bytes, int, float, tuple, list, dict, np.ndarray, np.generic)


def is_program_fault(error: Exception) -> bool:
    """Whether our code is wrong or a library too old, since no file could cause this."""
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
    """For what the computer refuses. It says nothing about a file's contents."""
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
        if not error.strerror:  # A library's word for bad contents.
            raise
        raise BssError(
            f"{path.name} could not be read ({error.strerror}). Check the drive, or copy it again."
        ) from error


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """For reading a file's contents."""
    try:
        with accessing(path):
            yield
    except BssError:
        raise
    except Exception as error:
        if is_program_fault(error):
            raise
        cause = str(error).strip().partition("\n")[0].rstrip(".")[:160] or type(error).__name__
        verdict = "It is damaged, or is not what its name says. Copy or export it again."
        if isinstance(error, TypeError | AttributeError):  # Either side may be to blame.
            verdict = "If other programs open it, please report this as a fault of BSS GUI."
        raise BssError(f"{path.name} could not be read ({cause}). {verdict}") from error
