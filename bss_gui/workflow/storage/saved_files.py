"""What recipes and projects share: a versioned heading, and one message for any damage."""

import platform
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

import bss_gui
from bss_gui.core import limits
from bss_gui.core.axis import AXIS_LABELS, ChannelAxis
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.methods.registry import method_named
from bss_gui.workflow.storage.migrations import migrate

FORMAT_VERSION = 3
MAX_JSON_BYTES = 1 << 27
# What json, zipfile, numpy and our own checks raise for content that makes no sense.
_DAMAGE = (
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
    """What follows the heading, brought up to the current format."""
    if record["format"] != f"bss-gui {kind}":
        raise ValueError(f"it is not a {kind}")
    if record["format_version"] > FORMAT_VERSION:
        raise BssError("It was saved by a newer BSS GUI. Update the program to open it.")
    own = heading(kind)
    body = {name: value for name, value in record.items() if name not in own}
    migrate(body, kind, record["format_version"])
    return body


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever is wrong with a file into one message that names it."""
    try:
        yield
    except OSError as error:
        raise BssError(f"The {kind} {path} cannot be read: {error.strerror or error}.") from error
    except BssError as error:
        raise BssError(f"The {kind} {path.name} cannot be used. {error}") from error
    except _DAMAGE as error:
        raise BssError(
            f"{path.name} is not a BSS GUI {kind}, or it is damaged. Use another copy of it."
        ) from error


def check_axis(axis: ChannelAxis | None, n_channels: int) -> None:
    if axis and (axis.kind not in AXIS_LABELS or len(axis.values) != n_channels):
        raise ValueError("the axis does not fit the channels")


def check_colours(colours: Sequence[str]) -> None:
    if not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in colours):
        raise ValueError("a colour is not #rrggbb")


def check_masks(masks: Sequence[np.ndarray | None], grid: tuple[int, ...]) -> None:
    if any(mask is not None and (mask.dtype != bool or mask.shape != grid) for mask in masks):
        raise ValueError("a mask is not on the grid")


def check_model(model: Model, method: str, names: Sequence[str], colours: Sequence[str]) -> None:
    """Try a model from a file, so that one whose parts do not agree fails here and not in use."""
    if not method_named(method).can_return(model):
        raise ValueError("the model belongs to another method")
    limits.check_count(model.n_sources, limits.MAX_CHANNELS, "sources")
    with np.errstate(all="ignore"):
        sources = model.apply(np.ones((model.n_channels, 2)))
    if not 0 < len(sources) == model.n_sources == len(names) == len(colours):
        raise ValueError("the model, the names and the colours differ in number")
    check_colours(colours)
