"""Pixels picked by drawing round them in the scatter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import Qt

from bss_gui.ui.views.polytope.scene import Scene
from bss_gui.ui.widgets.paint import polygon, stencil

SIDE = 256


@dataclass(frozen=True, eq=False)
class Lasso:
    """A selector for the image views: it also knows the pixels that the scatter left out."""

    scene: Scene
    outline: np.ndarray  # Spots (p, 2).

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return self._encloses(self.scene.spots_of(samples)) & self.scene.is_foreground(samples)

    @cached_property
    def caught(self) -> np.ndarray:
        """Which pixels of the scatter are inside."""
        return self._encloses(self.scene.pixel_spots)

    def curve(self) -> np.ndarray:
        positions = self.scene.space.positions[self.caught]
        return self.scene.result.prepared.samples(positions, float).mean(1)

    def _encloses(self, spots: np.ndarray) -> np.ndarray:
        cells = np.nan_to_num(self._cells(spots)).clip(0, SIDE - 1).astype(int)
        return self._stencil[cells[:, 1], cells[:, 0]]

    def _cells(self, spots: np.ndarray) -> np.ndarray:
        """The outline fills the stencil but for a rim, where all that is outside ends up."""
        low, size = self.outline.min(0), np.maximum(np.ptp(self.outline, axis=0), 1e-9)
        return (spots - low) / size * (SIDE - 4) + 2

    @cached_property
    def _stencil(self) -> np.ndarray:
        shape = polygon(self._cells(self.outline))
        return stencil((SIDE, SIDE), lambda on: on.drawPolygon(shape, Qt.FillRule.WindingFill))
