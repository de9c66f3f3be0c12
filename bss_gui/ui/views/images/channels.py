"""Renders one channel, corrected or as loaded, or a blend of the channels as an image."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_gui.core.colour_maps import rgb
from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import Plane
from bss_gui.core.rendering import ColourScale, display_limits
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.tiles import ARBITRARY_UNITS, ColourBarSpec
from bss_gui.workflow.styles import channel_values

NEGATIVE_COLOUR = "#ff3b30"
# Negative values smaller than this fraction of the white level count as noise, and are not marked.
NEGATIVE_TOLERANCE = 0.03


@dataclass(frozen=True, eq=False)
class ChannelImage:
    """One channel with its colour scale, ready to be rendered on any plane."""

    data: Dataset  # The loaded or the corrected dataset.
    index: int  # The channel's index in `data`.
    bar: ColourBarSpec
    remark: str = ""  # A note for the title, such as that the channel is left out.

    def render(self, plane: Plane, step: int = 1) -> np.ndarray:
        return self.bar.scale.paint(plane.read(self.data, self.index, step))


def channel_image(document: Document, channel: int) -> ChannelImage:
    """Return the displayed version of a channel, which is indexed among the loaded channels."""
    workspace = document.loaded_workspace
    loaded = workspace.data
    data, index = document.displayed_channel(channel)
    remark = "left out" if document.shows_corrected and data is loaded else ""
    # Both versions share a grey scale so that they can be compared, unless an offset was removed.
    has_own_scale = data is not loaded and workspace.inputs.corrections.dark_levels is not None
    scale_source = (data, index) if has_own_scale else (loaded, channel)
    key_prefix = "corrected/" if has_own_scale else ""
    key, scale = document.colour_scales.channel_scale(*scale_source, key_prefix)
    unit = (loaded.channel_units[channel] if loaded.channel_units else "") or ARBITRARY_UNITS
    name = "All channels" if loaded.axis else loaded.channel_names[channel]
    bar = ColourBarSpec(scale, unit, name, key, partial(channel_values, *scale_source))
    return ChannelImage(data, index, bar, remark)


def render_blend(image: np.ndarray) -> tuple[np.ndarray, ColourScale]:
    """Render a blend (a weighted sum of channels) in grey, with its negative pixels in red."""
    white_level = max(map(abs, display_limits(image[::3, ::3])))
    scale = ColourScale((0.0, white_level))
    colours = scale.paint(image)
    negative = image < -NEGATIVE_TOLERANCE * white_level
    redness = np.minimum(0.35 - 2 * image[negative] / white_level, 1)
    colours[negative] = redness[:, None] * rgb(NEGATIVE_COLOUR)
    return colours, scale
