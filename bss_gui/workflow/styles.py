"""The colour scale of each layer: what the user chose, and automatic values for the rest."""

from collections.abc import Mapping

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.display import Style
from bss_gui.core.rendering import LEVEL_SAMPLES, ColourScale, Levels, first_threshold, levels_of
from bss_gui.workflow.layers import Layer
from bss_gui.workflow.workspace import Workspace

MAP_SAMPLES = 40_000
SHARE_LIMITS = (0.0, 100.0)
# Fitted parameters have long tails of poor fits, which must not set the scale.
MEASURED_QUANTILES = (0.02, 0.98)


def style_key(workspace: Workspace, layer: Layer) -> str:
    """What `Display.styles` calls a layer.

    Each run's sources have their own scale. Channels along an axis share one, so that uptake and
    decay can be seen.
    """
    if layer.kind in ("source", "share"):
        return f"run/{workspace.current}/{layer.key}"
    return "channel" if layer.kind == "channel" and workspace.data.axis else layer.key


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
        return ColourScale(channel_limits(workspace.data, int(layer.key.rpartition("/")[2])))
    values = sampled_values(workspace, layer)
    if layer.kind == "measured":
        # A fit is blank where there is nothing to measure, so all of it is worth showing.
        return ColourScale(_measured_limits(values), layer.colour or "viridis")
    limits = SHARE_LIMITS if layer.kind == "share" else levels_of(values)
    return ColourScale(limits, layer.colour or "inferno", first_threshold(values))


def channel_limits(data: Dataset, channel: int) -> Levels:
    rows = slice(None) if data.axis else slice(channel, channel + 1)
    count = LEVEL_SAMPLES // (data.n_channels if data.axis else 1)
    spread = np.arange(0, data.n_samples, data.n_samples // count | 1)
    return levels_of(data.read(rows, *np.unravel_index(spread, data.grid)))


def sampled_values(workspace: Workspace, layer: Layer) -> np.ndarray:
    """An even sample of a layer's numbers: within the subject, for sources and shares."""
    data, run = workspace.data, workspace.run
    # An odd stride does not keep to the same columns of the usual even-sized images.
    spread = np.arange(0, data.n_samples, data.n_samples // MAP_SAMPLES | 1)
    if run and layer.kind in ("source", "share") and run.result.subject is not None:
        inside = np.flatnonzero(run.result.subject)
        spread = inside[:: len(inside) // MAP_SAMPLES | 1]
    values = layer.read(np.unravel_index(spread, data.grid))
    if layer.kind == "measured" and np.isfinite(values).sum() < min(len(spread), MAP_SAMPLES) / 20:
        values = layer.read(())  # Measured in a small region, which the sample nearly missed.
    return values[np.isfinite(values)]


def _measured_limits(values: np.ndarray) -> Levels:
    if not values.size:
        return 0.0, 1.0
    low, high = (float(end) for end in np.quantile(values, MEASURED_QUANTILES))
    low = 0.0 if 0 < low < high / 2 else low
    return (low, high) if high > low else levels_of(values)
