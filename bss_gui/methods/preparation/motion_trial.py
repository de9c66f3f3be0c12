"""Detects motion cheaply, in thumbnails of the central slices."""

from functools import cached_property

import numpy as np

from bss_gui.core.corrections import Motion
from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import acquired_normal
from bss_gui.methods.preparation.alignment import (
    DownsampledSeries,
    curve_scatter_ratio,
    downsample_frame,
)
from bss_gui.methods.preparation.flow import Pyramid
from bss_gui.methods.preparation.grids import average_at_nodes, gaussian_blur
from bss_gui.methods.preparation.misfit import MAX_COMPONENTS

# A correction helps if its residual ratio is below these limits. Non-rigid registration has more
# freedom and also improves static scans a little, so its limit is stricter.
MAX_RIGID_RESIDUAL, MAX_NON_RIGID_RESIDUAL = 0.95, 0.8
# The limit on `curve_scatter_ratio`. Still series give 0.92 or more, and moving ones 0.2 to 0.87.
MAX_SCATTER_RATIO = 0.9
MIN_IMAGE_SIDE = 24
# The next limits only bound the running time.
READ_FRAMES, TRIAL_FRAMES, LOW_RANK_FRAMES = 100, 4, 24
READ_SIDE = 160  # Larger slices are subsampled as they are read.
THUMBNAIL_PIXELS, ITERATIONS = 80**2, 2
# A local shift is assumed to be constant in a Gaussian window of this size, in thumbnail pixels.
WINDOW_SIGMA = 8
# Local shifts explain about half of this fraction of any image by chance.
STATIC_FRACTION = 0.1
# Beyond chance, they explain under 0.03 of the PCA residual of still, textured tissue, and 0.17 to
# 0.5 of the residual that a deformation of a few pixels leaves. A smooth ramp of relaxation times
# can reach as much.
MOVING_EXCESS = 0.15
# Band-passed frames that correlate less may be shifted too far for a local test to notice.
MIN_CORRELATION = 0.5


def can_register(data: Dataset) -> bool:
    return data.n_channels > 1 and bool(_middle_slices(data))


def is_improvement(motion: Motion) -> bool:
    return motion.residual_ratio < (MAX_RIGID_RESIDUAL if motion.rigid else MAX_NON_RIGID_RESIDUAL)


