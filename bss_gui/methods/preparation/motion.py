"""Whether to correct motion, and what to tell the user. No data is registered twice."""

import hashlib
from dataclasses import replace
from weakref import WeakValueDictionary

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Motion
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.methods.preparation import motion_trial
from bss_gui.methods.preparation.account import MEDIAN_POSITION, distance
from bss_gui.methods.preparation.registration import register
from bss_gui.methods.sampling.border import blank_border, with_border, without_border

TOPIC = "Motion"
STILL_MOVING = 0.5  # A second correction would leave no more misfit than this.
REMEMBERED = 16  # Data sets whose motion is kept.
COPIED_BYTES = 1 << 27  # Larger data is not copied out of its border just to find it still.
HASHED_BYTES = 1 << 26  # Between two reports of progress.

_motions: dict[bytes, Motion | None] = {}  # By the data's digest.
_aligned: WeakValueDictionary[bytes, np.ndarray] = WeakValueDictionary()  # While a run uses them.

_STILL = Check(TOPIC, "good", "No clear movement was seen between the channels.")
_UNCHANGED = Check(
    TOPIC, "good", "The images are unchanged, as moving them made them match no better."
)
_PERHAPS_MOVED = Check(
    TOPIC,
    "note",
    "The subject may have moved a little between the channels.",
    "If the maps show rims around organs, correct the motion.",
    remedy={"correct_motion": True},
)
_MOVED = Check(
    TOPIC,
    "warning",
    "The subject seems to have moved between the channels, so a source may show edges instead of "
    "a tissue.",
    "Correct the motion.",
    remedy={"correct_motion": True},
)


def without_motion(
    data: Dataset, wanted: bool | None
) -> tuple[Dataset, Motion | None, tuple[Check, ...]]:
    """The data lined up if that is `wanted` or, for None, if it moved and is seen to gain.

    It is cut out of any blank border first, so that the border changes nothing.
    """
    border = blank_border(data) if motion_trial.can_tell(data) else ()
    is_large = data.stored.nbytes > COPIED_BYTES
    if border and is_large and not (wanted or motion_trial.motion_seen(data)):
        return data, None, (_STILL,)
    inner = without_border(data, border)
    if not motion_trial.can_tell(inner):
        inner, border = data, ()
    inner, motion, checks = _judged(inner, wanted)
    if motion is None:
        return data, None, checks
    return with_border(inner, border, data), replace(motion, border=border), checks


def _judged(data: Dataset, wanted: bool | None) -> tuple[Dataset, Motion | None, tuple[Check, ...]]:
    if not motion_trial.can_tell(data):
        if wanted:
            side = motion_trial.SMALLEST_SIDE
            raise BssError(
                f"Motion correction needs two or more images of at least {side} × {side} pixels. "
                "Separate without it."
            )
        return data, None, ()
    seen = motion_trial.motion_seen(data)
    if wanted is False and seen:
        return data, None, (_MOVED if _is_clear(seen, data) else _PERHAPS_MOVED,)
    if not (wanted or seen):
        return data, None, (_STILL,)
    digest = _digest(data)
    motion = _registered(data, digest)
    if motion is None or not (wanted or motion_trial.helps(motion)):
        return data, None, (_UNCHANGED,)
    if not (wanted or _is_clear(motion, data)):
        return data, None, (_PERHAPS_MOVED,)
    data = _lined_up(data, digest, motion)
    return data, motion, (_corrected(data, motion),)


def without_known_motion(data: Dataset, motion: Motion) -> Dataset:
    """The data as an earlier run lined it up. Later runs then need not seek the motion again."""
    inner = without_border(data, motion.border)
    axes, shape = sum(size > 1 for size in inner.grid), motion.displacements.shape
    if shape[1:2] != (axes,) or len(shape) != axes + 2:
        raise BssError("The saved motion was found in images of another shape.")
    digest = _digest(inner)
    _remember(digest, motion)
    inner = _lined_up(inner, digest, motion)
    return with_border(inner, motion.border, data)


def _is_clear(motion: Motion, data: Dataset) -> bool:
    """Unlike contrasts mimic motion more easily than the frames of a series do."""
    return bool(data.acquisition.is_series) or motion.misfit_left < motion_trial.HELPFUL_NON_RIGID


def _registered(data: Dataset, digest: bytes) -> Motion | None:
    motion = _motions[digest] if digest in _motions else register(data)
    _remember(digest, motion)
    return motion


def _remember(digest: bytes, motion: Motion | None) -> None:
    _motions[digest] = motion
    for oldest in list(_motions)[:-REMEMBERED]:
        del _motions[oldest]


def _lined_up(data: Dataset, digest: bytes, motion: Motion) -> Dataset:
    from bss_gui.methods.preparation.resampling import resampled

    key = hashlib.sha256(digest + motion.displacements.tobytes()).digest()
    if (stored := _aligned.get(key)) is None:
        stored = _aligned[key] = resampled(data, motion.displacements)
        stored.flags.writeable = False  # Runs share it.
    return replace(data, stored=stored, slopes=None, intercepts=None)


def _digest(data: Dataset) -> bytes:
    """Of all that the motion depends on. An array's identity would miss a change made in place."""
    factors = (None if f is None else f.tolist() for f in (data.slopes, data.intercepts))
    digest = hashlib.sha256(
        repr((data.stored.shape, data.stored.dtype, data.spacing, *factors)).encode()
    )
    raw = data.stored.reshape(-1).view(np.uint8)
    for start in tracked(range(0, len(raw), HASHED_BYTES), "Correcting motion"):
        digest.update(raw[start : start + HASHED_BYTES].data)
    return digest.digest()


def _corrected(data: Dataset, motion: Motion) -> Check:
    target = f"“{data.channel_names[motion.reference]}”" if motion.rigid else MEDIAN_POSITION
    done = (
        f"Motion of up to {distance(motion.largest_shift, data)} was corrected by "
        f"{'rigid' if motion.rigid else 'non-rigid'} registration to {target}."
    )
    left = motion_trial.motion_seen(data)
    if not (left and left.misfit_left < STILL_MOVING):
        return Check(TOPIC, "good", done)
    advice = "Look through the channels to find the worst ones, and leave those out."
    return Check(TOPIC, "warning", f"{done} Some movement remains.", advice)
