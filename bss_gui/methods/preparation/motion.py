"""Decides whether to correct motion, applies the correction and reports it to the user.

Estimates are cached by a hash of the data, so the same data is never registered twice.
"""

import hashlib
from dataclasses import replace
from weakref import WeakValueDictionary

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Motion
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import report_progress, tracked
from bss_gui.methods.preparation import motion_trial
from bss_gui.methods.preparation.alignment import STEP, DownsampledSeries, downsample_frame
from bss_gui.methods.preparation.description import MEDIAN_POSITION, format_distance
from bss_gui.methods.preparation.flow import Pyramid
from bss_gui.methods.preparation.motion_trial import MotionTrial, is_improvement, tightens_curves
from bss_gui.methods.sampling.border import blank_border, with_border, without_border

# This limits the finest pyramid level, for 2-D and 3-D data. The flow is smooth, so more voxels
# would only add time.
MAX_REGISTRATION_VOXELS = {2: 17_000, 3: 100_000}
ITERATIONS = 3  # More iterations on each level do not lower the error.

TOPIC = "Motion"
# The user is warned if a second correction would reach this residual ratio.
RESIDUAL_MOTION_RATIO = 0.5
# A rigid fit also removes up to a third of a local deformation's residual, but never half.
CONCLUSIVE_RIGID_RATIO = 0.5
CACHE_SIZE = 16  # The number of datasets whose motion estimates are cached.
# Larger data is tested for motion before it is cropped, because cropping makes a copy.
MAX_COPIED_BYTES = 1 << 27
HASH_BLOCK_BYTES = 1 << 26  # Progress is reported after each block.

_motions: dict[bytes, Motion | None] = {}  # The keys are hashes of the data.
# Warped frames are only cached while something else refers to them.
_aligned: WeakValueDictionary[bytes, np.ndarray] = WeakValueDictionary()

_NO_MOTION = Check(TOPIC, "good", "No clear movement was seen between the channels.")
_UNCHANGED = Check(
    TOPIC, "good", "The images are unchanged, because registration did not improve their match."
)
_POSSIBLE_MOTION = Check(
    TOPIC,
    "note",
    "The subject may have moved a little between the channels.",
    "If the maps show rims around structures, correct the motion.",
    remedy={"correct_motion": True},
)
_CLEAR_MOTION = Check(
    TOPIC,
    "warning",
    "The subject seems to have moved between the channels, so a source may show only "
    "the moving edges.",
    "Correct the motion.",
    remedy={"correct_motion": True},
)


def correct_motion(
    data: Dataset, requested: bool | None
) -> tuple[Dataset, Motion | None, tuple[Check, ...]]:
    """Return the corrected data, the motion that was removed, and the checks for the user.

    With `requested=None`, motion is corrected only if it is detected and the correction helps. Any
    blank border is cropped first, so that padding does not affect the result.
    """
    border = blank_border(data) if motion_trial.can_register(data) else ()
    is_large = data.stored.nbytes > MAX_COPIED_BYTES
    if border and is_large and not (requested or MotionTrial(data).suspects_motion):
        return data, None, (_NO_MOTION,)
    inner = without_border(data, border)
    if not motion_trial.can_register(inner):
        inner, border = data, ()
    inner, motion, checks = _correct_if_needed(inner, requested)
    if motion is None:
        return data, None, checks
    return with_border(inner, border, data), replace(motion, border=border), checks


def _correct_if_needed(
    data: Dataset, requested: bool | None
) -> tuple[Dataset, Motion | None, tuple[Check, ...]]:
    if not motion_trial.can_register(data):
        if requested:
            side = motion_trial.MIN_IMAGE_SIDE
            raise BssError(
                f"Motion correction needs two or more images of at least {side} × {side} pixels. "
                "Turn it off for this data."
            )
        return data, None, ()
    trial = MotionTrial(data)
    if requested is False and trial.improvements:
        is_clear = any(_is_clear(each, data) for each in trial.improvements)
        return data, None, (_CLEAR_MOTION if is_clear else _POSSIBLE_MOTION,)
    if requested is False or not (requested or trial.suspects_motion):
        return data, None, (_NO_MOTION,)
    digest = _digest(data)
    motion = _motions[digest] if digest in _motions else register(data, trial)
    _cache_motion(digest, motion)
    if motion is None or not (requested or is_improvement(motion)):
        return data, None, (_UNCHANGED,)
    if not (requested or _is_clear(motion, data)):
        return data, None, (_POSSIBLE_MOTION,)
    data = _warp_cached(data, digest, motion)
    return data, motion, (_describe_correction(data, motion),)


def apply_motion(data: Dataset, motion: Motion) -> Dataset:
    """Apply a saved motion estimate, and cache it so that later runs need not register again."""
    inner = without_border(data, motion.border)
    axes, shape = sum(size > 1 for size in inner.grid), motion.displacements.shape
    if shape[1:2] != (axes,) or len(shape) != axes + 2:
        raise BssError(
            "The saved motion correction belongs to images of another shape. Separate this data "
            "again to estimate its own motion."
        )
    digest = _digest(inner)
    _cache_motion(digest, motion)
    inner = _warp_cached(inner, digest, motion)
    return with_border(inner, motion.border, data)


