"""Registers downsampled frames to a reference frame, and measures the improvement."""

from collections import deque
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bss_gui.core.corrections import Motion
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import report_progress
from bss_gui.methods.arrays import subsample
from bss_gui.methods.preparation.flow import (
    RIGID_SIGMA,
    Pyramid,
    non_rigid_flow,
    rigid_flow,
    warp,
)
from bss_gui.methods.preparation.grids import Shape, downsample, gaussian_blur, interpolate_nodes
from bss_gui.methods.preparation.misfit import residual_ratios

STEP = "Correcting motion"
MIN_SHIFT = 0.3  # This is in pixels. Resampling for a smaller shift would only blur the frame.
MIN_SIMILARITY_GAIN = 1.03  # A frame is only warped if its similarity rises by this factor.
# Two images show the same anatomy if their similarity is this many times higher when registered
# than when offset by this fraction of their size. Unrelated images reach a ratio of 2, and
# different contrasts of one subject 3 to 15.
MIN_PEAK_RATIO, TEST_OFFSET = 2.75, 0.07
# The template averages about the last three frames, which lowers its noise but keeps it current.
TEMPLATE_DECAY = 0.6
# Its contrast is fitted with this many earlier averages. The ridge, which is relative to their
# variance, keeps the fit from magnifying their registration errors to imitate the motion.
CONTRAST_FRAMES, CONTRAST_RIDGE = 12, 0.02
# Curves are compared among this many voxels. Voxels within this distance share their noise once
# the frames are blurred, so they are not compared with each other.
SCATTER_VOXELS, MIN_VOXEL_DISTANCE = 1000, 4


class _Template:
    """The registration target, which is built from the frames that are already registered."""

    def __init__(self, reference: np.ndarray) -> None:
        self.average = reference
        self._earlier = deque([reference], CONTRAST_FRAMES)
        self._regressors = deque([self._centred_samples(reference)], CONTRAST_FRAMES)

    def add(self, frame: np.ndarray) -> None:
        self._earlier.append(self.average)
        self._regressors.append(self._centred_samples(self.average))
        self.average = TEMPLATE_DECAY * self.average + (1 - TEMPLATE_DECAY) * frame

    def with_contrast_of(self, frame: np.ndarray) -> np.ndarray:
        """The moving average, plus the mixture of its earlier values that best matches `frame`.

        A blurred edge seems to move when the contrast across it changes, and optical flow would
        follow it. Images of one position can imitate that change, but not a true displacement.
        Single frames are not used, because the one at the arrival of a bolus is often registered
        badly, and would pass its error on to the rest.
        """
        regressors = np.array(self._regressors)
        gram = regressors @ regressors.T
        gram += (CONTRAST_RIDGE * gram.diagonal().mean() + 1e-12) * np.eye(len(gram))
        weights = np.linalg.solve(gram, regressors @ self._centred_samples(frame - self.average))
        return self.average + np.tensordot(weights.astype(np.float32), self._earlier, 1)

    @staticmethod
    def _centred_samples(frame: np.ndarray) -> np.ndarray:
        (samples,) = subsample(_smooth_rows(frame[None])).astype(float)
        return samples - samples.mean()


