"""What all views share and no project needs: the cursor, the slice, the channel and previews."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, Signal

from bss_gui.core.dataset import Dataset
from bss_gui.core.model import Model
from bss_gui.core.planes import Plane, acquired_normal, plane_of

MAX_ZOOM = 64.0
Position = tuple[int, ...]
Selector = Callable[[np.ndarray], np.ndarray]
"""Takes prepared samples (channels, k) and says which k are selected."""


@dataclass(frozen=True, eq=False)
class Blend:
    """The image `weights @ prepared channels`, shown with its negative pixels marked."""

    weights: np.ndarray
    title: str


class ViewState(QObject):
    slice_changed = Signal()
    cursor_changed = Signal()  # The crosshair or the hovered position.
    channel_changed = Signal()
    blend_changed = Signal()
    trial_changed = Signal()
    selection_changed = Signal()
    zoom_changed = Signal()
    options_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._data: Dataset | None = None
        self.normal: int | None = None
        self.position: Position = ()
        self.hover: Position | None = None
        self.channel = 0
        self.blend: Blend | None = None
        self.trial: Model | None = None
        self.selection: Selector | None = None
        self.zoom = 1.0
        self.centre = np.zeros(0)  # Of the zoomed view, on each grid axis, in pixels.
        self.three_planes = False
        self.options = {"crosshair": True, "outlines": True, "foreground": False, "pure": False}

    def reset(self, data: Dataset | None) -> None:
        self._data, self.hover, self.channel = data, None, 0
        self.normal = acquired_normal(data) if data else None
        self.position = tuple(size // 2 for size in data.grid) if data else ()
        self.zoom, self.centre = 1.0, np.array(data.grid if data else ()) / 2
        self.three_planes = False

    @property
    def is_volume(self) -> bool:
        return self._data is not None and len(self._data.grid) == 3 and min(self._data.grid) > 1

    @property
    def probe(self) -> Position:
        """The grid position of interest: under the mouse, or else under the crosshair."""
        return self.hover or self.position

    def plane(self, normal: int | None = None) -> Plane:
        """The slice on show, or the one through the crosshair across another axis."""
        assert self._data is not None
        normal = self.normal if normal is None else normal
        return plane_of(self._data, normal, 0 if normal is None else self.position[normal])

    def move_to(self, position: Position) -> None:
        assert self._data is not None
        cut = self._levels()
        limits = zip(position, self._data.grid, strict=True)
        self.position = tuple(min(max(int(step), 0), size - 1) for step, size in limits)
        self.hover = None
        if self._levels() != cut:
            self.slice_changed.emit()
        self.cursor_changed.emit()

    def _levels(self) -> Position:
        """Where the slices on show are cut. Moving within them needs no new pictures."""
        if self.three_planes:
            return self.position
        return () if self.normal is None else (self.position[self.normal],)

    def set_level(self, level: int, normal: int | None = None) -> None:
        normal = self.normal if normal is None else normal
        self.move_to(tuple(level if i == normal else at for i, at in enumerate(self.position)))

    def step_slice(self, steps: int) -> None:
        if self.normal is not None:
            self.set_level(self.position[self.normal] + steps)

    def planes(self) -> list[Plane]:
        return [self.plane(axis) for axis in range(3)] if self.three_planes else [self.plane()]

    def set_normal(self, normal: int) -> None:
        """Cut across this grid axis."""
        self.normal = normal
        self.slice_changed.emit()

    def toggle_three_planes(self) -> None:
        self.three_planes = not self.three_planes
        self.options_changed.emit()
        self.slice_changed.emit()

    def set_zoom(self, zoom: float, centre: np.ndarray | None = None) -> None:
        self.zoom = min(max(zoom, 1.0), MAX_ZOOM)
        self.centre = np.add(self.position, 0.5) if centre is None else centre
        self.zoom_changed.emit()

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
        """Show a blend of the channels in place of the mixture, until it is set to None."""
        if blend is not self.blend:
            self.blend = blend
            self.blend_changed.emit()

    def set_trial(self, model: Model | None) -> None:
        """Show this model's maps of the visible slice in place of the run's, as during a drag."""
        if model is not self.trial:
            self.trial = model
            self.trial_changed.emit()

    def set_selection(self, selector: Selector | None) -> None:
        """Light up the selected pixels in the images."""
        if selector is not self.selection:
            self.selection = selector
            self.selection_changed.emit()

    def end_previews(self) -> None:
        self.set_blend(None)
        self.set_trial(None)
        self.set_selection(None)
