"""Thumbnails of one subject's maps, for the study view and report."""

from base64 import b64encode
from dataclasses import dataclass

import numpy as np

from bss_gui.core.colour_maps import rgb
from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import acquired_normal, plane_of
from bss_gui.core.rendering import ColourScale, display_limits
from bss_gui.workflow.layers import Layer, layers_of
from bss_gui.workflow.workspace import Workspace

THUMBNAIL_SIDE = 96
MAX_THUMBNAILS = 10
# Only a segment is drawn, because a whole long signal would look like a solid block.
TRACE_SAMPLES = 1500
# A source's scale is at least this fraction of the brightest one's. Otherwise an absent source
# would be shown as bright noise.
MIN_RELATIVE_SCALE = 0.25


@dataclass(frozen=True)
class Thumbnail:
    title: str
    png: str  # In Base64.


def thumbnails_of(workspace: Workspace, subject: np.ndarray) -> tuple[Thumbnail, ...]:
    """Render the sources and each measurement's first map. `subject` is the foreground mask."""
    from bss_gui.io.formats.bitmaps import png_bytes

    data = workspace.data
    first = {f"measured/{next(iter(one.quantities))}" for one in workspace.measurements}
    layers = [one for one in layers_of(workspace) if one.kind == "source" or one.key in first]
    layers = layers[:MAX_THUMBNAILS]
    if data.is_signal:
        pictures = [_render_trace(layer, data.n_samples) for layer in layers]
    else:
        # The slice through a region is more informative than the largest slice.
        regions = [region.voxels for region in workspace.regions if region.voxels.any()]
        pictures = _render_maps(data, layers, subject, next(iter(regions), subject))
    return tuple(
        Thumbnail(layer.name, b64encode(png_bytes(picture)).decode())
        for layer, picture in zip(layers, pictures, strict=True)
    )


def _render_maps(
    data: Dataset, layers: list[Layer], subject: np.ndarray, focus: np.ndarray
) -> list[np.ndarray]:
    """Render the slice with most of `focus`, cropped to the subject, with its true aspect ratio."""
    normal, level = acquired_normal(data), None
    if normal is not None:
        sizes = focus.sum(tuple(axis for axis in range(3) if axis != normal))
        largest = np.flatnonzero(sizes == sizes.max())
        level = int(largest[len(largest) // 2])
    plane = plane_of(data, normal, level)
    inside = plane.cut(subject) if plane.cut(subject).any() else np.ones(plane.shape, bool)
    spans = [np.flatnonzero(inside.any(1 - axis))[[0, -1]] + [0, 1] for axis in (0, 1)]
    lengths = np.ptp(spans, axis=1) * plane.pixel_size
    rows, columns = (
        np.linspace(
            start, stop, max(round(THUMBNAIL_SIDE * length / lengths.max()), 1), False
        ).astype(int)
        for (start, stop), length in zip(spans, lengths, strict=True)
    )
    maps = [plane.orient(layer.read(plane.index))[rows][:, columns] for layer in layers]
    levels = np.reshape([display_limits(one) for one in maps], (-1, 2))
    is_abundance = np.array([layer.kind == "source" for layer in layers], bool) & (
        levels[:, 0] == 0
    )
    levels[is_abundance, 1] = levels[is_abundance, 1].clip(
        MIN_RELATIVE_SCALE * levels[is_abundance, 1].max(initial=0)
    )
    return [
        ColourScale((low, high), layer.colour or "viridis").paint(values)
        for layer, values, (low, high) in zip(layers, maps, levels, strict=True)
    ]


def _render_trace(layer: Layer, count: int) -> np.ndarray:
    start, rows = max((count - TRACE_SAMPLES) // 2, 0), np.arange(THUMBNAIL_SIDE // 2)[:, None]
    segment = np.nan_to_num(layer.read((slice(start, start + TRACE_SAMPLES),)))
    heights = rows.max() * (segment.max() - segment) / (np.ptp(segment) or 1)
    starts = np.arange(THUMBNAIL_SIDE) * len(heights) // THUMBNAIL_SIDE
    # Each pixel column extends to the next, so the line has no gaps.
    following = heights[np.r_[starts[1:], -1]]
    top = np.minimum(np.minimum.reduceat(heights, starts), following).round()
    bottom = np.maximum(np.maximum.reduceat(heights, starts), following).round()
    line = (top <= rows) & (rows <= bottom)
    return (line[..., None] * rgb(layer.colour or "#ffffff")).astype(np.uint8)
