"""The versioned heading of projects, recipes and batch files, and the errors of reading them."""

import json
import platform
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.io.atomic import replacing
from bss_gui.workflow.storage.migrations import migrate
from bss_gui.workflow.storage.packing import from_inline, to_inline
from bss_gui.workflow.storage.records import from_record, to_record

T = TypeVar("T")
FORMAT_VERSION = 3
MAX_JSON_BYTES = 1 << 27
# The exceptions that json, zipfile, NumPy and `validation` raise for the content of a damaged file.
_DAMAGE_ERRORS = (
    ArithmeticError, AttributeError, BadZipFile, EOFError, LookupError, RuntimeError, TypeError,
    ValueError, zlib.error,
)  # fmt: skip


def versions() -> dict[str, str]:
    import scipy

    return {
        "BSS GUI": bss_gui.__version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "SciPy": scipy.__version__,
    }


def heading(kind: str) -> dict[str, Any]:
    return {"format": f"bss-gui {kind}", "format_version": FORMAT_VERSION, "versions": versions()}


def body_of(record: Any, kind: str) -> dict[str, Any]:
    """Check the heading of a record, and return the rest, upgraded to the current format."""
    if record["format"] != f"bss-gui {kind}":
        raise ValueError(f"it is not a {kind}")
    if record["format_version"] > FORMAT_VERSION:
        raise BssError("It was saved by a newer BSS GUI. Update the program to open it.")
    heading_keys = heading(kind)
    body = {name: value for name, value in record.items() if name not in heading_keys}
    migrate(body, kind, record["format_version"])
    return body


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn any error that a damaged or unreadable file causes into a BssError that names it."""
    try:
        yield
    except OSError as error:
        raise BssError(f"The {kind} {path} cannot be read: {error.strerror or error}.") from error
    except BssError as error:
        raise BssError(f"The {kind} {path.name} cannot be used. {error}") from error
    except _DAMAGE_ERRORS as error:
        raise BssError(
            f"{path.name} is not a BSS GUI {kind}, or it is damaged. Use another copy of it."
        ) from error


def read_json(path: Path, kind: str, cls: type[T]) -> T:
    """Read a file that `write_json` wrote. Call it within `reading`."""
    return from_record(body_of(json.loads(path.read_bytes()), kind), cls, from_inline)


def write_json(path: Path, kind: str, value: object, indent: int | None = None) -> None:
    """Save a dataclass under the heading of its kind, with any arrays inline."""
    text = json.dumps(heading(kind) | to_record(value, to_inline), indent=indent)
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
