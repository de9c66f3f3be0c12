"""Draws maps, overlays and montages, with their colour bars, scale bars and orientation labels."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bss_gui.core.formatting import power_of_ten
from bss_gui.core.planes import Plane
from bss_gui.core.rendering import ColourScale
from bss_gui.workflow.figure.canvas import FigureCanvas, Rect, draw_legend, legend_height
from bss_gui.workflow.figure.layout import MONTAGES, OVERLAYS, PICTURES, FigurePanel
from bss_gui.workflow.figure.slices import Slicer
from bss_gui.workflow.layers import AREA_KINDS

COLOUR_BAR_HEIGHT = 2.6  # Including its labels, in multiples of the font size.
MONTAGE_SLICES = 12
MIN_SLICE_WIDTH = 21  # Millimetres.
MAX_ASPECT = 1.8  # The most that an image's height may be, relative to its panel's width.
# White text on a dark box is legible over any part of a map.
_LABEL_STYLE = {
    "color": "white",
    "bbox": {"facecolor": "black", "alpha": 0.5, "pad": 0.6, "linewidth": 0},
}


def _planes(slicer: Slicer, panel: FigurePanel) -> tuple[list[Plane], int]:
    """The panel's slices, and the number of columns that they are arranged in."""
    if panel.kind not in MONTAGES:
        return [slicer.plane], 1
    planes = slicer.montage_planes(MONTAGE_SLICES)
    rows = math.ceil(len(planes) / max(slicer.layout.width // MIN_SLICE_WIDTH, 3))
    return planes, max(math.ceil(len(planes) / rows), 3)


def images_height(canvas: FigureCanvas, slicer: Slicer, panel: FigurePanel, width: float) -> float:
    planes, columns = _planes(slicer, panel)
    row_height, _ = _picture_size(slicer, width / columns)
    legend = legend_height(canvas, slicer.legend(panel), width)
    key_height = legend or COLOUR_BAR_HEIGHT * canvas.font_size
    return math.ceil(len(planes) / columns) * row_height + key_height


def _picture_size(slicer: Slicer, max_width: float) -> tuple[float, float]:
    """The height and width of one image. A tall image is narrowed to fit on the page."""
    aspect = slicer.size[0] / slicer.size[1]
    width = max_width * min(MAX_ASPECT / aspect, 1)
    return width * aspect, width


def draw_images(canvas: FigureCanvas, area: Rect, slicer: Slicer, panel: FigurePanel) -> None:
    """Draw an image panel. Only the first single image and the first montage are annotated."""
    pictures = (other for other in slicer.layout.panels if other.kind in PICTURES)
    is_annotated = panel == next(
        p for p in pictures if (p.kind in MONTAGES) == (panel.kind in MONTAGES)
    )
    planes, columns = _planes(slicer, panel)
    height, width = _picture_size(slicer, area.width / columns)
    scale = None if panel.layer in ("", *AREA_KINDS) else slicer.scale(panel.layer)
    rows = math.ceil(len(planes) / columns)
    canvas.fill(
        Rect(area.left, area.top, min(len(planes), columns) * width, rows * height), "black"
    )
    for i, plane in enumerate(planes):
        row, column = divmod(i, columns)
        axes = canvas.axes(Rect(area.left + column * width, area.top + row * height, width, height))
        picture = slicer.picture(panel, plane)
        axes.imshow(picture, aspect="auto", interpolation="none")
        axes.set_axis_off()
        if panel.kind in OVERLAYS and panel.layer != "classes" and slicer.layout.outlines:
            _outline_regions(axes, slicer, plane)
        has_other_slices = plane.normal is not None and plane.grid[plane.normal] > 1
        if len(planes) > 1 or (is_annotated and has_other_slices):
            _label(axes, 0.03, 0.98, f"#{plane.level + 1}", "left", "top")
        if is_annotated and i == 0:
            _orientation_labels(axes, plane.orientation_letters)
            if slicer.has_scale:
                _scale_bar(axes, slicer.size[1])
    em, top = canvas.font_size, area.top + rows * height
    if scale is None:
        draw_legend(canvas, Rect(area.left, top + 0.2 * em, area.width, 0), slicer.legend(panel))
    else:
        length = min(width * min(len(planes), columns), 24 * em)
        bar = Rect(area.left, top + 0.35 * em, length, 0.6 * em)
        draw_colour_bar(canvas.axes(bar), scale, length / em, is_overlay=panel.kind in OVERLAYS)


def _label(axes: Axes, x: float, y: float, text: str, horizontal: str, vertical: str) -> None:
    axes.text(x, y, text, _LABEL_STYLE, ha=horizontal, va=vertical, transform=axes.transAxes)


def _orientation_labels(axes: Axes, marks: str) -> None:
    """Label the top and left edges with their anatomical directions."""
    if marks:
        _label(axes, 0.5, 0.98, marks[0], "center", "top")
        _label(axes, 0.02, 0.5, marks[2], "left", "center")


def scale_bar_length(limit: float) -> float:
    """The largest length up to `limit` that is 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(limit))
    return max(power * step for step in (1, 2, 5) if power * step <= limit)


def _scale_bar(axes: Axes, millimetres: float) -> None:
    """Draw a bar of a round length, up to a third of the image's width in `millimetres`."""
    length = scale_bar_length(millimetres / 3)
    ends = [0.96 - length / millimetres, 0.96]
    line: dict[str, Any] = {"linewidth": 1.6, "solid_capstyle": "butt", "transform": axes.transAxes}
    axes.plot(ends, [0.04, 0.04], color="white", scalex=False, scaley=False, **line)
    text = f"{length:g} mm" if length >= 1 else f"{1000 * length:g} µm"
    _label(axes, 0.96, 0.07, text, "right", "bottom")


def _outline_regions(axes: Axes, slicer: Slicer, plane: Plane) -> None:
    for region in slicer.workspace.regions:
        inside = slicer.cropped(plane.cut(region.voxels), plane)
        if inside.any() and not inside.all() and min(inside.shape) > 1:
            axes.contour(inside, [0.5], colors=[region.colour], linewidths=0.6)


def draw_colour_bar(axes: Axes, scale: ColourScale, width_em: float, *, is_overlay: bool) -> None:
    """Draw the colour scale. An overlay's starts at its threshold, as lower values are hidden."""
    low, high = scale.limits
    if is_overlay and low < scale.threshold < high:
        low = scale.threshold
    ramp = (scale.over_anatomy if is_overlay else scale).paint(np.linspace(low, high, 256))[None]
    axes.imshow(ramp, aspect="auto", extent=(low, high, 0, 1), interpolation="none")
    ticks = np.array(
        MaxNLocator(max(int(width_em / 4), 2), steps=[1, 2, 5, 10]).tick_values(low, high)
    )
    factor, power = power_of_ten(max(abs(low), abs(high)))
    # Ticks whose labels would touch those at the two ends are dropped.
    positions = (ticks - low) / (high - low) * width_em
    ticks = np.r_[
        low, ticks[(positions > 4.2) & (positions < width_em - 4.2 - 0.6 * len(power))], high
    ]
    texts = [f"{float(f'{tick / factor:.3g}'):zg}".replace("-", "−") for tick in ticks]
    axes.set_xticks(ticks, [*texts[:-1], f"{texts[-1]} {power}".strip()])
    axes.set_yticks([])
    axes.spines[:].set_visible(True)
    # The end labels stay within the bar, clear of the next panel.
    labels = axes.get_xticklabels()
    labels[0].set_horizontalalignment("left")
    labels[-1].set_horizontalalignment("right")