def tightens_curves(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether registration removed motion, and did not merely follow a contour of contrast."""
    return curve_scatter_ratio(before, after) < MAX_SCATTER_RATIO


class MotionTrial:
    """The evidence of motion in a dataset. Each kind is computed when it is first needed."""

    def __init__(self, data: Dataset) -> None:
        self._is_series, self._n_channels = data.acquisition.is_series, data.n_channels
        self._channels = _evenly_spaced(data.n_channels, READ_FRAMES)
        self._slices: list[tuple[np.ndarray, Pyramid]] = []
        for index, sides in _middle_slices(data):
            images = [data.read(channel, *index) for channel in self._channels]
            pyramid = Pyramid(images[0].shape, np.array(sides, float), THUMBNAIL_PIXELS, ITERATIONS)
            thumbnails = [downsample_frame(image, pyramid.shapes[-1]) for image in images]
            self._slices.append((np.array(thumbnails), pyramid))

    @cached_property
    def improvements(self) -> list[Motion]:
        """The rigid and non-rigid registrations that improve a few dissimilar thumbnails."""
        motions = []
        for frames, pyramid in self._slices:
            series = _select_diverse_frames(frames, pyramid)
            # Slight motion is common in a series, so a series is always registered.
            if not self._is_series and _is_clearly_static(series):
                continue
            for rigid in (True, False):
                motion, registered = series.register_frames(rigid=rigid)
                if motion and is_improvement(motion) and tightens_curves(series.frames, registered):
                    motions.append(motion)
        return motions

    @cached_property
    def shifted_fraction(self) -> float:
        """How much of the residual of a low-rank approximation looks like locally shifted frames.

        This finds the motion that a registration of a few thumbnails misses, because it is weaker
        than their differences in contrast or passes through their plane. It is no proof of motion.
        """
        if self._is_series is False or self._n_channels <= MAX_COMPONENTS + 1:
            return 0.0
        used = _evenly_spaced(len(self._channels), LOW_RANK_FRAMES)
        return max((_shifted_fraction(frames[used]) for frames, _ in self._slices), default=0.0)

    @property
    def suspects_motion(self) -> bool:
        return bool(self.improvements) or self.shifted_fraction > MOVING_EXCESS

    @property
    def reference(self) -> int:
        """The channel whose edges best match the others', preferring the middle one."""
        similarity = _edge_similarity(self._slices[0][0]).sum(0)
        # Near ties are broken by position, because noise would otherwise decide them.
        tied = self._channels[similarity >= 0.99 * similarity.max()]
        return int(tied[np.abs(tied - self._n_channels // 2).argmin()])


def _evenly_spaced(total: int, limit: int) -> np.ndarray:
    return np.linspace(0, total - 1, min(total, limit)).astype(int)


def _edge_similarity(frames: np.ndarray) -> np.ndarray:
    """The cosine similarities of the frames' gradient magnitudes, as (frames, frames)."""
    down, right = np.gradient(gaussian_blur(frames, np.full(2, 0.7)), axis=(1, 2))
    edges = np.sqrt(down**2 + right**2).reshape(len(frames), -1)
    edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-12
    return edges @ edges.T


def _select_diverse_frames(frames: np.ndarray, pyramid: Pyramid) -> DownsampledSeries:
    """Select the most typical frame, then those that add most new edges (pivoted Cholesky)."""
    residual = _edge_similarity(frames)
    picked = [int(residual.sum(0).argmax())]
    while len(picked) < min(TRIAL_FRAMES, len(residual)):
        last = residual[picked[-1]]
        residual = residual - np.outer(last, last) / (last[picked[-1]] + 1e-12)
        picked.append(next(int(i) for i in np.argsort(-residual.diagonal()) if i not in picked))
    return DownsampledSeries(frames[sorted(picked)], pyramid, sorted(picked).index(picked[0]))


def _is_clearly_static(series: DownsampledSeries) -> bool:
    """Whether motion can be ruled out without a trial registration.

    A large shift lowers the correlation between frames. A small one makes their difference
    proportional to the image gradient.
    """
    frames, count = series.frames, len(series.frames)
    fine, broad = (gaussian_blur(frames, np.full(2, width)) for width in (0.7, 2.1))
    detail = fine - broad
    detail /= np.linalg.norm(detail, axis=(1, 2), keepdims=True) + 1e-12
    products = np.tensordot(detail, detail, ((1, 2), (1, 2)))
    correlations = products[series.reference]
    if np.abs(correlations).min() < MIN_CORRELATION:
        return False
    # Each frame is regressed on the reference, and separately on all other frames, which may share
    # a shift. The errors are the residuals of those regressions.
    unit = np.eye(count, dtype=np.float32)
    contrasts = [
        unit - np.outer(correlations, unit[series.reference]),
        np.linalg.inv(products + 1e-5 * unit),
    ]
    explained, total = _energy_of_local_shifts(detail, np.tensordot(np.array(contrasts), detail, 1))
    return bool((explained < STATIC_FRACTION * total).all())


def _shifted_fraction(frames: np.ndarray) -> float:
    """The largest fraction of a PCA residual that local shifts explain beyond chance."""
    fine, broad = (gaussian_blur(frames, np.full(2, width)) for width in (1.0, 3.0))
    detail = fine - broad
    directions = np.linalg.eigh(np.tensordot(detail, detail, ((1, 2), (1, 2))))[1]
    weakest = (directions[:, :-rank] for rank in range(1, MAX_COMPONENTS + 1))
    residuals = np.tensordot(np.array([basis @ basis.T for basis in weakest]), detail, 1)
    explained, total = _energy_of_local_shifts(detail, residuals)
    fractions = explained.sum(1) / total.sum(1)
    # Smooth or striped images match anything by chance, which a displaced residual measures.
    displaced = np.roll(residuals[[fractions.argmax()]], 2 * WINDOW_SIGMA, axis=(2, 3))
    explained, total = _energy_of_local_shifts(detail, displaced)
    return float(fractions.max() - explained.sum() / total.sum())


def _energy_of_local_shifts(
    frames: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Regress sets of residuals (sets, frames, rows, columns) locally on the frames' gradients.

    Returns the explained and the total energy, each as (sets, frames).
    """
    gradients = np.array(np.gradient(frames, axis=(1, 2)))
    nodes = tuple(side // WINDOW_SIGMA + 1 for side in frames.shape[1:])
    sigmas = np.full(2, WINDOW_SIGMA)
    (yy, yx), (_, xx) = average_at_nodes(gradients[:, None] * gradients, nodes, sigmas)
    y, x = average_at_nodes(gradients[:, None] * residuals, nodes, sigmas)
    # The shift along a straight edge is undetermined (the aperture problem).
    ridge = 0.05 * (yy + xx) + 1e-12
    yy, xx = yy + ridge, xx + ridge
    explained = (xx * y**2 - 2 * yx * x * y + yy * x**2) / (yy * xx - yx**2)
    total = average_at_nodes(residuals**2, nodes, sigmas) + 1e-12
    return explained.sum((2, 3)), total.sum((2, 3))


def _middle_slices(data: Dataset) -> list[tuple[tuple[int | slice, ...], tuple[int, int]]]:
    """Up to two central slices, each as an index and its full-resolution shape.

    The second is orthogonal to the first, to detect through-plane motion.
    """
    grid, acquired, slices = data.grid, acquired_normal(data), []
    for normal in [None] if acquired is None else dict.fromkeys([acquired, 0, 1, 2]):
        sides = tuple(size for axis, size in enumerate(grid) if axis != normal)
        if len(sides) == 2 and min(sides) >= MIN_IMAGE_SIDE:
            index = tuple(
                size // 2 if axis == normal else slice(0, size, -(-size // READ_SIDE))
                for axis, size in enumerate(grid)
            )
            slices.append((index, sides))
    return slices[:2]
