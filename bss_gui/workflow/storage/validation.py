"""Checks on values read from a saved file, beyond what their type annotations say.

A damaged file should be refused when it is opened, rather than fail later when it is used. Each
check raises ValueError or BssError, which `saved_files.reading` turns into a message for the user.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import ROLES, Acquisition, ScanParameters
from bss_gui.core.axis import AXIS_LABELS, ChannelAxis
from bss_gui.core.colour_maps import colour_table
from bss_gui.core.dataset import Dataset
from bss_gui.core.display import BACKDROPS, MODES, Display, Style
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.core.result import Result
from bss_gui.core.settings import build
from bss_gui.methods.method import Problem
from bss_gui.methods.models.kernel import Kernel
from bss_gui.methods.registry import method_named
from bss_gui.workflow.settings import every_setting, full_settings

if TYPE_CHECKING:
    from bss_gui.workflow.workspace import Workspace


def validated(value: Any) -> Any:
    """Check a dataclass instance that has just been read, and return it."""
    # These are imported here so that the modules they depend on are free to use the records.
    from bss_gui.workflow.figure import layout
    from bss_gui.workflow.regions.classes import TissueClass
    from bss_gui.workflow.workspace import Workspace

    match value:
        case ChannelAxis():
            _check_choice(value.kind, AXIS_LABELS)
        case Acquisition():
            _check_choice(value.axis_kind, (None, *AXIS_LABELS))
        case ScanParameters():
            _check_choice(value.role, (None, *ROLES))
        case Kernel():
            _check_choice(value.kind, ("gaussian", "polynomial", "additive"))
        case TissueClass():
            check_colours([value.colour])
        case Style():
            _check_style(value)
        case Display():
            _check_choice(value.mode, MODES)
            _check_choice(value.backdrop, BACKDROPS)
            _check_sample_range(value.sample_range)
        case layout.FigurePanel():
            _check_choice(value.kind, layout.KINDS)
        case layout.FigureLayout():
            _check_choice(value.background, layout.BACKGROUNDS)
            _check_choice(value.format, layout.FORMATS)
            _check_sample_range(value.sample_range)
        case Result():
            check_model(value.fit.model, value.method, value.names, value.colours)
            check_masks([value.fit_mask, value.fit.foreground], value.data.grid)
            if value.sources.shape != (value.fit.model.n_sources, *value.data.grid):
                raise ValueError("the maps are not on the grid")
            return replace(value, settings=full_settings(value.method, value.settings))
        case Workspace():
            _check_workspace(value)
            return replace(value, settings=_typed_settings(value.settings))
        case _ if fields(value) and all(field.metadata for field in fields(value)):
            # Every field is a `setting`, which declares its own limits and choices.
            return build(type(value), vars(value))
    return value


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
    """Apply the model once, so that arrays of inconsistent shapes fail now and not in use."""
    if not method_named(method).can_return(model):
        raise ValueError("the model belongs to another method")
    limits.check_count(model.n_sources, limits.MAX_CHANNELS, "sources")
    with np.errstate(all="ignore"):
        if model.gives_memberships:
            image = Dataset(np.ones((model.n_channels, 4, 4)))
            separator = method_named(method)
            sources = separator.compute_maps(Problem(image), separator.for_other_data(model))
        else:
            sources = model.apply(np.ones((model.n_channels, 2)))
    if not 0 < len(sources) == model.n_sources == len(names) == len(colours):
        raise ValueError("the model, the names and the colours differ in number")
    check_colours(colours)


def _check_workspace(workspace: "Workspace") -> None:
    grid, classes = workspace.data.grid, workspace.saved_classes
    method_named(workspace.method)
    check_masks([workspace.mask, *(region.voxels for region in workspace.regions)], grid)
    check_colours([region.colour for region in workspace.regions])
    if workspace.reference is not None and workspace.reference.shape[1:] != grid:
        raise ValueError("the reference sources are not on the grid")
    if classes and (classes.clusters.shape, classes.clusters.dtype) != (grid, np.uint8):
        raise ValueError("the classes are not on the grid")


def _typed_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Check settings that were read as plain JSON, and convert them to their declared types."""
    known = every_setting()
    if unknown := settings.keys() - known.keys():
        raise BssError(f"It has a setting, {min(unknown)!r}, that this version does not know.")
    return {name: known[name].checked(value) for name, value in settings.items()}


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
