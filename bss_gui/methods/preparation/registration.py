"""Finding the displacements that line the frames of a series up with one of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_gui.core.corrections import Motion
from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import Progress, part, tracked
from bss_gui.methods.preparation import motion_check
from bss_gui.methods.preparation.flow import (
    RIGID_DETAIL,
    Pyramid,
    Tick,
    elastic_flow,
    rigid_flow,
    warped,
)
from bss_gui.methods.preparation.grids import Shape, blurred, from_nodes, shrunk
from bss_gui.methods.preparation.misfit import misfit_left
from bss_gui.methods.preparation.parallel import in_threads

STEP = "Correcting motion"
SMALLEST_SHIFT = 0.3  # Pixels. Resampling for less would only blur.
SLIGHT_GAIN, CLEAR_GAIN = 1.03, 1.3  # In a frame's likeness: if movement was seen, and if not.
# Images share edges if they match this many times better than when put out of line by this share
# of their size. Unrelated images reach 2, and unlike contrasts of one subject 3 to 15.
SHARED_EDGES, OUT_OF_LINE = 2.75, 0.07
MEMORY = 0.6  # The share of the target that is kept when a frame is added to it.

FindFlow = Callable[[np.ndarray, np.ndarray, Pyramid, Tick], np.ndarray]


def register(data: Dataset, progress: Progress) -> Motion | None:
    """The motion in a series, or None if no frame matches the others better for being moved.

    Frames are only warped if shifting and turning them is not enough, because a warp can also
    follow a change of contrast.
    """
    gain = SLIGHT_GAIN if _suspected(data, 1, part(progress, 0, 0.03)) else CLEAR_GAIN
    series = _small_series(data, part(progress, 0.03, 0.15))
    rigid, frames = series.lined_up(rigid_flow, gain, part(progress, 0.15, 0.5))
    pixel = (data.n_samples / frames[0].size) ** (1 / frames[0].ndim)
    if not _suspected(Dataset(frames), pixel, part(progress, 0.5, 0.52)):
        return rigid
    elastic, _ = series.lined_up(elastic_flow, SLIGHT_GAIN, part(progress, 0.52, 1))
    return min(filter(None, (rigid, elastic)), key=lambda found: found.misfit_left, default=None)


@dataclass(frozen=True, eq=False)
class _SmallSeries:
    frames: np.ndarray  # (frames, *the pyramid's finest shape)
    pyramid: Pyramid
    reference: int

    def lined_up(
        self, find_flow: FindFlow, least_gain: float, progress: Progress
    ) -> tuple[Motion | None, np.ndarray]:
        """The motion that this kind of flow finds, and the frames without it."""
        frames, count = self.frames.copy(), len(self.frames)
        flows: dict[int, np.ndarray] = {}
        alike = np.zeros(count, bool)

        def follow(chain: range, report: Callable[[float], None]) -> None:
            target = frames[self.reference]
            for done, i in enumerate(chain):
                flow = find_flow(
                    frames[i], target, self.pyramid, partial(report, done / len(chain))
                )
                pair = self.pyramid.pair(frames[i], target, target.shape, RIGID_DETAIL)
                chance = 5 / target.size**0.5  # What a search finds in noise.
                before, after = pair.likeness(0 * flow), pair.likeness(flow)
                alike[i] = after > SHARED_EDGES * pair.likeness(flow + OUT_OF_LINE)
                moves = _largest(flow, self.pyramid.grid, frames[i]) > SMALLEST_SHIFT
                if alike[i] and moves and after - chance > least_gain * before:
                    flows[i], frames[i] = flow, warped(frames[i], flow)
                target = MEMORY * target + (1 - MEMORY) * frames[i]
            report(1)

        # Outwards from the reference, so that the target follows the contrast as it changes.
        chains = range(self.reference + 1, count), range(self.reference - 1, -1, -1)
        in_threads(follow, chains, progress, STEP)
        if not flows or 2 * alike.sum() < count - 1:  # Mostly unlike images are no series.
            return None, self.frames
        displacements = np.zeros((count, *next(iter(flows.values())).shape), np.float16)
        displacements[list(flows)] = list(flows.values())
        motion = Motion(
            displacements=displacements,
            reference=self.reference,
            largest_shift=max(
                _largest(f, self.pyramid.extent, frames[i]) for i, f in flows.items()
            ),
            rigid=find_flow is rigid_flow,
            misfit_left=misfit_left(_smooth_rows(self.frames), _smooth_rows(frames)),
        )
        return motion, frames


def _small_series(data: Dataset, progress: Progress) -> _SmallSeries:
    axes = [axis for axis, size in enumerate(data.grid) if size > 1]
    grid = tuple(data.grid[axis] for axis in axes)
    pyramid = Pyramid(grid, np.multiply(data.grid, data.spacing or 1.0)[axes])
    shape = pyramid.shapes[-1]

    def small(frame: int, report: Callable[[float], None]) -> np.ndarray:
        report(1)
        return _small(data.read(frame, dtype=np.float32).reshape(grid), shape)

    frames = in_threads(small, range(data.n_channels), progress, STEP)
    return _SmallSeries(np.array(frames), pyramid, _typical_frame(data))


def _small(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Finite, free of hot pixels, and of a standard brightness."""
    flat = image.reshape(-1)[:: image.size // 20_000 | 1]
    sample = np.abs(flat[np.isfinite(flat) & (flat != 0)])
    top = float(np.quantile(sample, 0.998)) if sample.size else 1.0
    clipped = np.clip(image, -top, top)
    clipped /= top
    clipped[np.isnan(clipped)] = 0
    return shrunk(clipped, shape)


def _suspected(data: Dataset, pixel: float, progress: Progress) -> bool:
    """Unlike the quick check, this looks at every frame. `pixel` is in those of the full grid."""
    size, frames = motion_check.MOST_FRAMES, np.arange(data.n_channels)
    runs = [frames[start : start + size] for start in range(0, len(frames) - 1, size - 1)]
    looks = tracked([None, *runs] if len(runs) > 1 else runs, progress, STEP)
    return any(motion_check.evidence(data, run, pixel) > motion_check.SUSPECTED for run in looks)


def _typical_frame(data: Dataset) -> int:
    """The frame whose edges are most like those of the others."""
    frames = motion_check.spanning_frames(data)
    images, _ = next(motion_check.thumbnails(data, frames))[0]
    edges = np.hypot(*np.gradient(images, axis=(1, 2))).reshape(len(frames), -1)
    edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-12
    return int(frames[(edges @ edges.sum(0)).argmax()])


def _largest(flow: np.ndarray, lengths: Shape | np.ndarray, image: np.ndarray) -> float:
    """How far the brighter parts of an image move at most, given the length of each axis."""
    bright = np.abs(image) >= 0.5 * np.abs(image).mean()
    shifts = from_nodes(flow, image.shape)[:, bright]
    return float(np.quantile(np.square(lengths) @ shifts**2, 0.99) ** 0.5)


def _smooth_rows(frames: np.ndarray) -> np.ndarray:
    """Without most of the noise, so that resampling gains little just by blurring."""
    return blurred(frames, np.ones(frames.ndim - 1)).reshape(len(frames), -1)
