"""The preparation steps, in their order."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.parallel import one_blas_thread
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.core.progress import report_progress
from bss_gui.methods.preparation import filters, levels, weighting
from bss_gui.methods.preparation.account import weighting_checks
from bss_gui.methods.preparation.dark_level import measured_dark_levels
from bss_gui.methods.preparation.motion import without_known_motion, without_motion
from bss_gui.methods.preparation.patches import Patches, draw_patches

_PatchesOf = Callable[[Dataset], Patches | None]
_MRI_PARAMETERS = "echo_time", "inversion_time", "repetition_time", "flip_angle", "b_value"


@one_blas_thread()
def prepare(
    data: Dataset,
    settings: Preparation,
    known: Corrections | None = None,
    mask: np.ndarray | None = None,
) -> Prepared:
    """Correct and normalise the data.

    Args:
        data: The dataset as it was loaded.
        settings: The steps to take. Those left automatic are taken if the data needs them.
        known: The corrections that an earlier call found in the same data. They are applied
            instead of being estimated again.
        mask: Passed on to the analyses. The corrections do not depend on it.
    """
    kept = _checked_kept_channels(data, settings)
    report_progress(0, "Preparing the data")
    corrected = data if len(kept) == data.n_channels else data.with_channels(kept)
    if known is None:
        corrected, known = _estimate_corrections(corrected, settings)
    else:
        corrected = _apply_corrections(corrected, settings, known)
    corrections = replace(known, baseline_frames=settings.baseline_frames)
    return Prepared(
        data=data,
        corrected=corrected,
        normalised=normalise(corrected, corrections),
        settings=settings,
        corrections=corrections,
        mask=mask,
    )


def normalise(corrected: Dataset, corrections: Corrections) -> Dataset:
    """Apply the steps that change the signal's units."""
    data = corrected
    if corrections.gains is not None:
        data = levels.with_gains(data, corrections.gains)
    # The gains come first, because baseline subtraction leaves only noise in the first frames.
    if corrections.baseline_frames:
        data = levels.without_baseline(data, corrections.baseline_frames)
    return data


def _estimate_corrections(data: Dataset, wanted: Preparation) -> tuple[Dataset, Corrections]:
    sections = filters.design(data, wanted.high_pass or 0, wanted.low_pass or 0, wanted.notch or ())
    patches_of = cache(draw_patches)  # Most data comes through the steps unchanged.
    dark_levels, dark_checks = _dark_levels(data, wanted.dark_level, patches_of)
    data, motion, checks = without_motion(data, wanted.correct_motion)
    if dark_levels is not None:
        data = levels.without_dark_levels(data, dark_levels, spare_blanks=not wanted.dark_level)
    if sections is not None:
        data = filters.filtered(data, sections)
    gains = levels.equalising_gains(data) if wanted.equalise_gains else None
    equalised = data if gains is None else levels.with_gains(data, gains)
    weights, photon_noise = _weighting(equalised, wanted, patches_of)
    done = Corrections(
        motion=motion,
        dark_levels=dark_levels,
        filter_sections=sections,
        gains=gains,
        weights=weights,
        photon_noise=photon_noise,
    )
    return data, replace(done, checks=checks + dark_checks + weighting_checks(done, wanted))


def _dark_levels(
    data: Dataset, wanted: float | None, patches_of: _PatchesOf
) -> tuple[np.ndarray | None, tuple[Check, ...]]:
    if wanted is not None:
        return levels.checked_dark_levels(data, wanted) if wanted else None, ()
    # In a time series, an even background is as likely to be the baseline of what is measured.
    if _is_scan(data) or data.acquisition.values("time"):
        return None, ()
    found = (patches := patches_of(data)) and measured_dark_levels(patches)
    return (found[0], (found[1],)) if found else (None, ())


def _weighting(
    data: Dataset, wanted: Preparation, patches_of: _PatchesOf
) -> tuple[np.ndarray | None, bool]:
    """The channels' weights, and whether the noise is that of photons."""
    seek_photons = wanted.photon_noise is None and not _is_scan(data)
    seek_units = wanted.equalise_gains is None and not data.acquisition.is_series
    photons = bool(wanted.photon_noise)
    patches = patches_of(data) if photons or seek_photons or seek_units else None
    if patches is None:
        return None, photons
    photons = photons or (seek_photons and weighting.has_photon_noise(patches))
    weighted = photons or (seek_units and weighting.has_unequal_units(patches))
    return weighting.noise_weights(patches) if weighted else None, photons


def _is_scan(data: Dataset) -> bool:
    """An MRI scanner adds no offset, and its noise does not grow with the signal."""
    if data.affine is not None and data.oriented:
        return True
    first = data.acquisition.channels[0]
    return any(getattr(first, name) is not None for name in _MRI_PARAMETERS)


def _apply_corrections(data: Dataset, wanted: Preparation, known: Corrections) -> Dataset:
    displacements = known.motion.displacements if known.motion else None
    arrays = displacements, known.dark_levels, known.gains, known.weights
    if any(array is not None and array.shape[:1] != (data.n_channels,) for array in arrays):
        raise BssError("The saved preparation was made for other channels.")
    if known.motion:
        data = without_known_motion(data, known.motion)
    if known.dark_levels is not None:
        data = levels.without_dark_levels(
            data, known.dark_levels, spare_blanks=not wanted.dark_level
        )
    if known.filter_sections is not None:
        data = filters.filtered(data, known.filter_sections)
    return data


def _checked_kept_channels(data: Dataset, preparation: Preparation) -> list[int]:
    total, left_out = data.n_channels, set(preparation.leave_out)
    if max(left_out, default=0) > total:
        raise BssError(
            f"Channel {max(left_out)} cannot be left out, as the data has only {total}. "
            f"Give numbers from 1 to {total}."
        )
    kept = preparation.kept_channels(total)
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
