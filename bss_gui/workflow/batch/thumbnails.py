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


def thumbnails_of(workspace: Workspace, subject: np.ndarray) -> tuple[Thumbnail, ...]:
    """Render the regions, the sources and each measurement's first map.

    `subject` is the foreground mask.
    """
    from bss_gui.io.formats.png_encoder import png_bytes

    def thumbnail(title: str, picture: np.ndarray, is_region: bool = False) -> Thumbnail:
        return Thumbnail(title, b64encode(png_bytes(picture)).decode(), is_region)

    data = workspace.data
    first = {f"measured/{next(iter(one.quantities))}" for one in workspace.measurements}
    layers = [one for one in layers_of(workspace) if one.kind == "source" or one.key in first]
    layers = layers[:MAX_THUMBNAILS]
    if data.is_signal:
        return tuple(thumbnail(one.name, _render_trace(one, data.n_samples)) for one in layers)

    regions, thumbnails = [region for region in workspace.regions if region.voxels.any()], []
    for region in regions[:MAX_REGION_THUMBNAILS]:
        view = _SliceView.through(data, region.voxels, subject, REGION_SIDE)
        picture = _render_anatomy(workspace.inputs.corrected, view, region.voxels, subject)
        thumbnails.append(
            thumbnail(f"Region: {region.name}", view.outlined(picture, regions), True)
        )
    # The slice through a region is more informative than the largest slice.
    focus = regions[0].voxels if regions else subject
    view = _SliceView.through(data, focus, subject, THUMBNAIL_SIDE)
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
        cls, data: Dataset, focus: np.ndarray, subject: np.ndarray, side: int
    ) -> "_SliceView":
        """The view of the slice on which `focus` is largest, at most `side` pixels across."""
        normal, level = acquired_normal(data), None
        if normal is not None:
            sizes = focus.sum(tuple(axis for axis in range(3) if axis != normal))
            largest = np.flatnonzero(sizes == sizes.max())
            level = int(largest[len(largest) // 2])
        plane = plane_of(data, normal, level)
        inside = plane.cut(subject) | plane.cut(focus)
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
    data: Dataset, view: _SliceView, region: np.ndarray, subject: np.ndarray
) -> np.ndarray:
    """Render the channel in which the region stands out most from the rest of the slice."""
    plane = view.plane
    channels = np.nan_to_num(plane.read(data))
    inside, around = (
        channels[:, plane.cut(region)],
        channels[:, plane.cut(subject) | plane.cut(region)],
    )
    contrast = np.abs(inside.mean(1) - np.median(around, 1)) / np.maximum(around.std(1), 1e-30)
    image = view.resampled(channels[contrast.argmax()])
    return ColourScale(display_limits(image)).paint(image)


def _render_maps(layers: list[Layer], view: _SliceView) -> list[np.ndarray]:
    plane = view.plane
    maps = [view.resampled(plane.orient(layer.read(plane.index))) for layer in layers]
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
