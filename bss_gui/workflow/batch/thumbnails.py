"""Thumbnails of one subject's maps, for the study view and report."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_erosion

from bss_gui.core.colour_maps import rgb
from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import Plane, acquired_normal, plane_of
from bss_gui.core.rendering import ColourScale, display_limits
from bss_gui.workflow.layers import Layer, layers_of
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import Workspace

THUMBNAIL_SIDE = 96
REGION_SIDE = 224  # Regions are drawn larger, since their outlines are what the user reviews.
MAX_REGION_THUMBNAILS = 3
MAX_THUMBNAILS = 12
# Only a segment is drawn, because a whole long signal would look like a solid block.
TRACE_SAMPLES = 1500
# A source's scale is at least this fraction of the brightest one's. Otherwise an absent source
# would be shown as bright noise.
MIN_RELATIVE_SCALE = 0.25


@dataclass(frozen=True)
class Thumbnail:
    title: str
    png: str  # In Base64.
    is_region: bool = False


def thumbnails_of(workspace: Workspace, foreground: np.ndarray) -> tuple[Thumbnail, ...]:
    """Render the regions, the sources and each measurement's first map."""
    from bss_gui.io.formats.png_encoder import png_bytes

    def thumbnail(title: str, picture: np.ndarray, is_region: bool = False) -> Thumbnail:
        return Thumbnail(title, b64encode(png_bytes(picture)).decode(), is_region)

    data = workspace.data
    first_maps = {f"measured/{next(iter(fitted.quantities))}" for fitted in workspace.measurements}
    layers = layers_of(workspace)
    layers = [layer for layer in layers if layer.kind == "source" or layer.key in first_maps]
    del layers[MAX_THUMBNAILS:]
    if data.is_signal:
        return tuple(thumbnail(layer.name, _render_trace(layer, data)) for layer in layers)

    regions, thumbnails = [region for region in workspace.regions if region.voxels.any()], []
    for region in regions[:MAX_REGION_THUMBNAILS]:
        view = _SliceView.through(data, region.voxels, foreground, REGION_SIDE)
        picture = _render_anatomy(workspace.inputs.corrected, view, region.voxels, foreground)
        thumbnails.append(
            thumbnail(f"Region: {region.name}", view.outlined(picture, regions), True)
        )
    # The slice through a region is more informative than the largest slice.
    focus = regions[0].voxels if regions else foreground
    view = _SliceView.through(data, focus, foreground, THUMBNAIL_SIDE)
    for layer, picture in zip(layers, _render_maps(layers, view), strict=True):
        thumbnails.append(thumbnail(layer.name, view.outlined(picture, regions)))
    return tuple(thumbnails)


@dataclass(frozen=True, eq=False)
class _SliceView:
    """One slice, cropped to the subject and resampled to its true aspect ratio."""

    plane: Plane
    rows: np.ndarray  # The row of the slice that each row of the picture shows.
    columns: np.ndarray

    @classmethod
    def through(
        cls, data: Dataset, focus: np.ndarray, foreground: np.ndarray, side: int
    ) -> "_SliceView":
        """The view of the slice on which `focus` is largest, at most `side` pixels across."""
        normal, level = acquired_normal(data), None
        if normal is not None:
            sizes = focus.sum(tuple(axis for axis in range(3) if axis != normal))
            largest = np.flatnonzero(sizes == sizes.max())
            level = int(largest[len(largest) // 2])
        plane = plane_of(data, normal, level)
        inside = plane.cut(foreground) | plane.cut(focus)
        inside |= not inside.any()
        spans = [np.flatnonzero(inside.any(1 - axis))[[0, -1]] + [0, 1] for axis in (0, 1)]
        lengths = np.ptp(spans, axis=1) * plane.pixel_size
        counts = np.maximum(np.round(side * lengths / lengths.max()), 1).astype(int)
        rows, columns = (
            np.linspace(start, stop, count, False).astype(int)
            for (start, stop), count in zip(spans, counts, strict=True)
        )
        return cls(plane, rows, columns)

    def resampled(self, image: np.ndarray) -> np.ndarray:
        return image[self.rows][:, self.columns]

    def outlined(self, picture: np.ndarray, regions: Sequence[Region]) -> np.ndarray:
        for region in reversed(regions):
            inside = self.resampled(self.plane.cut(region.voxels))
            picture[inside & ~binary_erosion(inside)] = rgb(region.colour)
        return picture


def _render_anatomy(
    data: Dataset, view: _SliceView, region: np.ndarray, foreground: np.ndarray
) -> np.ndarray:
    """Render the channel in which the region stands out most from the rest of the slice."""
    plane = view.plane
    channels = np.nan_to_num(plane.read(data))
    inside = channels[:, plane.cut(region)]
    around = channels[:, plane.cut(foreground) | plane.cut(region)]
    contrast = np.abs(inside.mean(1) - np.median(around, 1)) / np.maximum(around.std(1), 1e-30)
    image = view.resampled(channels[contrast.argmax()])
    return ColourScale(display_limits(image)).paint(image)


def _render_maps(layers: list[Layer], view: _SliceView) -> list[np.ndarray]:
    plane = view.plane
    maps = [view.resampled(plane.orient(layer.read(plane.index))) for layer in layers]
    limits = np.reshape([display_limits(image) for image in maps], (-1, 2))
    is_source = np.array([layer.kind == "source" for layer in layers], bool)
    is_abundance = is_source & (limits[:, 0] == 0)
    highs = limits[is_abundance, 1]
    limits[is_abundance, 1] = highs.clip(MIN_RELATIVE_SCALE * highs.max(initial=0))
    return [
        ColourScale((low, high), layer.colour or "viridis").paint(values)
        for layer, values, (low, high) in zip(layers, maps, limits, strict=True)
    ]


def _render_trace(layer: Layer, data: Dataset) -> np.ndarray:
    start = max((data.n_samples - TRACE_SAMPLES) // 2, 0)
    rows = np.arange(THUMBNAIL_SIDE // 2)[:, None]
    segment = np.nan_to_num(layer.read((slice(start, start + TRACE_SAMPLES),)))
    heights = rows.max() * (segment.max() - segment) / (np.ptp(segment) or 1)
    starts = np.arange(THUMBNAIL_SIDE) * len(heights) // THUMBNAIL_SIDE
    # Each pixel column extends to the next, so the line has no gaps.
    following = heights[np.r_[starts[1:], -1]]
    top = np.minimum(np.minimum.reduceat(heights, starts), following).round()
    bottom = np.maximum(np.maximum.reduceat(heights, starts), following).round()
    line = (top <= rows) & (rows <= bottom)
    return (line[..., None] * rgb(layer.colour or "#ffffff")).astype(np.uint8)
