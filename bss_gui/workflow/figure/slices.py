"""Chooses the slices that a figure shows, and renders them as RGB images.

A panel shows either a map of values, or areas (`AREA_KINDS`: the regions or the tissue classes),
which are filled with one colour each.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bss_gui.core import rendering
from bss_gui.core.planes import Plane, acquired_normal, plane_of
from bss_gui.core.rendering import ColourScale
from bss_gui.core.subject_box import Box, box_on_plane, subject_box
from bss_gui.workflow.figure.layout import OVERLAYS, FigureLayout, FigurePanel
from bss_gui.workflow.layers import AREA_KINDS, Layer, areas_in_slice, layer_named
from bss_gui.workflow.styles import colour_scale
from bss_gui.workflow.workspace import Workspace

MAX_SCORED_MAPS = 8  # Choosing the slice reads each map whole, so only the first few count.


@dataclass(frozen=True, eq=False)
class Slicer:
    """Takes slices of a workspace's maps in the figure's plane, cropped to the subject."""

    workspace: Workspace
    layout: FigureLayout
    _scales: dict[str, ColourScale] = field(default_factory=dict)

    @cached_property
    def box(self) -> Box:
        return subject_box(self.workspace.inputs.corrected)

    @cached_property
    def normal(self) -> int | None:
        """The grid axis that is perpendicular to the slices, or None for 2-D data."""
        data, requested = self.workspace.data, self.layout.normal
        is_volume = len(data.grid) == 3 and min(data.grid) > 1
        return requested if is_volume and requested in range(3) else acquired_normal(data)

    @cached_property
    def plane(self) -> Plane:
        """The layout's slice or, by default, the one that shows the most of the regions or maps."""
        data, level = self.workspace.data, self.layout.slice
        if self.normal is None:
            return plane_of(data)
        if level is None and data.grid[self.normal] > 1:
            # Each mask is normalised by its largest area, so a small lesion counts like an organ.
            # The square root favours a slice that shows all the masks over one that suits a few.
            in_plane = tuple(axis for axis in range(3) if axis != self.normal)
            areas = [
                area for mask in self._masks_of_interest() if (area := mask.sum(in_plane)).any()
            ]
            scores = sum(np.sqrt(area / area.max()) for area in areas)
            level = int(np.argmax(scores)) if areas else None
        if level is not None:
            level = int(np.clip(level, 0, data.grid[self.normal] - 1))
        return plane_of(data, self.normal, level)

    def _masks_of_interest(self) -> Iterator[np.ndarray]:
        """The regions if the figure shows them, and otherwise each map's suprathreshold voxels."""
        panels, regions = self.layout.panels, self.workspace.regions
        overlays = [panel.layer for panel in panels if panel.kind == "overlay"]
        if regions and ("regions" in overlays or (overlays and self.layout.outlines)):
            yield from (region.voxels for region in regions)
            return
        keys = dict.fromkeys(p.layer for p in panels if p.layer not in ("", *AREA_KINDS))
        maps = [layer for layer in map(self.layer, keys) if layer.kind != "channel"]
        for layer in maps[:MAX_SCORED_MAPS]:
            yield self.scale(layer.key).is_above_threshold(layer.read(()))

    @cached_property
    def size(self) -> tuple[float, float]:
        """Height and width of a picture, in millimetres if the data has a spacing."""
        spans = zip(box_on_plane(self.box, self.plane), self.pixel_size, strict=True)
        height, width = ((span.stop - span.start) * pixel for span, pixel in spans)
        return height, width

    @property
    def pixel_size(self) -> tuple[float, float]:
        entered, (down, right) = self.workspace.voxel_size, self.plane.axes
        return (entered[down], entered[right]) if entered else self.plane.pixel_size

    @property
    def has_scale(self) -> bool:
        return bool(self.workspace.voxel_size or self.workspace.data.spacing)

    def montage_planes(self, count: int) -> list[Plane]:
        """Up to `count` slices, evenly spaced through the subject."""
        if self.normal is None:
            return [self.plane]
        span = self.box[self.normal]
        count = min(count, span.stop - span.start)
        levels = span.start + (np.arange(count) + 0.5) * (span.stop - span.start) / count
        return [plane_of(self.workspace.data, self.normal, int(level)) for level in levels]

    def layer(self, key: str) -> Layer:
        return layer_named(self.workspace, key)

    def scale(self, key: str) -> ColourScale:
        if key not in self._scales:
            styles = self.workspace.display.styles
            self._scales[key] = colour_scale(self.workspace, self.layer(key), styles)
        return self._scales[key]

    def legend(self, panel: FigurePanel) -> list[tuple[str, str]]:
        """The names and colours for an image that has no colour bar."""
        if panel.layer in AREA_KINDS:
            return [area[:2] for area in areas_in_slice(self.workspace, panel.layer, self.plane)]
        if panel.kind == "composite" and (run := self.workspace.run):
            return [(run.result.names[i], run.result.colours[i]) for i in run.shown]
        return []

    def cropped(self, picture: np.ndarray, plane: Plane) -> np.ndarray:
        return picture[box_on_plane(self.box, plane)]

    def picture(self, panel: FigurePanel, plane: Plane) -> np.ndarray:
        """The panel's image in this plane, as uint8 of shape (rows, columns, 3)."""
        if panel.kind == "composite":
            return self._composite(plane)
        if panel.layer in AREA_KINDS:
            areas = areas_in_slice(self.workspace, panel.layer, plane)
            cropped = ((self.cropped(area.inside, plane), area.colour) for area in areas)
            return rendering.fill_areas(self._anatomy(plane), cropped)
        scale, values = self.scale(panel.layer), self._values(self.layer(panel.layer), plane)
        if panel.kind in OVERLAYS:
            return scale.paint_over(self._anatomy(plane), values, self.workspace.display.opacity)
        return scale.paint(values)

    def _values(self, layer: Layer, plane: Plane) -> np.ndarray:
        return self.cropped(plane.orient(layer.read(plane.index)), plane)

    def _anatomy(self, plane: Plane) -> np.ndarray:
        """The background of an overlay. It is the corrected channel, which aligns with the maps."""
        inputs = self.workspace.inputs
        data = inputs.data
        channel = int(np.clip(self.layout.anatomy, 0, data.n_channels - 1))
        scale = self.scale(f"channel/{channel}")
        if channel in inputs.kept_channels:  # A channel that was left out exists only as loaded.
            data, channel = inputs.corrected, inputs.kept_channels.index(channel)
        return scale.paint(self.cropped(plane.read(data, channel), plane))

    def _composite(self, plane: Plane) -> np.ndarray:
        run = self.workspace.run
        if not (run and run.shown):
            return self.cropped(np.zeros((*plane.shape, 3), np.uint8), plane)
        layers = [self.layer(f"source/{i}") for i in run.shown]
        maps = [self._values(layer, plane) for layer in layers]
        limits = [self.scale(layer.key).limits for layer in layers]
        return rendering.composite(maps, [layer.colour or "#ffffff" for layer in layers], limits)
