"""Lining small copies of the frames up with one of them, and measuring what that gains."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_gui.core.corrections import Motion
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import report_progress
from bss_gui.methods.preparation.flow import (
    RIGID_DETAIL,
    Pyramid,
    elastic_flow,
    rigid_flow,
    warped,
)
from bss_gui.methods.preparation.grids import Shape, blurred, from_nodes, shrunk
from bss_gui.methods.preparation.misfit import misfits_left

STEP = "Correcting motion"
SMALLEST_SHIFT = 0.3  # Pixels. Resampling for less would only blur.
LEAST_GAIN = 1.03  # In a frame's likeness to the others, for it to be moved.
# Images share edges if they match this many times better than when put out of line by this share
# of their size. Unrelated images reach 2, and unlike contrasts of one subject 3 to 15.
SHARED_EDGES, OUT_OF_LINE = 2.75, 0.07
MEMORY = 0.6  # The share of the target that is kept when a frame is added to it.


@dataclass(frozen=True, eq=False)
class SmallSeries:
    frames: np.ndarray  # (frames, *the pyramid's finest shape), each from `small_frame`.
    pyramid: Pyramid
    reference: int  # The frame that stays in place.

    def lined_up(self, *, rigid: bool, threaded: bool = False) -> tuple[Motion | None, np.ndarray]:
        """The motion, or None if no frame gains by it, and the frames without it.

        A quick trial is too brief for threads, so they are used only if `threaded` is set.
        """
        frames, count, reference = self.frames.copy(), len(self.frames), self.reference
        find_flow = rigid_flow if rigid else elastic_flow
        flows: dict[int, np.ndarray] = {}
        alike = np.ones(count, bool)

        def follow(chain: range) -> None:
            target = frames[reference]
            for done, i in enumerate(chain):
                tick = partial(report_progress, done / len(chain))
                flow = find_flow(frames[i], target, self.pyramid, tick)
                if _largest(flow, self.pyramid.grid, frames[i]) > SMALLEST_SHIFT:
                    pair = self.pyramid.pair(frames[i], target, target.shape, RIGID_DETAIL)
                    chance = 5 / target.size**0.5  # What a search finds in noise.
                    after = pair.likeness(flow)
                    alike[i] = after > SHARED_EDGES * pair.likeness(flow + OUT_OF_LINE)
                    if alike[i] and after - chance > LEAST_GAIN * pair.likeness(0 * flow):
                        flows[i], frames[i] = flow, warped(frames[i], flow)
                target = MEMORY * target + (1 - MEMORY) * frames[i]
            report_progress(1)

        # Outwards from the reference, so that the target follows the contrast as it changes.
        chains = range(reference + 1, count), range(reference - 1, -1, -1)
        if threaded:
            in_threads(follow, chains, STEP)
        else:
            for chain in chains:
                follow(chain)
        if not flows or 2 * (~alike).sum() > count - 1:  # Mostly unlike images are no series.
            return None, self.frames
        displacements = np.zeros((count, *next(iter(flows.values())).shape), np.float16)
        displacements[list(flows)] = list(flows.values())
        if not rigid:  # So that the maps do not depend on which of several like frames led.
            displacements -= np.median(displacements, axis=0)
        # A warp that only follows a change of contrast gains with one number of components and
        # loses with the next, so all the numbers count.
        left = misfits_left(_smooth_rows(self.frames), _smooth_rows(frames))
        motion = Motion(
            displacements=displacements,
            reference=reference,
            largest_shift=max(
                _largest(f, self.pyramid.extent, frames[i]) for i, f in flows.items()
            ),
            rigid=rigid,
            misfit_left=float(np.exp(np.log(left).mean())),
        )
        return motion, frames


def small_frame(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Finite, free of hot pixels, and of a standard brightness."""
    flat = image.reshape(-1)[:: image.size // 5_000 | 1]
    sample = np.sort(np.abs(flat[np.isfinite(flat) & (flat != 0)]))
    top = float(sample[int(0.998 * sample.size)]) if sample.size else 1.0
    clipped = np.clip(image, -top, top)
    clipped /= top
    clipped[np.isnan(clipped)] = 0
    return shrunk(clipped.astype(np.float32, copy=False), shape)


def _largest(flow: np.ndarray, lengths: Shape | np.ndarray, image: np.ndarray) -> float:
    """How far the brighter parts of an image move at most, given the length of each axis."""
    bright = np.abs(image) >= 0.5 * np.abs(image).mean()
    squares = np.tensordot(np.square(lengths), from_nodes(flow, image.shape) ** 2, 1)[bright]
    return float(np.sort(squares)[int(0.99 * len(squares))] ** 0.5)


def _smooth_rows(frames: np.ndarray) -> np.ndarray:
    """Without most of the noise, so that resampling gains little just by blurring."""
    return blurred(frames, np.ones(frames.ndim - 1)).reshape(len(frames), -1)
