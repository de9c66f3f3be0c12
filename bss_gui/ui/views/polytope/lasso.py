"""Lasso selection."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import Qt

from bss_gui.ui.views.polytope.scene import Scene
from bss_gui.ui.widgets.paint import polygon, stencil

SIDE = 256


@dataclass(frozen=True, eq=False)
class Lasso:
    """A `Selector` for the pixels inside a polygon in the scatter, including those not plotted."""

    scene: Scene
    outline: np.ndarray  # The vertices (p, 2), in projected coordinates.

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return self._encloses(self.scene.spots_of(samples)) & self.scene.is_foreground(samples)

    @cached_property
    def caught(self) -> np.ndarray:
        """A boolean array (k,) that says which of the plotted pixels are inside the polygon."""
        return self._encloses(self.scene.pixel_spots)

    def curve(self) -> np.ndarray:
        positions = self.scene.space.positions[self.caught]
        return self.scene.result.prepared.samples(positions, float).mean(1)

    def _encloses(self, spots: np.ndarray) -> np.ndarray:
        cells = np.nan_to_num(self._cells(spots)).clip(0, SIDE - 1).astype(int)
        return self._stencil[cells[:, 1], cells[:, 0]]

    def _cells(self, spots: np.ndarray) -> np.ndarray:
        """Map projected points to raster cells. Clipped points land in an empty two-cell border."""
        low, size = self.outline.min(0), np.maximum(np.ptp(self.outline, axis=0), 1e-9)
        return (spots - low) / size * (SIDE - 4) + 2

    @cached_property
    def _stencil(self) -> np.ndarray:
        shape = polygon(self._cells(self.outline))
        return stencil((SIDE, SIDE), lambda on: on.drawPolygon(shape, Qt.FillRule.WindingFill))
