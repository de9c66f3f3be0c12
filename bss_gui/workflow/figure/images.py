"""Maps, overlays and montages, with their colour bars, scale bars and orientation marks."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bss_gui.core.number_text import power_of_ten
from bss_gui.core.planes import Plane
from bss_gui.core.rendering import ColourScale
from bss_gui.workflow.areas import AREA_KINDS
from bss_gui.workflow.figure.layout import MONTAGES, OVERLAYS, PICTURES, FigurePanel
from bss_gui.workflow.figure.lettering import draw_key, key_height
from bss_gui.workflow.figure.paper import Area, Paper
from bss_gui.workflow.figure.slices import Slicer

BAR_ROOM = 2.6  # Under the pictures, in font sizes.
MONTAGE_SLICES = 12
NARROWEST_SLICE = 21  # Millimetres.
# Light marks on a dark patch can be read over any part of a map.
_MARK = {"color": "white", "bbox": {"facecolor": "black", "alpha": 0.5, "pad": 0.6, "linewidth": 0}}


def planes_of(slicer: Slicer, panel: FigurePanel) -> tuple[list[Plane], int]:
    """The panel's slices, and how many stand side by side."""
    if panel.kind not in MONTAGES:
        return [slicer.plane], 1
    planes = slicer.spread_planes(MONTAGE_SLICES)
    rows = math.ceil(len(planes) / max(slicer.layout.width // NARROWEST_SLICE, 3))
    return planes, max(math.ceil(len(planes) / rows), 3)


def images_height(paper: Paper, slicer: Slicer, panel: FigurePanel, width: float) -> float:
    planes, columns = planes_of(slicer, panel)
    each = _picture_size(slicer, width / columns)[0]
    below = key_height(paper, slicer.key(panel), width) or BAR_ROOM * paper.font_size
    return math.ceil(len(planes) / columns) * each + below


def _picture_size(slicer: Slicer, room: float) -> tuple[float, float]:
    """Height and width. A tall picture is made narrower, so that it does not run off the page."""
    aspect = slicer.size[0] / slicer.size[1]
    width = room * min(1.8 / aspect, 1)
    return width * aspect, width


def draw_images(paper: Paper, area: Area, slicer: Slicer, panel: FigurePanel) -> None:
    """The scale bar and the orientation go on the first picture of each size."""
    pictures = (other for other in slicer.layout.panels if other.kind in PICTURES)
    marked = panel == next(p for p in pictures if (p.kind in MONTAGES) == (panel.kind in MONTAGES))
    planes, columns = planes_of(slicer, panel)
    height, width = _picture_size(slicer, area.width / columns)
    scale = None if panel.layer in ("", *AREA_KINDS) else slicer.scale(panel.layer)
    rows = math.ceil(len(planes) / columns)
    paper.fill(Area(area.left, area.top, min(len(planes), columns) * width, rows * height), "black")
    for i, plane in enumerate(planes):
        row, column = divmod(i, columns)
        axes = paper.axes(Area(area.left + column * width, area.top + row * height, width, height))
        picture = slicer.picture(panel, plane)
        axes.imshow(picture, aspect="auto", interpolation="none")
        axes.set_axis_off()
        if panel.kind in OVERLAYS and panel.layer != "classes" and slicer.layout.outlines:
            _outline_regions(axes, slicer, plane)
        if len(planes) > 1 or (
            marked and plane.normal is not None and plane.grid[plane.normal] > 1
        ):
            _mark(axes, 0.03, 0.98, f"#{plane.level + 1}", "left", "top")
        if marked and i == 0:
            _orientation(axes, plane.marks)
            if slicer.has_scale:
                _scale_bar(axes, slicer.size[1])
    em, top = paper.font_size, area.top + rows * height
    if scale is None:
        draw_key(paper, Area(area.left, top + 0.2 * em, area.width, 0), slicer.key(panel))
    else:
        length = min(width * min(len(planes), columns), 24 * em)
        bar = Area(area.left, top + 0.35 * em, length, 0.6 * em)
        _colour_bar(paper.axes(bar), scale, panel.kind in OVERLAYS, length / em)


def _mark(axes: Axes, x: float, y: float, text: str, across: str, up: str) -> None:
    axes.text(x, y, text, _MARK, ha=across, va=up, transform=axes.transAxes)


def _orientation(axes: Axes, marks: str) -> None:
    if marks:
        _mark(axes, 0.5, 0.98, marks[0], "center", "top")
        _mark(axes, 0.02, 0.5, marks[2], "left", "center")


def _scale_bar(axes: Axes, millimetres: float) -> None:
    power = 10 ** math.floor(math.log10(millimetres / 3))
    length = max(power * step for step in (1, 2, 5) if power * step <= millimetres / 3)
    ends = [0.96 - length / millimetres, 0.96]
    line: dict[str, Any] = {"linewidth": 1.6, "solid_capstyle": "butt", "transform": axes.transAxes}
    axes.plot(ends, [0.04, 0.04], color="white", scalex=False, scaley=False, **line)
    text = f"{length:g} mm" if length >= 1 else f"{1000 * length:g} µm"
    _mark(axes, 0.96, 0.07, text, "right", "bottom")


def _outline_regions(axes: Axes, slicer: Slicer, plane: Plane) -> None:
    for region in slicer.workspace.regions:
        inside = slicer.cropped(plane.cut(region.voxels), plane)
        if inside.any() and not inside.all() and min(inside.shape) > 1:
            axes.contour(inside, [0.5], colors=[region.colour], linewidths=0.6)


def _colour_bar(axes: Axes, scale: ColourScale, is_overlay: bool, characters: float) -> None:
    """An overlay's bar starts at its threshold, as lower values are not drawn."""
    low, high = scale.limits
    if is_overlay and low < scale.threshold < high:
        low = scale.threshold
    ramp = (scale.over_anatomy if is_overlay else scale).paint(np.linspace(low, high, 256))[None]
    axes.imshow(ramp, aspect="auto", extent=(low, high, 0, 1), interpolation="none")
    ticks = np.array(
        MaxNLocator(max(int(characters / 4), 2), steps=[1, 2, 5, 10]).tick_values(low, high)
    )
    factor, power = power_of_ten(max(abs(low), abs(high)))
    # The labels at the ends must not touch their neighbours.
    places = (ticks - low) / (high - low) * characters
    ticks = np.r_[low, ticks[(places > 4.2) & (places < characters - 4.2 - 0.6 * len(power))], high]
    texts = [f"{float(f'{tick / factor:.3g}'):zg}".replace("-", "−") for tick in ticks]
    axes.set_xticks(ticks, [*texts[:-1], f"{texts[-1]} {power}".strip()])
    axes.set_yticks([])
    axes.spines[:].set_visible(True)
    # The end labels stay within the bar, clear of the next panel.
    labels = axes.get_xticklabels()
    labels[0].set_horizontalalignment("left")
    labels[-1].set_horizontalalignment("right")
