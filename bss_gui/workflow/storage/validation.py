"""Checks on values read from a saved file, beyond what their type annotations say.

A damaged file should be refused when it is opened, rather than fail later when it is used. Each
check raises ValueError or BssError, which `saved_files.reading` turns into a message for the user.
"""

import math
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from bss_gui.core.acquisition import ROLES, Acquisition, ScanParameters
from bss_gui.core.axis import AXIS_LABELS, ChannelAxis
from bss_gui.core.colour_maps import colour_table
from bss_gui.core.display import BACKDROPS, MODES, Display, Style
from bss_gui.core.settings import build


def validated(value: Any) -> Any:
    """Check a dataclass instance that has just been read, and return it."""
    from bss_gui.methods.models.kernel_functions import Kernel
    from bss_gui.workflow.figure import layout

    match value:
        case ChannelAxis():
            _check_choice(value.kind, AXIS_LABELS)
        case Acquisition():
            _check_choice(value.axis_kind, (None, *AXIS_LABELS))
        case ScanParameters():
            _check_choice(value.role, (None, *ROLES))
        case Kernel():
            _check_choice(value.kind, ("gaussian", "polynomial", "additive"))
        case Style():
            _check_style(value)
        case Display():
            _check_choice(value.mode, MODES)
            _check_choice(value.backdrop, BACKDROPS)
            _check_sample_range(value.stretch)
        case layout.FigurePanel():
            _check_choice(value.kind, layout.KINDS)
        case layout.FigureLayout():
            _check_choice(value.ground, layout.GROUNDS)
            _check_choice(value.format, layout.FORMATS)
            _check_sample_range(value.stretch)
        case _ if fields(value) and all(field.metadata for field in fields(value)):
            # Every field is a `setting`, which declares its own limits and choices.
            return build(type(value), vars(value))
    return value


def _check_choice(value: str | None, choices: Collection[str | None]) -> None:
    if value not in choices:
        raise ValueError(f"{value!r} is not one of the allowed values")


def _check_style(style: Style) -> None:
    if style.limits and not -math.inf < style.limits[0] < style.limits[1] < math.inf:
        raise ValueError(f"the colour limits {style.limits} are not a range")
    if style.colour_map is not None:
        colour_table(style.colour_map)


def _check_sample_range(samples: tuple[float, float] | None) -> None:
    if samples and not -math.inf < samples[0] <= samples[1] < math.inf:
        raise ValueError(f"the samples {samples} are not a range")
