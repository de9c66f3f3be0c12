"""Renders one channel as an image, either corrected or as loaded."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import Plane
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.tiles import ARBITRARY_UNITS, ColourBarSpec
from bss_gui.workflow.styles import channel_values


@dataclass(frozen=True, eq=False)
class ChannelImage:
    """One channel with its colour scale, ready to be rendered on any plane."""

    data: Dataset  # The loaded or the corrected dataset.
    index: int  # The channel's index in `data`.
    bar: ColourBarSpec
    remark: str = ""

    def render(self, plane: Plane, step: int = 1) -> np.ndarray:
        return self.bar.scale.paint(plane.read(self.data, self.index, step))


def channel_image(document: Document, channel: int) -> ChannelImage:
    """Return the displayed version of a channel, which is indexed among the loaded channels."""
    workspace = document.workspace
    assert workspace is not None
    loaded = workspace.data
    data, index = document.displayed_channel(channel)
    remark = "left out" if document.shows_corrected and data is loaded else ""
    # Both versions share a grey scale so that they can be compared, unless an offset was removed.
    has_own_scale = data is not loaded and workspace.inputs.corrections.dark_levels is not None
    scale_source = (data, index) if has_own_scale else (loaded, channel)
    prefix = "corrected/" if has_own_scale else ""
    key, scale = document.colour_scales.channel_scale(*scale_source, prefix)
    unit = (loaded.channel_units[channel] if loaded.channel_units else "") or ARBITRARY_UNITS
    name = "All channels" if loaded.axis else loaded.channel_names[channel]
    bar = ColourBarSpec(scale, unit, name, key, partial(channel_values, *scale_source))
    return ChannelImage(data, index, bar, remark)