@dataclass(frozen=True, eq=False)
class DownsampledSeries:
    frames: np.ndarray  # (frames, *the pyramid's finest shape), each from `downsample_frame`.
    pyramid: Pyramid
    reference: int  # The index of the frame that is not moved.

    def register_frames(
        self, *, rigid: bool, threaded: bool = False
    ) -> tuple[Motion | None, np.ndarray]:
        """Return the motion, or None if no frame improves, and the registered frames.

        `threaded` is optional because starting threads takes longer than a trial on thumbnails.
        """
        frames, count, reference = self.frames.copy(), len(self.frames), self.reference
        estimate_flow = rigid_flow if rigid else non_rigid_flow
        flows: dict[int, np.ndarray] = {}
        shares_edges = np.ones(count, bool)

        def register_chain(chain: range) -> None:
            template = _Template(frames[reference])
            for done, i in enumerate(chain):
                frame = self.frames[i]
                # A large shift would mislead the contrast's fit, and a rigid flow does not need it.
                target = template.average if rigid else template.with_contrast_of(frame)
                check_cancelled = partial(report_progress, done / len(chain))
                flow = estimate_flow(frame, target, self.pyramid, check_cancelled)
                warped = warp(frame, flow)
                if _max_displacement(flow, frame, self.pyramid.grid) > MIN_SHIFT:
                    shares_edges[i], matches_better = self._assess_flow(frame, target, flow)
                    if shares_edges[i] and matches_better:
                        flows[i], frames[i] = flow, warped
                # The template takes even the shifts that are too small to apply, since it would
                # otherwise follow a slow drift. A slight deformation is mostly estimation error.
                template.add(warped if rigid and shares_edges[i] else frames[i])
            report_progress(1)

        # Frames are registered outwards from the reference, so that the target follows the changing
        # contrast.
        chains = range(reference + 1, count), range(reference - 1, -1, -1)
        if threaded:
            in_threads(register_chain, chains, STEP)
        else:
            for chain in chains:
                register_chain(chain)
        # If most frames share no anatomy with the target, they are not a series of one subject.
        if not flows or 2 * (~shares_edges).sum() > count - 1:
            return None, self.frames
        displacements = np.zeros((count, *next(iter(flows.values())).shape), np.float16)
        displacements[list(flows)] = list(flows.values())
        # Centring on the median position makes the result independent of the reference frame.
        if not rigid:
            displacements -= np.median(displacements, axis=0)
        # A warp that only follows a change of contrast lowers the residual at one rank and raises
        # it at the next, so the ratios of all ranks are averaged.
        ratios = residual_ratios(_smooth_rows(self.frames), _smooth_rows(frames))
        motion = Motion(
            displacements=displacements,
            reference=reference,
            largest_shift=max(
                _max_displacement(f, frames[i], self.pyramid.extent) for i, f in flows.items()
            ),
            rigid=rigid,
            residual_ratio=float(np.exp(np.log(ratios).mean())),
        )
        return motion, frames

    def _assess_flow(
        self, frame: np.ndarray, target: np.ndarray, flow: np.ndarray
    ) -> tuple[bool, bool]:
        """Whether the images show the same anatomy, and whether the flow improves their match."""
        pair = self.pyramid.pair(frame, target, target.shape, RIGID_SIGMA)
        before, after, offset = map(pair.similarity, (0 * flow, flow, flow + TEST_OFFSET))
        chance_gain = 5 / target.size**0.5  # Optimisation gains this much on pure noise.
        return after > MIN_PEAK_RATIO * offset, after - chance_gain > MIN_SIMILARITY_GAIN * before

    def compose(self, rigid: Motion, deformation: Motion) -> Motion:
        """The total motion, given a `deformation` estimated on the rigidly registered frames."""
        corners, local = (each.displacements.astype(np.float32) for each in (rigid, deformation))
        total = local + interpolate_nodes(corners, local.shape[2:])
        # A rigid flow is linear in position, so its change over a local displacement is exact.
        for axis in range(local.shape[1]):
            slope = np.diff(corners, axis=2 + axis).mean(tuple(range(2, local.ndim)), keepdims=True)
            total += slope * local[:, [axis]]
        shifts = map(partial(_max_displacement, lengths=self.pyramid.extent), total, self.frames)
        return replace(
            deformation,
            displacements=total.astype(np.float16),
            largest_shift=max(shifts),
            residual_ratio=rigid.residual_ratio * deformation.residual_ratio,
        )


def curve_scatter_ratio(before: np.ndarray, after: np.ndarray) -> float:
    """The scatter of the voxels' curves after registration, divided by that before it.

    The scatter is the mean squared distance from each curve to the most similar curve elsewhere in
    the image. Motion raises it, because each edge then gives curves of its own. A moving contour of
    contrast, such as the null line of an inversion recovery, does not: its curves lie on one smooth
    manifold. The PCA residual cannot tell the two apart, because both add principal components.
    """
    voxels = np.random.default_rng(0).permutation(before[0].size)[:SCATTER_VOXELS]
    places = np.array(np.unravel_index(voxels, before.shape[1:]), np.float32)
    is_near = _squared_distances(places) <= MIN_VOXEL_DISTANCE**2
    old, new = (
        np.where(is_near, np.inf, _squared_distances(_smooth_rows(frames)[:, voxels].astype(float)))
        .min(1)
        .mean()
        for frames in (before, after)
    )
    return float(new / max(old, 1e-12))


def _squared_distances(columns: np.ndarray) -> np.ndarray:
    squares = (columns**2).sum(0)
    distances = columns.T @ (-2 * columns)
    distances += squares
    distances += squares[:, None]
    return distances


def downsample_frame(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Clip hot pixels, scale to a maximum of 1, replace NaN with 0, and downsample."""
    flat = image.reshape(-1)[:: image.size // 5_000 | 1]
    sample = np.sort(np.abs(flat[np.isfinite(flat) & (flat != 0)]))
    ceiling = float(sample[int(0.998 * sample.size)]) if sample.size else 1.0
    clipped = np.clip(image, -ceiling, ceiling)
    clipped /= ceiling
    clipped[np.isnan(clipped)] = 0
    return downsample(clipped.astype(np.float32, copy=False), shape)


def _max_displacement(flow: np.ndarray, image: np.ndarray, lengths: Shape | np.ndarray) -> float:
    """The 99th percentile of the foreground's displacement, in the units of `lengths`."""
    bright = np.abs(image) >= 0.5 * np.abs(image).mean()
    squares = np.tensordot(np.square(lengths), interpolate_nodes(flow, image.shape) ** 2, 1)[bright]
    return float(np.sort(squares)[int(0.99 * len(squares))] ** 0.5)


def _smooth_rows(frames: np.ndarray) -> np.ndarray:
    """Blur the frames and flatten them to (frames, voxels).

    Blurring removes most noise, so that the smoothing caused by interpolation is not mistaken for
    an improvement.
    """
    return gaussian_blur(frames, np.ones(frames.ndim - 1)).reshape(len(frames), -1)
