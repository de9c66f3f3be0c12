"""The display state of a workspace. It is saved in projects, and sets the defaults of figures."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bss_gui.core.rendering import DisplayLimits

# What the image panel can show: the source maps, each source's fraction of the signal, all sources
# in one colour image, quantitative maps such as T2, the regions of interest, or the residual.
MODES = ("maps", "shares", "composite", "measured", "regions", "residual")
BACKDROPS = ("none", "overlay", "outline")


@dataclass(frozen=True)
class Style:
    """The user's overrides of the colour scale of one map or channel. None means automatic."""

    limits: DisplayLimits | None = None  # The values at the ends of the colour bar.
    threshold: float | None = None  # In an overlay, values at or below this are transparent.
    colour_map: str | None = None  # One of `COLOUR_MAPS`, or a colour as "#rrggbb".


@dataclass(frozen=True, kw_only=True)
class Display:
    # The crosshair's grid position, which also selects the slice.
    position: tuple[int, ...] | None = None
    # The grid axis perpendicular to the slice. None means the acquired plane.
    normal: int | None = None
    three_planes: bool = False  # Show three orthogonal slices through the crosshair.
    zoom: float = 1.0  # At 1, the subject's bounding box fills the image.
    # The centre of the view in voxels. None means the centre of the subject.
    centre: tuple[float, ...] | None = None
    channel: int = 0  # The displayed channel, which is also the background of overlays.
    all_channels: bool = False
    prepared: bool | None = None  # False shows the channels as loaded. Else they are corrected.
    mode: str = "maps"  # One of `MODES`, which selects the maps that are displayed.
    # One of `BACKDROPS`: the maps alone, overlaid on the channel, or outlined on it.
    backdrop: str = "none"
    opacity: float = 0.85
    enlarged: str | None = None  # The key of the map that is enlarged to fill the panel.
    sample_range: tuple[float, float] | None = None  # The first and last visible sample.
    styles: Mapping[str, Style] = field(default_factory=dict)  # See `workflow.styles.style_key`.
