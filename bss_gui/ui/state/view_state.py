"""The state that all views share: cursor, slice, zoom, display options and temporary previews.

A layer is one displayable image, with a key such as "channel/0", "source/2" or "measured/t2". The
normal is the grid axis that is perpendicular to the displayed slices.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from bss_gui.core.dataset import Dataset
from bss_gui.core.display import Display, Style
from bss_gui.core.model import Model
from bss_gui.core.planes import Plane, acquired_normal, plane_of
from bss_gui.core.subject_box import Box, subject_box

MAX_ZOOM = 64.0
# The display mode that shows each kind of layer. A share is a source's fraction of the signal.
MODE_OF_KIND = {"source": "maps", "share": "shares", "measured": "measured"}
Position = tuple[int, ...]
Selector = Callable[[np.ndarray], np.ndarray]
"""Maps prepared samples, shaped (channels, k), to a boolean array (k,) of the selected ones."""


@dataclass(frozen=True, eq=False)
class Blend:
    """A preview of the linear combination `weights @ channels`, with negative pixels marked."""

    weights: np.ndarray
    title: str


@dataclass(frozen=True, eq=False)
class Highlight:
    """A translucent label overlay that is drawn on every image."""

    # Returns labels (rows, columns) in screen orientation: 0 is clear, k is colours[k - 1].
    read: Callable[[Plane], np.ndarray]
    colours: tuple[str, ...]
    opacity: float = 0.5
    outline: bool = True


class ViewState(QObject):
    """Views watch this object's signals instead of each other. Positions are grid indices."""

    slice_changed = Signal()
    cursor_changed = Signal()  # The crosshair or the position under the mouse has moved.
    channel_changed = Signal()
    blend_changed = Signal()
    preview_model_changed = Signal()
    selection_changed = Signal()
    zoom_changed = Signal()
    options_changed = Signal()
    display_changed = Signal()  # A field of `display_options` has changed.
    highlights_changed = Signal()
    # A click for the region dialog: its position, whether it adds to the earlier clicks, and the
    # key of the clicked layer.
    picked = Signal(object, bool, str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._data: Dataset | None = None
        self.normal: int | None = None
        self.position: Position = ()
        self.hover: Position | None = None
        self.channel = 0
        self.blend: Blend | None = None
        self.preview_model: Model | None = None
        self.selection: Selector | None = None
        self.highlights: dict[str, Highlight] = {}
        self.box: Box = ()  # The bounding box of the subject.
        self.zoom = 1.0
        self.centre = np.zeros(0)  # The centre of the view, in voxels along each grid axis.
        self.three_planes = False
        # Only the modes and styles are current here. `display` adds the position and zoom.
        self.display_options = Display()
        # Which overlays are drawn. "pure" marks the pixels that contain only one source.
        self.options = {"crosshair": True, "outlines": True, "foreground": False, "pure": False}

    def reset(self, data: Dataset | None, display: Display | None = None) -> None:
        """Switch to another dataset, and restore as much of a saved `display` as still applies."""
        saved = self.display_options = display or Display()
        self._data = data
        self.hover = None
        self.highlights = {}
        grid = data.grid if data else ()
        whole_grid = tuple(slice(0, size) for size in grid)
        self.box = subject_box(data) if data and not data.is_signal else whole_grid
        saved_position = saved.position if len(saved.position or ()) == len(grid) else None
        self.position = self._clamp_to_grid(saved_position or tuple(self._box_centre()))
        self.normal = acquired_normal(data) if data else None
        if self.is_volume and saved.normal in range(3):
            self.normal = saved.normal
        self.three_planes = saved.three_planes and self.is_volume
        self.channel = saved.channel if data and 0 <= saved.channel < data.n_channels else 0
        self.zoom, self.centre = 1.0, self._box_centre()
        if data and saved.centre and len(saved.centre) == len(grid):
            self._zoom_to(saved.zoom, np.array(saved.centre))

    @property
    def display(self) -> Display:
        """The complete view state, as it is saved in a project."""
        return replace(
            self.display_options,
            position=self.position,
            normal=self.normal,
            three_planes=self.three_planes,
            zoom=self.zoom,
            centre=tuple(self.centre.tolist()),
            channel=self.channel,
        )

    def set_display(self, **changes: Any) -> None:
        """Change fields of `display_options`, such as the mode, backdrop or opacity."""
        if "mode" in changes:
            changes.setdefault("enlarged", None)
        if (changed := replace(self.display_options, **changes)) != self.display_options:
            self.display_options = changed
            self.display_changed.emit()

    def record_visible_samples(self, samples: tuple[float, float]) -> None:
        """Record the visible sample range for saving. The trace views synchronise it themselves."""
        self.display_options = replace(self.display_options, sample_range=samples)

    def show_layer(self, key: str) -> None:
        """Enlarge this layer in the maps panel or, if it is a channel, make it the current one."""
        kind, _, name = key.partition("/")
        if kind == "channel":
            self.set_channel(int(name))
        else:
            self.set_display(mode=MODE_OF_KIND[kind], enlarged=key)

    def set_style(self, key: str, **changes: Any) -> None:
        """Set the limits, threshold or colour map of a layer, given its key in `Display.styles`."""
        styles = self.display_options.styles
        self.set_display(styles={**styles, key: replace(styles.get(key, Style()), **changes)})

    def set_highlight(self, name: str, highlight: Highlight | None) -> None:
        """Add or replace the named highlight on every image. None removes it."""
        if self.highlights.get(name) is not highlight:
            self.highlights.pop(name, None)
            self.highlights |= {name: highlight} if highlight else {}
            self.highlights_changed.emit()

    @property
    def is_volume(self) -> bool:
        return self._data is not None and len(self._data.grid) == 3 and min(self._data.grid) > 1

    @property
    def probe(self) -> Position:
        """The grid position under the mouse or, if there is none, under the crosshair."""
        return self.hover or self.position

    def plane(self, normal: int | None = None) -> Plane:
        """Return the current slice, or the slice through the crosshair with another normal axis."""
        assert self._data is not None
        normal = self.normal if normal is None else normal
        return plane_of(self._data, normal, 0 if normal is None else self.position[normal])

    def move_to(self, position: Position) -> None:
        before = self._slice_indices()
        self.position, self.hover = self._clamp_to_grid(position), None
        if self._slice_indices() != before:
            self.slice_changed.emit()
        self.cursor_changed.emit()

    def _clamp_to_grid(self, position: tuple[float, ...]) -> Position:
        pairs = zip(position, self._data.grid if self._data else (), strict=True)
        return tuple(min(max(int(index), 0), size - 1) for index, size in pairs)

    def _slice_indices(self) -> Position:
        """Return the indices of the displayed slices. Images are redrawn only when these change."""
        if self.three_planes:
            return self.position
        return () if self.normal is None else (self.position[self.normal],)

    def set_slice_index(self, slice_index: int, normal: int | None = None) -> None:
        normal = self.normal if normal is None else normal
        self.move_to(
            tuple(slice_index if i == normal else index for i, index in enumerate(self.position))
        )

    def step_slice(self, steps: int) -> None:
        if self.normal is not None:
            self.set_slice_index(self.position[self.normal] + steps)

    def planes(self) -> list[Plane]:
        """Return the displayed slices.

        In the three-plane view, the first two share their vertical axis, and the first and the last
        share their horizontal axis, so that neighbouring images line up.
        """
        if not self.three_planes:
            return [self.plane()]
        planes = [self.plane(axis) for axis in range(3)]
        return next(
            [first, beside, below]
            for first, beside, below in permutations(planes)
            if first.axes[0] == beside.axes[0] and first.axes[1] == below.axes[1]
        )

    def set_normal(self, normal: int) -> None:
        """Show the slices that are perpendicular to this grid axis."""
        self.normal = normal
        self.slice_changed.emit()

    def toggle_three_planes(self) -> None:
        self.three_planes = not self.three_planes
        self.options_changed.emit()
        self.slice_changed.emit()

    def set_zoom(self, zoom: float, centre: np.ndarray | None = None) -> None:
        """Set the zoom. At 1 the subject fits, and above 1 the default centre is the crosshair."""
        if centre is None:
            centre = np.add(self.position, 0.5) if zoom > 1 else self._box_centre()
        self._zoom_to(zoom, centre)
        self.zoom_changed.emit()

    def zoom_by(self, factor: float, centre: np.ndarray | None = None) -> None:
        self.set_zoom(self.zoom * factor, centre)

    def show_whole_image(self) -> None:
        self.set_zoom(0)  # This is clamped to the smallest zoom, which shows the whole grid.

    def _zoom_to(self, zoom: float, centre: np.ndarray) -> None:
        """Set the zoom and centre, clamped so that the view never extends beyond the grid."""
        assert self._data is not None
        grid = np.array(self._data.grid)
        sides = np.array([side.stop - side.start for side in self.box])
        self.zoom = float(np.clip(np.nan_to_num(zoom), (sides / grid).min(), MAX_ZOOM))
        half = np.minimum(sides / self.zoom, grid) / 2
        self.centre = np.clip(np.nan_to_num(centre), half, grid - half)

    def _box_centre(self) -> np.ndarray:
        return np.array([(side.start + side.stop) / 2 for side in self.box])

    def toggle_option(self, name: str) -> None:
        self.options[name] = not self.options[name]
        self.options_changed.emit()

    def set_hover(self, position: Position | None) -> None:
        if position != self.hover:
            self.hover = position
            self.cursor_changed.emit()

    def set_channel(self, channel: int) -> None:
        if self._data and 0 <= channel < self._data.n_channels and channel != self.channel:
            self.channel = channel
            self.channel_changed.emit()

    def set_blend(self, blend: Blend | None) -> None:
        """Preview a linear combination of the channels in the Mixtures panel. None ends it."""
        if blend is not self.blend:
            self.blend = blend
            self.blend_changed.emit()

    def set_preview_model(self, model: Model | None) -> None:
        """Preview this model's maps instead of the run's, as during a drag. None ends it."""
        if model is not self.preview_model:
            self.preview_model = model
            self.preview_model_changed.emit()

    def set_selection(self, selector: Selector | None) -> None:
        """Highlight the pixels that the selector accepts in every image. None clears them."""
        if selector is not self.selection:
            self.selection = selector
            self.selection_changed.emit()

    def end_previews(self) -> None:
        self.set_blend(None)
        self.set_preview_model(None)
        self.set_selection(None)
