"""The figure's two plots of a simplex: the α-space polytope, and the pixel scatter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bss_gui.core.colour_maps import rgb
from bss_gui.core.result import Result
from bss_gui.methods.polytope.alpha_space import AlphaSpace
from bss_gui.methods.polytope.contours import MAX_EXTENT, find_contours, outline
from bss_gui.methods.polytope.projection import projection_of
from bss_gui.workflow.figure.canvas import FigureCanvas, Legend, Rect, draw_legend, legend_height

MAX_SCATTER_POINTS = 8000  # More points only overlap, and slow down the drawing.
MAX_POLYTOPE_HEIGHT = 18  # In multiples of the font size.
POLYTOPE_COLOUR = "#2f7bd9"


def polytope_height(canvas: FigureCanvas, result: Result, width: float) -> float:
    plot_height = min(0.9 * width, MAX_POLYTOPE_HEIGHT * canvas.font_size)
    return plot_height + legend_height(canvas, _source_legend(result), width)


def draw_polytope(canvas: FigureCanvas, area: Rect, result: Result) -> None:
    """Plot the polytope's contours, with the sources at its corners and the channels inside."""
    space = AlphaSpace.of(result.prepared, result.fit)
    projection = projection_of(space.n_sources)
    contours = find_contours(space, projection.shown)
    axes = _simplex_axes(canvas, area, result, projection.corner_positions[:, :2])
    outermost = outline(contours.outer[-1], projection).clip(-MAX_EXTENT, MAX_EXTENT)
    extent = np.vstack([contours.extent(projection), outermost])
    (left, bottom), (right, top) = extent.min(0) - 0.1, extent.max(0) + 0.1
    axes.set(xlim=(left, right), ylim=(bottom, top))
    for points in contours.outer:
        x, y = outline(points, projection).T
        axes.fill(x, y, fc=(POLYTOPE_COLOUR, 0.045), ec=(POLYTOPE_COLOUR, 0.3), linewidth=0.3)
    x, y = outline(contours.polytope, projection).T
    axes.fill(x, y, fc=(POLYTOPE_COLOUR, 0.17), ec=POLYTOPE_COLOUR, linewidth=0.8)
    axes.plot(*projection.to_screen(space.channels).T, "o", color=canvas.foreground, ms=1.6, mew=0)


def draw_scatter(canvas: FigureCanvas, area: Rect, result: Result) -> None:
    """Plot the voxels in the simplex whose vertices are the signatures.

    Pure voxels gather at the vertices, and each voxel's colour is mixed from those of its sources.
    """
    space = AlphaSpace.of(result.prepared, result.fit)
    projection = projection_of(space.n_sources)
    pixels = space.pixels[:, :: space.pixels.shape[1] // MAX_SCATTER_POINTS + 1]
    fractions = space.scatter(pixels)
    points = projection.to_screen(fractions)
    if space.n_sources == 2:  # Two sources span only a line, so the vertical axis shows brightness.
        brightness = space.brightness(pixels)
        points[:, 1] = 1.3 * brightness / np.quantile(brightness, 0.995)
    weights = np.nan_to_num(fractions).clip(1e-3, 1) ** 2
    colours = weights @ np.array([rgb(colour) for colour in result.colours]) / 255
    colours /= weights.sum(1, keepdims=True)
    axes = _simplex_axes(canvas, area, result, projection.corner_positions[:, :2])
    style: dict[str, Any] = {"alpha": 0.5, "linewidths": 0, "rasterized": True}
    axes.scatter(points[:, 0], points[:, 1], 1.2, colours.clip(0, 1), **style)


def _simplex_axes(canvas: FigureCanvas, area: Rect, result: Result, vertices: np.ndarray) -> Axes:
    """Axes under a legend, with the simplex's edges and its vertices in the sources' colours."""
    draw_legend(canvas, area, _source_legend(result))
    axes = canvas.axes(area.inset(top=legend_height(canvas, _source_legend(result), area.width)))
    n = len(vertices)
    edges = zip(*np.triu_indices(n, 1), strict=True) if n <= 4 else ((i - 1, i) for i in range(n))
    for ends in edges:
        axes.plot(*vertices[np.array(ends)].T, color=canvas.foreground, linewidth=0.5)
    for (x, y), colour in zip(vertices, result.colours, strict=True):
        axes.plot(x, y, "o", color=colour, markersize=6, markeredgecolor=canvas.foreground, mew=0.5)
    low, high = vertices.min(0) - 0.35, np.maximum(vertices.max(0), 1) + 0.35
    axes.set(xlim=(low[0] + 0.1, high[0] - 0.1), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()
    return axes


def _source_legend(result: Result) -> Legend:
    return list(zip(result.names, result.colours, strict=True))
