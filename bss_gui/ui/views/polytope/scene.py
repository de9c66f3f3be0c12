"""The scene that both polytope panes draw (one run in one projection), and lasso selection.

α-space is the space of linear combinations, or blends, of the channels in CAMNS (convex analysis
of mixtures of non-negative sources). The blends with no negative pixel form a polytope, whose
vertices are the sources. A run is "adjusted" if the user made it by moving a corner of another.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import Qt

from bss_gui.core.check import source_name
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.core.model import Model
from bss_gui.core.planes import Plane
from bss_gui.core.result import Result
from bss_gui.core.subject_box import Box, box_on_plane
from bss_gui.methods.polytope.alpha_space import AlphaSpace
from bss_gui.methods.polytope.projection import Projection
from bss_gui.ui.widgets.paint import polygon, rasterise
from bss_gui.workflow.workspace import Workspace

# An adjusted simplex is drawn in the frame of the fitted one as long as no direction is scaled by
# more than this factor. Beyond that it would be too thin to read.
MAX_DISTORTION = 1.8
_NUMBER_BY_DEFAULT_NAME = {source_name(i): str(i + 1) for i in range(2 * MAX_SOURCES)}
LASSO_RASTER_SIZE = 256  # A lasso is rasterised at this size, so that a hit test is one lookup.
# Thumbnails are recomputed at every step of a drag, so their size is limited.
MAX_THUMBNAIL_SIDE, MAX_THUMBNAIL_VALUES = 200, 1_000_000


@dataclass(frozen=True, eq=False)
class PinTarget:
    """A region's mean curve, to which a source's signature can be pinned."""

    name: str
    colour: str
    curve: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    """A run, the α-space that contains its simplex, and the projection of that to the screen."""

    result: Result
    space: AlphaSpace
    projection: Projection
    fitted: np.ndarray | None = None  # The mixing matrix from which this run was adjusted.

    @property
    def mixing(self) -> np.ndarray:
        assert self.result.mixing is not None
        return self.result.mixing

    def model_with(self, mixing: np.ndarray) -> Model:
        """Return the run's model with another mixing matrix but the same noise terms."""
        return self.result.fit.model.with_mixing(mixing)

    def corner_label(self, source: int) -> str:
        """Return the source's number or, if the user has renamed it, its first two letters."""
        name = self.result.names[source]
        return _NUMBER_BY_DEFAULT_NAME.get(name, name[:2])

    @property
    def has_two_sources(self) -> bool:
        return self.space.n_sources == 2

    @property
    def point_noun(self) -> str:
        return "sample" if self.result.data.is_signal else "pixel"

    @cached_property
    def pixel_xy(self) -> np.ndarray:
        return self._project(self.space.pixels)

    @cached_property
    def pixel_weights(self) -> np.ndarray:
        """Each pixel's plotting weight. Dim pixels count less, as noise scatters them widely."""
        return self.space.brightness(self.space.pixels).clip(0.25, 1) ** 2

    def project_samples(self, samples: np.ndarray) -> np.ndarray:
        """Project samples (channels, k) to scatter coordinates (k, 2). Some may be NaN."""
        with np.errstate(invalid="ignore", over="ignore"):
            return self._project(self.space.unmixing @ samples)

    def is_foreground(self, samples: np.ndarray) -> np.ndarray:
        """Which samples are as bright as the plotted ones. Background noise could land anywhere."""
        with np.errstate(invalid="ignore", over="ignore"):
            return self.space.brightness(self.space.unmixing @ samples) >= self._brightness_range[0]

    @cached_property
    def _brightness_range(self) -> tuple[float, float]:
        dim, bright = np.quantile(self.space.brightness(self.space.pixels), [0.002, 0.995])
        return 0.9 * dim, max(bright, 1e-9)

    def _project(self, sources: np.ndarray) -> np.ndarray:
        xy = self.projection.to_screen(self.space.scatter(sources))
        if self.has_two_sources:  # The otherwise unused vertical axis shows brightness.
            xy[:, 1] = self.space.brightness(sources) / self._brightness_range[1]
        return xy


