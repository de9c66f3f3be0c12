"""How a workspace is shown. A project keeps it, and figures start from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bss_gui.core.rendering import Levels

MODES = ("maps", "shares", "composite", "measured", "regions", "residual")
BACKDROPS = ("none", "overlay", "outline")


@dataclass(frozen=True)
class Style:
    """What the user chose for one layer. None is automatic."""

    limits: Levels | None = None  # The values at the ends of the colour bar.
    threshold: float | None = None  # Over the anatomy, lower values are left out.
    colour_map: str | None = None  # One of `COLOUR_MAPS`, or a colour as "#rrggbb".


@dataclass(frozen=True, kw_only=True)
class Display:
    position: tuple[int, ...] | None = None  # The crosshair on the grid, and so the slice.
    normal: int | None = None  # The grid axis that is cut across. None is the acquired plane.
    three_planes: bool = False
    zoom: float = 1.0  # At 1 the box around the subject fills the picture.
    centre: tuple[float, ...] | None = None  # Of the view, in pixels. None is the subject's.
    channel: int = 0  # On show, and under overlays.
    all_channels: bool = False
    prepared: bool | None = None  # Channels as prepared. None: only if motion was corrected.
    mode: str = "maps"  # One of `MODES`: which maps are on show.
    backdrop: str = "none"  # One of `BACKDROPS`: maps alone, over the channel, or outlined on it.
    opacity: float = 0.85
    enlarged: str | None = None  # The key of a layer that fills the panel.
    stretch: tuple[float, float] | None = None  # Of a recording: the first and last sample.
    styles: Mapping[str, Style] = field(default_factory=dict)  # See `workflow.styles.style_key`.
