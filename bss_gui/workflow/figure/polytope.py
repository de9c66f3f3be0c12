"""The voxels in the simplex of the signatures, where pure ones gather at the corners."""

import numpy as np

from bss_gui.core.colour_maps import rgb
from bss_gui.core.result import Result
from bss_gui.methods.polytope.alpha_space import AlphaSpace
from bss_gui.methods.polytope.projection import projection_of
from bss_gui.workflow.figure.lettering import Key, draw_key, key_height
from bss_gui.workflow.figure.paper import Area, Paper

MOST_DOTS = 8000
TALLEST = 18  # In font sizes.


def _key(result: Result) -> Key:
    return list(zip(result.names, result.colours, strict=True))


def polytope_height(paper: Paper, result: Result, width: float) -> float:
    return min(0.9 * width, TALLEST * paper.font_size) + key_height(paper, _key(result), width)


def draw_polytope(paper: Paper, area: Area, result: Result) -> None:
    space = AlphaSpace.of(result.prepared, result.fit)
    projection = projection_of(space.n_sources)
    pixels = space.pixels[:, :: space.pixels.shape[1] // MOST_DOTS + 1]
    shares = space.scatter(pixels)
    spots, corners = projection.flat(shares), projection.places[:, :2]
    if space.n_sources == 2:  # The spare direction spreads the voxels out by brightness.
        brightness = space.brightness(pixels)
        spots[:, 1] = 1.3 * brightness / np.quantile(brightness, 0.995)
    weights = np.nan_to_num(shares).clip(1e-3, 1) ** 2
    colours = weights @ np.array([rgb(colour) for colour in result.colours]) / 255
    colours /= weights.sum(1, keepdims=True)
    draw_key(paper, area, _key(result))
    axes = paper.axes(area.inset(top=key_height(paper, _key(result), area.width)))
    axes.scatter(
        spots[:, 0], spots[:, 1], 1.2, colours.clip(0, 1), alpha=0.5, linewidths=0, rasterized=True
    )
    n = len(corners)
    edges = zip(*np.triu_indices(n, 1), strict=True) if n <= 4 else ((i - 1, i) for i in range(n))
    for ends in edges:
        axes.plot(*corners[np.array(ends)].T, color=paper.ink, linewidth=0.5)
    for (x, y), colour in zip(corners, result.colours, strict=True):
        axes.plot(x, y, "o", color=colour, markersize=6, markeredgecolor=paper.ink, mew=0.5)
    low, high = corners.min(0) - 0.25, np.maximum(corners.max(0), 1) + 0.25
    axes.set(xlim=(low[0] + 0.1, high[0] - 0.1), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()