@dataclass(frozen=True, eq=False)
class SliceSample:
    """A small copy of one slice of the prepared channels, from which any blend can be drawn."""

    channels: np.ndarray  # (channels, rows, columns), in screen orientation.
    extent: np.ndarray  # Its physical width and height.

    @classmethod
    def of(cls, result: Result, plane: Plane, box: Box) -> "SliceSample":
        rows, columns = box_on_plane(box, plane)
        lengths = np.array([rows.stop - rows.start, columns.stop - columns.start])
        n_values = lengths.prod() * result.prepared.n_channels
        step_for_side = lengths.max() / MAX_THUMBNAIL_SIDE
        step = math.ceil(max(step_for_side, (n_values / MAX_THUMBNAIL_VALUES) ** 0.5))
        crop = (slice(side.start // step, math.ceil(side.stop / step)) for side in (rows, columns))
        channels = plane.read(result.prepared, step=step)[(slice(None), *crop)]
        return cls(np.ascontiguousarray(channels), (lengths * plane.pixel_size)[::-1])

    def blend(self, weights: np.ndarray) -> np.ndarray:
        return np.tensordot(weights.astype(np.float32), self.channels, 1)

    def size_within(self, side: float) -> np.ndarray:
        """The largest width and height, in proportion, that fit in a square."""
        return self.extent * side / self.extent.max()


def display_space(result: Result, fitted: np.ndarray | None) -> AlphaSpace:
    """Return the α-space in which to draw a run.

    An adjusted run uses the frame of the `fitted` mixing matrix, so that the moved corner is seen
    to move, unless that would distort the simplex by more than `MAX_DISTORTION`.
    """
    space, mixing = AlphaSpace.of(result.prepared, result.fit, fitted), result.mixing
    if fitted is None or mixing is None:
        return space
    for points in (space.vertices(mixing), space.corners(mixing)):
        if not np.isfinite(points).all():
            break
        singular_values = np.linalg.svd(points - points.mean(0), compute_uv=False)[:-1]
        if not 1 / MAX_DISTORTION < singular_values.min() <= singular_values.max() < MAX_DISTORTION:
            break
    else:
        return space
    return AlphaSpace.of(result.prepared, result.fit)


def original_mixing(workspace: Workspace) -> np.ndarray | None:
    """Return the mixing matrix of the run from which the current one was adjusted, if it exists."""
    run = workspace.run
    if run is None or not run.result.adjusted:
        return None
    fitted = [
        other.result.mixing
        for other in workspace.runs
        if other.number < run.number
        and not other.result.adjusted
        and other.result.settings is run.result.settings
    ]
    return fitted[-1] if fitted else None


@dataclass(frozen=True, eq=False)
class Lasso:
    """Selects the pixels inside a polygon in the scatter. A call also tests unplotted samples."""

    scene: Scene
    outline: np.ndarray  # The vertices (p, 2), in projected coordinates.

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        is_inside = self._contains(self.scene.project_samples(samples))
        return is_inside & self.scene.is_foreground(samples)

    @cached_property
    def selected(self) -> np.ndarray:
        """A boolean array (k,) that says which of the plotted pixels are inside the polygon."""
        return self._contains(self.scene.pixel_xy)

    def curve(self) -> np.ndarray:
        positions = self.scene.space.positions[self.selected]
        return self.scene.result.prepared.samples(positions, float).mean(1)

    def _contains(self, xy: np.ndarray) -> np.ndarray:
        cells = np.nan_to_num(self._cells(xy)).clip(0, LASSO_RASTER_SIZE - 1).astype(int)
        return self._raster[cells[:, 1], cells[:, 0]]

    def _cells(self, xy: np.ndarray) -> np.ndarray:
        """Map projected points to raster cells. Clipped points land in an empty two-cell border."""
        low, size = self.outline.min(0), np.maximum(np.ptp(self.outline, axis=0), 1e-9)
        return (xy - low) / size * (LASSO_RASTER_SIZE - 4) + 2

    @cached_property
    def _raster(self) -> np.ndarray:
        shape = polygon(self._cells(self.outline))
        return rasterise(
            (LASSO_RASTER_SIZE, LASSO_RASTER_SIZE),
            lambda painter: painter.drawPolygon(shape, Qt.FillRule.WindingFill),
        )
