"""Whether correcting motion would help, found by trying it on thumbnails of a few frames."""

from collections.abc import Iterator

import numpy as np

from bss_gui.core.corrections import Motion
from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import acquired_normal
from bss_gui.methods.preparation.alignment import SmallSeries, small_frame
from bss_gui.methods.preparation.flow import Pyramid
from bss_gui.methods.preparation.grids import at_nodes, blurred

# The most misfit that a correction may leave. A warp is freer, and gains more on still scans.
HELPFUL_RIGID, HELPFUL_NON_RIGID = 0.95, 0.8
SMALLEST_SIDE = 24
# These only bound the cost.
READ_FRAMES, TRIED_FRAMES = 24, 4
READ_SIDE = 160  # Larger slices are read in steps.
THUMBNAIL_PIXELS, STEPS = 80**2, 2
# Frames are spared the trial if their detail correlates this well, and shifts of windows this wide
# explain less than this share of how they differ. Chance explains about 0.05.
CORRELATED, WINDOW, EXPLAINED = 0.5, 8, 0.1


def can_tell(data: Dataset) -> bool:
    return data.n_channels > 1 and bool(_middle_slices(data))


def helps(motion: Motion) -> bool:
    return _against_bar(motion) < 1


def motion_seen(data: Dataset) -> Motion | None:
    """The motion of the thumbnails, if correcting it helps."""
    best = None
    for frames, pyramid in _thumbnails(data):
        series = _most_unlike(frames, pyramid)
        # In a series, faint movement is likely enough to be worth the trial.
        if data.acquisition.is_series or not _plainly_still(series):
            for rigid in (True, False):
                best = better(best, series.lined_up(rigid=rigid)[0])
    return best if best and helps(best) else None


def better(first: Motion | None, second: Motion | None) -> Motion | None:
    """The one that passes its bar by more."""
    return min(filter(None, (first, second)), key=_against_bar, default=None)


def typical_channel(data: Dataset) -> int:
    """Of those whose edges are most like the others', the nearest to the middle of the series."""
    likeness = _edge_likeness(next(_thumbnails(data))[0]).sum(0)
    tied = _read_channels(data)[likeness >= 0.99 * likeness.max()]  # Or noise would choose.
    return int(tied[np.abs(tied - data.n_channels // 2).argmin()])


def _against_bar(motion: Motion) -> float:
    return motion.misfit_left / (HELPFUL_RIGID if motion.rigid else HELPFUL_NON_RIGID)


def _read_channels(data: Dataset) -> np.ndarray:
    return np.linspace(0, data.n_channels - 1, min(data.n_channels, READ_FRAMES)).astype(int)


def _thumbnails(data: Dataset) -> Iterator[tuple[np.ndarray, Pyramid]]:
    for index, sides in _middle_slices(data):
        images = [data.read(channel, *index) for channel in _read_channels(data)]
        pyramid = Pyramid(images[0].shape, np.array(sides, float), THUMBNAIL_PIXELS, STEPS)
        yield np.array([small_frame(image, pyramid.shapes[-1]) for image in images]), pyramid


def _edge_likeness(frames: np.ndarray) -> np.ndarray:
    """(frames, frames): the cosines between their maps of edges."""
    down, right = np.gradient(blurred(frames, np.full(2, 0.7)), axis=(1, 2))
    edges = np.sqrt(down**2 + right**2).reshape(len(frames), -1)
    edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-12
    return edges @ edges.T


def _most_unlike(frames: np.ndarray, pyramid: Pyramid) -> SmallSeries:
    """The typical frame, and those with the most edges that the frames picked before lack."""
    left = _edge_likeness(frames)
    picked = [int(left.sum(0).argmax())]
    while len(picked) < min(TRIED_FRAMES, len(left)):
        last = left[picked[-1]]
        left = left - np.outer(last, last) / (last[picked[-1]] + 1e-12)
        picked.append(next(int(i) for i in np.argsort(-left.diagonal()) if i not in picked))
    return SmallSeries(frames[sorted(picked)], pyramid, sorted(picked).index(picked[0]))


def _plainly_still(series: SmallSeries) -> bool:
    """A large shift spoils the correlation, and a small one leaves a copy of the image's slopes."""
    frames, count = series.frames, len(series.frames)
    fine, broad = (blurred(frames, np.full(2, width)) for width in (0.7, 2.1))
    detail = fine - broad
    detail /= np.linalg.norm(detail, axis=(1, 2), keepdims=True) + 1e-12
    products = np.tensordot(detail, detail, ((1, 2), (1, 2)))
    correlations = products[series.reference]
    if np.abs(correlations).min() < CORRELATED:
        return False
    # What each frame has beyond the reference, and beyond all the others, which may share a shift.
    unit = np.eye(count, dtype=np.float32)
    beyond = [
        unit - np.outer(correlations, unit[series.reference]),
        np.linalg.inv(products + 1e-5 * unit),
    ]
    errors = np.tensordot(np.array(beyond), detail, 1)
    slopes = np.array(np.gradient(detail, axis=(1, 2)))
    nodes, widths = tuple(side // WINDOW + 1 for side in frames.shape[1:]), np.full(2, WINDOW)
    (yy, yx), (_, xx) = at_nodes(slopes[:, None] * slopes, nodes, widths)
    y, x = at_nodes(slopes[:, None] * errors, nodes, widths)
    ridge = 0.05 * (yy + xx) + 1e-12  # Along a straight edge the shift is unknown.
    yy, xx = yy + ridge, xx + ridge
    explained = (xx * y**2 - 2 * yx * x * y + yy * x**2) / (yy * xx - yx**2)
    whole = at_nodes(errors**2, nodes, widths) + 1e-12
    return bool((explained.sum((2, 3)) < EXPLAINED * whole.sum((2, 3))).all())


def _middle_slices(data: Dataset) -> list[tuple[tuple[int | slice, ...], tuple[int, int]]]:
    """Up to two, each as an index and its full size. The second sees movement through the first."""
    grid, acquired, found = data.grid, acquired_normal(data), []
    for normal in [None] if acquired is None else dict.fromkeys([acquired, 0, 1, 2]):
        sides = tuple(size for axis, size in enumerate(grid) if axis != normal)
        if len(sides) == 2 and min(sides) >= SMALLEST_SIDE:
            index = tuple(
                size // 2 if axis == normal else slice(0, size, -(-size // READ_SIDE))
                for axis, size in enumerate(grid)
            )
            found.append((index, sides))
    return found[:2]
