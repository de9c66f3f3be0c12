"""Which slices a figure shows, and the pictures of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core import rendering
from bss_gui.core.planes import Plane, acquired_normal, plane_of
from bss_gui.core.rendering import ColourScale
from bss_gui.core.subject_box import Box, box_on_plane, subject_box
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.layers import Layer, layer_named
from bss_gui.workflow.styles import colour_scale
from bss_gui.workflow.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Slicer:
    """Cuts a workspace in the plane on show, cropped to the subject."""

    workspace: Workspace
    layout: FigureLayout

    @cached_property
    def box(self) -> Box:
        return subject_box(self.workspace.data)

    @cached_property
    def normal(self) -> int | None:
        normal = self.workspace.display.normal
        return acquired_normal(self.workspace.data) if normal is None else normal

    @cached_property
    def plane(self) -> Plane:
        data, level = self.workspace.data, self.layout.slice
        if self.normal is None:
            return plane_of(data)
        keys = [panel.layer for panel in self.layout.panels if panel.layer]
        maps = [layer for key in keys if (layer := self.layer(key)).kind != "channel"]
        if level is None and maps and data.grid[self.normal] > 1:
            # The source with the fewest bright voxels is the one that a middle slice would miss.
            areas = min((self._bright_areas(layer) for layer in maps[:8]), key=np.sum)
            level = int(areas.argmax()) if areas.any() else None
        last = data.grid[self.normal] - 1
        return plane_of(data, self.normal, level and int(np.clip(level, 0, last)))

    @cached_property
    def size(self) -> tuple[float, float]:
        """Height and width of a picture, in millimetres if the data has a spacing."""
        spans = zip(box_on_plane(self.box, self.plane), self.pixel_size, strict=True)
        height, width = ((span.stop - span.start) * pixel for span, pixel in spans)
        return height, width

    @property
    def pixel_size(self) -> tuple[float, float]:
        typed, (down, right) = self.workspace.voxel_size, self.plane.axes
        return (typed[down], typed[right]) if typed else self.plane.pixel_size

    @property
    def has_scale(self) -> bool:
        return bool(self.workspace.voxel_size or self.workspace.data.spacing)

    def spread_planes(self, count: int) -> list[Plane]:
        """At most so many, evenly through the subject."""
        if self.normal is None:
            return [self.plane]
        span = self.box[self.normal]
        count = min(count, span.stop - span.start)
        levels = span.start + (np.arange(count) + 0.5) * (span.stop - span.start) / count
        return [plane_of(self.workspace.data, self.normal, int(level)) for level in levels]

    def layer(self, key: str) -> Layer:
        return layer_named(self.workspace, key)

    def scale(self, layer: Layer) -> ColourScale:
        return colour_scale(self.workspace, layer, self.workspace.display.styles)

    def cropped(self, picture: np.ndarray, plane: Plane) -> np.ndarray:
        return picture[box_on_plane(self.box, plane)]

    def picture(self, panel: FigurePanel, scale: ColourScale | None, plane: Plane) -> np.ndarray:
        """(rows, columns, 3) bytes."""
        if scale is None:
            return self._composite(plane)
        values = self._values(self.layer(panel.layer), plane)
        if panel.kind == "overlay":
            return scale.paint_over(self._anatomy(plane), values, self.workspace.display.opacity)
        return scale.paint(values)

    def _values(self, layer: Layer, plane: Plane) -> np.ndarray:
        return self.cropped(plane.orient(layer.read(plane.index)), plane)

    def _bright_areas(self, layer: Layer) -> np.ndarray:
        bright = self.scale(layer).passes(layer.read(()))
        return bright.sum(tuple(axis for axis in range(3) if axis != self.normal))

    def _anatomy(self, plane: Plane) -> np.ndarray:
        """The channel on show. Maps line up with corrected frames, and not with loaded ones."""
        run, data = self.workspace.run, self.workspace.data
        channel = min(self.workspace.display.channel, data.n_channels - 1)
        scale = self.scale(self.layer(f"channel/{channel}"))
        if run and run.result.corrections.keeps_units and channel in run.result.kept_channels:
            data, channel = run.result.prepared, run.result.kept_channels.index(channel)
        return scale.paint(self.cropped(plane.read(data, channel), plane))

    def _composite(self, plane: Plane) -> np.ndarray:
        run = self.workspace.run
        layers = [self.layer(f"source/{i}") for i in (run.shown if run and run.shown else [0])]
        maps = [self._values(layer, plane) for layer in layers]
        limits = [self.scale(layer).limits for layer in layers]
        return rendering.composite(maps, [layer.colour or "#ffffff" for layer in layers], limits)
