"""Detects motion cheaply, by a trial registration of thumbnails of a few frames."""

from collections.abc import Iterator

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

# A correction helps if its residual ratio is below these limits. Non-rigid registration has more
# freedom and also improves static scans a little, so its limit is stricter.
MAX_RIGID_RESIDUAL, MAX_NON_RIGID_RESIDUAL = 0.95, 0.8
# The limit on `curve_scatter_ratio`. Still series give 0.92 or more, and moving ones 0.2 to 0.87.
MAX_SCATTER_RATIO = 0.9
MIN_IMAGE_SIDE = 24
# The next limits only bound the running time.
READ_FRAMES, TRIAL_FRAMES = 24, 4
READ_SIDE = 160  # Larger slices are subsampled as they are read.
THUMBNAIL_PIXELS, ITERATIONS = 80**2, 2
# The trial is skipped if the band-passed frames correlate at least this well, and local shifts in
# windows of this size explain less than this fraction of their differences. Chance explains about
# 0.05.
MIN_CORRELATION, WINDOW_SIGMA, MAX_EXPLAINED = 0.5, 8, 0.1


def can_register(data: Dataset) -> bool:
    return data.n_channels > 1 and bool(_middle_slices(data))


def is_improvement(motion: Motion) -> bool:
    return motion.residual_ratio < (MAX_RIGID_RESIDUAL if motion.rigid else MAX_NON_RIGID_RESIDUAL)


def detect_motion(data: Dataset) -> list[Motion]:
    """The rigid and non-rigid motions of the thumbnails whose correction is an improvement."""
    found = []
    for frames, pyramid in _thumbnails(data):
        series = _select_diverse_frames(frames, pyramid)
        # Slight motion is common in a series, so a series always gets the trial.
        if not data.acquisition.is_series and _is_clearly_static(series):
            continue
        for rigid in (True, False):
            motion, registered = series.register_frames(rigid=rigid)
            if (
                motion
                and is_improvement(motion)
                and curve_scatter_ratio(series.frames, registered) < MAX_SCATTER_RATIO
            ):
                found.append(motion)
    return found


def choose_reference(data: Dataset) -> int:
    """Choose the channel whose edges best match the others', preferring the middle one."""
    similarity = _edge_similarity(next(_thumbnails(data))[0]).sum(0)
    # Near ties are broken by position, because noise would otherwise decide them.
    tied = _read_channels(data)[similarity >= 0.99 * similarity.max()]
    return int(tied[np.abs(tied - data.n_channels // 2).argmin()])


def _read_channels(data: Dataset) -> np.ndarray:
    return np.linspace(0, data.n_channels - 1, min(data.n_channels, READ_FRAMES)).astype(int)


def _thumbnails(data: Dataset) -> Iterator[tuple[np.ndarray, Pyramid]]:
    for index, sides in _middle_slices(data):
        images = [data.read(channel, *index) for channel in _read_channels(data)]
        pyramid = Pyramid(images[0].shape, np.array(sides, float), THUMBNAIL_PIXELS, ITERATIONS)
        yield np.array([downsample_frame(image, pyramid.shapes[-1]) for image in images]), pyramid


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
    errors = np.tensordot(np.array(contrasts), detail, 1)
    gradients = np.array(np.gradient(detail, axis=(1, 2)))
    nodes, widths = (
        tuple(side // WINDOW_SIGMA + 1 for side in frames.shape[1:]),
        np.full(2, WINDOW_SIGMA),
    )
    (yy, yx), (_, xx) = average_at_nodes(gradients[:, None] * gradients, nodes, widths)
    y, x = average_at_nodes(gradients[:, None] * errors, nodes, widths)
    # The shift along a straight edge is undetermined (the aperture problem).
    ridge = 0.05 * (yy + xx) + 1e-12
    yy, xx = yy + ridge, xx + ridge
    explained = (xx * y**2 - 2 * yx * x * y + yy * x**2) / (yy * xx - yx**2)
    whole = average_at_nodes(errors**2, nodes, widths) + 1e-12
    return bool((explained.sum((2, 3)) < MAX_EXPLAINED * whole.sum((2, 3))).all())


def _middle_slices(data: Dataset) -> list[tuple[tuple[int | slice, ...], tuple[int, int]]]:
    """Up to two central slices, each as an index and its full-resolution shape.

    The second is orthogonal to the first, to detect through-plane motion.
    """
    grid, acquired, found = data.grid, acquired_normal(data), []
    for normal in [None] if acquired is None else dict.fromkeys([acquired, 0, 1, 2]):
        sides = tuple(size for axis, size in enumerate(grid) if axis != normal)
        if len(sides) == 2 and min(sides) >= MIN_IMAGE_SIDE:
            index = tuple(
                size // 2 if axis == normal else slice(0, size, -(-size // READ_SIDE))
                for axis, size in enumerate(grid)
            )
            found.append((index, sides))
    return found[:2]
