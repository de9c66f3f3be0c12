"""The preparation steps, in their order."""

from dataclasses import replace

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections, Motion
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, part
from bss_gui.methods.preparation import levels, motion_check
from bss_gui.methods.preparation.settings import Preparation
from bss_gui.methods.threads import one_blas_thread

TOPIC = "Motion"
STILL = Check(TOPIC, "good", "No clear movement was seen between the channels.")
MOVED = Check(
    TOPIC,
    "warning",
    "The subject seems to have moved between the channels, so a source may show edges instead of "
    "a tissue.",
    "Turn on “Correct motion” and separate again.",
    remedy={"correct_motion": True},
)


@one_blas_thread()
def prepare(
    data: Dataset, preparation: Preparation, progress: Progress, known: Corrections | None = None
) -> tuple[Dataset, Corrections]:
    """The data as a method should see it, and what was found in it.

    `known` is what an earlier call found in the same data, which is then only applied.
    """
    kept = _kept_channels(data, preparation)
    progress(0, "Preparing the data")
    if len(kept) < data.n_channels:
        data = data.with_channels(kept)
    shared = data.stored
    if known is None:
        data, known = _sought(data, preparation, part(progress, 0, 0.95))
    else:
        data = _applied(data, known, part(progress, 0, 0.95))
    # After the gains, as it leaves the first frames with nothing but noise to amplify.
    if count := preparation.baseline_frames:
        step = part(progress, 0.95, 1)
        data = levels.without_baseline(data, count, step, in_place=data.stored is not shared)
    return data, replace(known, baseline_frames=count)


def _sought(
    data: Dataset, preparation: Preparation, progress: Progress
) -> tuple[Dataset, Corrections]:
    if preparation.correct_motion and not motion_check.can_tell(data):
        raise BssError(
            "Motion correction needs two or more images of at least "
            f"{motion_check.SMALLEST_SIDE} × {motion_check.SMALLEST_SIDE} pixels. "
            "Turn off “Correct motion”."
        )
    dark_levels = motion = gains = None
    checks = []
    if preparation.dark_level:
        dark_levels = levels.checked_dark_levels(data, preparation.dark_level)
        data = levels.without_dark_levels(data, dark_levels)
    if preparation.correct_motion:
        data, motion, check = _corrected(data, progress)
        checks.append(check)
    elif motion_check.can_tell(data):
        checks.append(MOVED if _has_moved(data) else STILL)
    if preparation.equalise_gains:
        gains = levels.equalising_gains(data)
        data = levels.with_gains(data, gains)
    return data, Corrections(
        dark_levels=dark_levels, motion=motion, gains=gains, checks=tuple(checks)
    )


def _applied(data: Dataset, known: Corrections, progress: Progress) -> Dataset:
    arrays = known.dark_levels, known.motion and known.motion.displacements, known.gains
    if any(array is not None and array.shape[:1] != (data.n_channels,) for array in arrays):
        raise BssError("The saved preparation was made for other channels.")
    if known.dark_levels is not None:
        data = levels.without_dark_levels(data, known.dark_levels)
    if known.motion:
        from bss_gui.methods.preparation.motion import displaced

        data = displaced(data, known.motion.displacements, progress)
    return data if known.gains is None else levels.with_gains(data, known.gains)


def _kept_channels(data: Dataset, preparation: Preparation) -> list[int]:
    total, left_out = data.n_channels, set(preparation.leave_out)
    if max(left_out, default=0) > total:
        raise BssError(
            f"Channel {max(left_out)} cannot be left out, as the data has only {total}. "
            f"Give numbers from 1 to {total}."
        )
    kept = [i for i in range(total) if i + 1 not in left_out]
    if left_out and len(kept) < 2:
        raise BssError(
            f"Leaving out {len(left_out)} of the {total} channels leaves too few to separate. "
            "Keep at least 2."
        )
    if preparation.baseline_frames >= len(kept):
        raise BssError(
            f"A baseline of {preparation.baseline_frames} frames leaves none after it, as "
            f"{len(kept)} are in use. Count only the frames before the signal changes."
        )
    return kept


def _has_moved(data: Dataset) -> bool:
    return motion_check.evidence(data) > motion_check.MOVED


def _corrected(data: Dataset, progress: Progress) -> tuple[Dataset, Motion | None, Check]:
    from bss_gui.methods.preparation.motion import align

    found = align(data, progress)
    if found is None:
        done = "The images are unchanged, as no shift made them match better"
    else:
        data = found.data
        done = (
            f"The images were {'bent' if found.elastic else 'shifted and turned'} to line up with "
            f"“{data.channel_names[found.reference]}”, by up to "
            f"{found.largest_shift:.1f} {'mm' if data.spacing else 'pixels'}"
        )
    displacements = found and Motion(
        displacements=found.displacements,
        reference=found.reference,
        largest_shift=found.largest_shift,
        rigid=not found.elastic,
    )
    if not _has_moved(data):
        return data, displacements, Check(TOPIC, "good", f"{done}.")
    advice = "Play the channels to find the worst ones, and leave those out."
    return data, displacements, Check(TOPIC, "warning", f"{done}. Some movement remains.", advice)