def _is_clear(motion: Motion, data: Dataset) -> bool:
    """Whether the evidence suffices. Different contrasts mimic motion, so they need more of it."""
    return (
        bool(data.acquisition.is_series)
        or motion.residual_ratio < motion_trial.MAX_NON_RIGID_RESIDUAL
    )


def _cache_motion(digest: bytes, motion: Motion | None) -> None:
    _motions[digest] = motion
    for oldest in list(_motions)[:-CACHE_SIZE]:
        del _motions[oldest]


def _warp_cached(data: Dataset, digest: bytes, motion: Motion) -> Dataset:
    from bss_gui.methods.preparation.resampling import warp_frames

    key = hashlib.sha256(digest + motion.displacements.tobytes()).digest()
    if (stored := _aligned.get(key)) is None:
        stored = _aligned[key] = warp_frames(data, motion.displacements)
        stored.flags.writeable = False  # Runs share it.
    return replace(data, stored=stored, slopes=None, intercepts=None)


def _digest(data: Dataset) -> bytes:
    """Hash all that the motion depends on. The array's identity would miss in-place changes."""
    factors = (None if f is None else f.tolist() for f in (data.slopes, data.intercepts))
    digest = hashlib.sha256(
        repr((data.stored.shape, data.stored.dtype, data.spacing, *factors)).encode()
    )
    raw_bytes = data.stored.reshape(-1).view(np.uint8)
    for start in tracked(range(0, len(raw_bytes), HASH_BLOCK_BYTES), STEP):
        digest.update(raw_bytes[start : start + HASH_BLOCK_BYTES].data)
    return digest.digest()


def _describe_correction(data: Dataset, motion: Motion) -> Check:
    target = f"“{data.channel_names[motion.reference]}”" if motion.rigid else MEDIAN_POSITION
    finding = (
        f"Motion of up to {format_distance(motion.largest_shift, data)} was corrected by "
        f"{'rigid' if motion.rigid else 'non-rigid'} registration to {target}."
    )
    if all(each.residual_ratio >= RESIDUAL_MOTION_RATIO for each in MotionTrial(data).improvements):
        # The correction changes the curves, so it is a note that is shown, and not a passed check.
        advice = "To see how this changes a curve, run again without motion correction."
        return Check(TOPIC, "note", finding, advice)
    advice = "Look through the channels to find the worst ones, and leave those out."
    return Check(TOPIC, "warning", f"{finding} Some movement remains.", advice)


def register(data: Dataset, trial: MotionTrial) -> Motion | None:
    """Estimate the motion of a series, or return None if registration does not improve it.

    Rigid registration comes first, unless only a deformation helped the trial. Non-rigid
    registration must clearly beat it, because it can also follow a change of contrast.
    """
    series, motion = _downsample_series(data, trial.reference), None
    if not trial.improvements or any(each.rigid for each in trial.improvements):
        motion, frames = _confirmed_motion(series, trial, rigid=True)
    if not trial.suspects_motion:
        return motion
    if motion and motion.residual_ratio < motion_trial.MAX_NON_RIGID_RESIDUAL:
        if MotionTrial(Dataset(frames, axis=data.axis)).suspects_motion:
            series = replace(series, frames=frames)
            deformation, _ = _confirmed_motion(series, trial, rigid=False)
            if deformation and is_improvement(deformation):
                return series.compose(motion, deformation)
            return motion
        if motion.residual_ratio < CONCLUSIVE_RIGID_RATIO:
            return motion
        limit = motion_trial.MAX_NON_RIGID_RESIDUAL * motion.residual_ratio
    else:
        limit = motion_trial.MAX_NON_RIGID_RESIDUAL if motion else 1
    # A rigid fit that gains so little is a poor start, because it also moves the still parts.
    deformation, _ = _confirmed_motion(series, trial, rigid=False)
    return deformation if deformation and deformation.residual_ratio < limit else motion


def _confirmed_motion(
    series: DownsampledSeries, trial: MotionTrial, *, rigid: bool
) -> tuple[Motion | None, np.ndarray]:
    """Register all frames, and return the motion only if it lowers their residual.

    If the trial had a mere suspicion, the result must also pass the trial's test of the curves.
    """
    motion, frames = series.register_frames(rigid=rigid, threaded=True)
    if motion is None or motion.residual_ratio >= 1:
        return None, series.frames
    is_mere_suspicion = trial.suspects_motion and not trial.improvements
    if is_mere_suspicion and not tightens_curves(series.frames, frames):
        return None, series.frames
    return motion, frames


def _downsample_series(data: Dataset, reference: int) -> DownsampledSeries:
    axes = [axis for axis, size in enumerate(data.grid) if size > 1]
    grid = tuple(data.grid[axis] for axis in axes)
    extent = np.multiply(data.grid, data.spacing or 1.0)[axes]
    pyramid = Pyramid(grid, extent, MAX_REGISTRATION_VOXELS[len(grid)], ITERATIONS)
    shape = pyramid.shapes[-1]

    def read_frame(frame: int) -> np.ndarray:
        report_progress(1)
        return downsample_frame(data.read(frame, dtype=np.float32).reshape(grid), shape)

    frames = in_threads(read_frame, range(data.n_channels), STEP)
    return DownsampledSeries(np.array(frames), pyramid, reference)
