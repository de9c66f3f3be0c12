"""The preparation steps, in their order."""

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Check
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
)


@one_blas_thread()
def prepare(
    data: Dataset, preparation: Preparation, progress: Progress
) -> tuple[Dataset, tuple[Check, ...]]:
    """The data as a method should see it, and what there is to say about motion."""
    kept = _kept_channels(data, preparation)
    if preparation.correct_motion and not motion_check.can_tell(data):
        raise BssError(
            "Motion correction needs two or more images of at least "
            f"{motion_check.SMALLEST_SIDE} × {motion_check.SMALLEST_SIDE} pixels. "
            "Turn off “Correct motion”."
        )
    progress(0, "Preparing the data")
    if len(kept) < data.n_channels:
        data = data.with_channels(kept)
    if preparation.dark_level:
        data = levels.without_dark_level(data, preparation.dark_level)
    shared, checks = data.stored, []
    split = 0.95 if preparation.correct_motion else 0
    if preparation.correct_motion:
        data, check = _corrected(data, part(progress, 0, split))
        checks.append(check)
    elif motion_check.can_tell(data):
        checks.append(MOVED if _has_moved(data) else STILL)
    # Before the baseline goes, which leaves the first frames with nothing but noise to amplify.
    if preparation.equalise_gains:
        data = levels.with_equal_gains(data)
    if count := preparation.baseline_frames:
        step = part(progress, split, 1)
        data = levels.without_baseline(data, count, step, in_place=data.stored is not shared)
    return data, tuple(checks)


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


def _corrected(data: Dataset, progress: Progress) -> tuple[Dataset, Check]:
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
    if not _has_moved(data):
        return data, Check(TOPIC, "good", f"{done}.")
    advice = "Play the channels to find the worst ones, and leave those out."
    return data, Check(TOPIC, "warning", f"{done}. Some movement remains.", advice)
