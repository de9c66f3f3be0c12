"""The colour scale of each layer, from the user's choices and automatic defaults."""

from collections.abc import Mapping

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.display import Style
from bss_gui.core.rendering import (
    LIMIT_SAMPLES,
    ColourScale,
    DisplayLimits,
    default_threshold,
    display_limits,
    round_limits,
)
from bss_gui.workflow.layers import Layer
from bss_gui.workflow.workspace import Workspace

MAP_SAMPLES = 60_000  # About this many voxels of a map are read to choose its colour scale.
MIN_NONZERO_VALUES = 50  # A sample with fewer may have missed a small area, so all voxels are read.
SHARE_LIMITS = (0.0, 100.0)  # A share is a source's percentage of the signal.
MEMBERSHIP_LIMITS, MEMBERSHIP_THRESHOLD = (0.0, 1.0), 0.5
# Fitted parameters have long tails of poor fits, which must not set the scale.
MEASURED_QUANTILES = (0.02, 0.98)


def style_key(workspace: Workspace, layer: Layer) -> str:
    """The layer's key in `Display.styles`.

    Each run's sources have their own scales. Channels along an axis share one scale, so that
    enhancement and decay are visible.
    """
    if layer.kind in ("source", "share"):
        return run_key(workspace.current, layer.key)
    return channel_key(workspace.data, layer_index(layer)) if layer.kind == "channel" else layer.key


def run_key(number: int | None, layer_key: str) -> str:
    return f"run/{number}/{layer_key}"


def channel_key(data: Dataset, channel: int) -> str:
    return "channel" if data.axis else f"channel/{channel}"


def layer_index(layer: Layer) -> int:
    """The index of the layer's source or channel, counted from 0."""
    return int(layer.key.rpartition("/")[2])


def colour_scale(workspace: Workspace, layer: Layer, styles: Mapping[str, Style]) -> ColourScale:
    """The scale that the window shows a layer with, given `Display.styles`."""
    style = styles.get(style_key(workspace, layer), Style())
    return styled(automatic_scale(workspace, layer), style)


def styled(scale: ColourScale, style: Style) -> ColourScale:
    return ColourScale(
        style.limits or scale.limits,
        style.colour_map or scale.colour_map,
        scale.threshold if style.threshold is None else style.threshold,
    )


def automatic_scale(workspace: Workspace, layer: Layer) -> ColourScale:
    if layer.kind == "channel":
        channel, inputs = layer_index(layer), workspace.inputs
        if channel in inputs.kept_channels:
            return channel_scale(inputs.corrected, inputs.kept_channels.index(channel))
        return channel_scale(workspace.data, channel)
    if layer.is_membership:
        return ColourScale(MEMBERSHIP_LIMITS, layer.colour or "inferno", MEMBERSHIP_THRESHOLD)
    values = sampled_values(workspace, layer)
    if layer.kind == "measured":
        limits = _measured_limits(values)
        # Failed fits also inflate the maximum, so the threshold is capped at Tukey's upper fence.
        lower, upper = np.quantile(values, [0.25, 0.75]) if values.size else limits
        threshold = min(default_threshold(values.clip(*limits)), upper + 1.5 * (upper - lower))
        return ColourScale(round_limits(limits), layer.colour or "viridis", float(threshold))
    limits = SHARE_LIMITS if layer.kind == "share" else round_limits(display_limits(values))
    return ColourScale(limits, layer.colour or "inferno", default_threshold(values))


def channel_scale(data: Dataset, channel: int) -> ColourScale:
    return ColourScale(round_limits(display_limits(channel_values(data, channel))))


def channel_values(data: Dataset, channel: int) -> np.ndarray:
    """An even sample of all the channels that share this one's scale."""
    rows = slice(None) if data.axis else slice(channel, channel + 1)
    count = max(LIMIT_SAMPLES // (data.n_channels if data.axis else 1), 100)
    positions = np.arange(0, data.n_samples, data.n_samples // count | 1)
    return data.read(rows, *np.unravel_index(positions, data.grid)).reshape(-1)


def sampled_values(workspace: Workspace, layer: Layer) -> np.ndarray:
    """An evenly spaced sample of a layer's finite values.

    Sources and shares are sampled within the foreground only.
    """
    data, foreground = workspace.data, None
    if workspace.run and layer.kind in ("source", "share"):
        result = workspace.run.result
        # After a fit on a region, the fit's foreground does not cover the whole subject.
        foreground = result.subject if result.fit_mask is None else result.mask
    # An odd stride avoids sampling the same columns in every row of an even-sized image.
    for stride in sorted({data.n_samples // MAP_SAMPLES | 1, 1}, reverse=True):
        positions = np.arange(0, data.n_samples, stride)
        if foreground is not None:
            positions = positions[foreground.reshape(-1)[::stride]]
        reads_all = foreground is None and stride == 1
        values = layer.read(() if reads_all else np.unravel_index(positions, data.grid))
        values = values[np.isfinite(values)]
        if np.count_nonzero(values) >= MIN_NONZERO_VALUES:
            break
    return values[:: len(values) // (2 * MAP_SAMPLES) | 1]


def _measured_limits(values: np.ndarray) -> DisplayLimits:
    if not values.size:
        return 0.0, 1.0
    low, high = (float(end) for end in np.quantile(values, MEASURED_QUANTILES))
    low = 0.0 if 0 < low < high / 2 else low
    return (low, high) if high > low else display_limits(values)
