"""Runs the preparation steps in order.

They are registration, motion correction, dark level, bias fields, filters, gains and baseline.
"""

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
from bss_gui.methods.exam import is_mri
from bss_gui.methods.preparation import filters, levels, weighting
from bss_gui.methods.preparation.bias_correction import apply_bias, bias_check, estimate_bias
from bss_gui.methods.preparation.dark_level import estimate_dark_levels
from bss_gui.methods.preparation.motion import apply_motion, correct_motion
from bss_gui.methods.preparation.patches import Patches, sample_patches
from bss_gui.methods.preparation.registration import (
    apply_registration,
    estimate_registration,
    registration_checks,
)

_PatchesOf = Callable[[Dataset], Patches | None]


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
        corrected, known = _estimate_corrections(corrected, data, settings)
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
        data = levels.apply_gains(data, corrections.gains)
    # The gains come first, because baseline subtraction leaves only noise in the first frames.
    if corrections.baseline_frames:
        data = levels.subtract_baseline(data, corrections.baseline_frames)
    return data


def _estimate_corrections(
    data: Dataset, loaded: Dataset, settings: Preparation
) -> tuple[Dataset, Corrections]:
    """Estimate and apply each correction to `data`, which has the kept channels of `loaded`."""
    sections = filters.design(
        data, settings.high_pass or 0, settings.low_pass or 0, settings.notch or ()
    )
    # Most data is unchanged by the steps, so it is sampled only once.
    patches_of = cache(sample_patches)
    dark_levels, dark_checks = _dark_levels(data, settings.dark_level, patches_of)
    kept = settings.kept_channels(loaded.n_channels)
    checks: tuple[Check, ...] = ()
    if registration := estimate_registration(loaded, kept, settings.register):
        data = apply_registration(data, registration)
        checks += registration_checks(registration, loaded, kept)
    motion = None
    # Optical flow mistakes a change of contrast for motion, so after the registration of different
    # contrasts it runs only on request.
    if settings.correct_motion or not registration:
        data, motion, motion_checks = correct_motion(data, settings.correct_motion)
        checks += motion_checks
    if dark_levels is not None:
        data = levels.subtract_dark_levels(data, dark_levels, keep_blanks=not settings.dark_level)
    if bias_fields := estimate_bias(data, loaded, settings.correct_bias):
        data = apply_bias(data, bias_fields)
        checks += (bias_check(bias_fields, data),)
    breaks = () if sections is None else filters.discontinuities(data)
    if sections is not None:
        data = filters.filtered(data, sections, breaks)
    gains = levels.equalising_gains(data) if settings.equalise_gains else None
    equalised = data if gains is None else levels.apply_gains(data, gains)
    weights, photon_noise = _weighting(equalised, settings, patches_of)
    corrections = Corrections(
        registration=registration,
        motion=motion,
        bias_fields=bias_fields,
        dark_levels=dark_levels,
        filter_sections=sections,
        filter_breaks=breaks,
        gains=gains,
        weights=weights,
        photon_noise=photon_noise,
    )
    return data, replace(corrections, checks=checks + dark_checks)


def _dark_levels(
    data: Dataset, level: float | None, patches_of: _PatchesOf
) -> tuple[np.ndarray | None, tuple[Check, ...]]:
    if level is not None:
        return levels.checked_dark_levels(data, level) if level else None, ()
    # In a time series, an even background is as likely to be the baseline of what is measured.
    if is_mri(data) or data.acquisition.values("time"):
        return None, ()
    patches = patches_of(data)
    estimate = None if patches is None else estimate_dark_levels(patches)
    if estimate is None:
        return None, ()
    dark_levels, check = estimate
    return dark_levels, (check,)


def _weighting(
    data: Dataset, settings: Preparation, patches_of: _PatchesOf
) -> tuple[np.ndarray | None, bool]:
    """The channels' weights, and whether the noise is that of photons."""
    detect_photons = settings.photon_noise is None and not is_mri(data)
    detect_units = settings.equalise_gains is None and not data.acquisition.is_series
    is_photon_noise = bool(settings.photon_noise)
    patches = patches_of(data) if is_photon_noise or detect_photons or detect_units else None
    if patches is None:
        return None, is_photon_noise
    is_photon_noise = is_photon_noise or (detect_photons and weighting.has_photon_noise(patches))
    needs_weights = is_photon_noise or (detect_units and weighting.has_unequal_units(patches))
    return weighting.noise_weights(patches) if needs_weights else None, is_photon_noise


def _apply_corrections(data: Dataset, settings: Preparation, corrections: Corrections) -> Dataset:
    displacements = corrections.motion.displacements if corrections.motion else None
    fields = corrections.bias_fields.coefficients if corrections.bias_fields else None
    registration = corrections.registration
    shifts = (
        np.array([channel.shift_mm for channel in registration.channels]) if registration else None
    )
    per_channel = (
        shifts,
        displacements,
        corrections.dark_levels,
        fields,
        corrections.gains,
        corrections.weights,
    )
    if any(array is not None and array.shape[:1] != (data.n_channels,) for array in per_channel):
        raise BssError(
            "The saved preparation was made for a different number of channels than this data has. "
            "Open the same channels as before, or separate the data again."
        )
    if corrections.registration:
        data = apply_registration(data, corrections.registration)
    if corrections.motion:
        data = apply_motion(data, corrections.motion)
    if corrections.dark_levels is not None:
        data = levels.subtract_dark_levels(
            data, corrections.dark_levels, keep_blanks=not settings.dark_level
        )
    if corrections.bias_fields:
        data = apply_bias(data, corrections.bias_fields)
    if corrections.filter_sections is not None:
        data = filters.filtered(data, corrections.filter_sections, corrections.filter_breaks)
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
