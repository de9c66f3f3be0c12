"""Noise estimates for weighted fits: differences between channels, and photon (shot) noise."""

from itertools import pairwise

import numpy as np

from bss_gui.methods.preparation.patches import Patches

# Channels whose levels differ by more than this factor may be in different units. The contrasts of
# one scanner differ by up to 5.
MIN_UNIT_RATIO = 8.0
# Levels count as a smooth spectrum if no gap exceeds their range divided by this.
SPECTRUM_STEPS = 8
OCTAVES = 3  # The noise variance must follow the signal over this many octaves of brightness.
# The variance-to-signal ratio may vary by this factor between the octaves. Noise of constant
# variance gives 4.
MAX_RATIO_SPREAD = 1.5
MAX_SNR = 40.0  # Above this signal-to-noise ratio, weighting gains nothing.
MIN_PATCHES_PER_OCTAVE = 20


def noise_weights(patches: Patches) -> np.ndarray:
    """The inverse noise standard deviations, as (channels,), scaled to a median of about 1."""
    noise = patches.deviations
    if not noise.any():
        return np.ones(len(noise))
    typical = np.median(noise[noise > 0])
    return typical / np.where(noise > 0, noise, typical)


def has_unequal_units(patches: Patches) -> bool:
    """Whether the channels appear to be in different units.

    A change of unit scales signal and noise together, whereas a change of contrast does not.
    """
    noise = patches.deviations
    has_noise = noise > 0
    if has_noise.sum() < 2:
        return False
    levels = np.sqrt((patches.means**2 + patches.variances)[has_noise].mean(1))
    log_levels, log_snrs = np.sort(np.log(levels)), np.log(levels / noise[has_noise])
    # The bands of a spectrum differ as widely, but in small steps, apart from a few dark ones.
    log_levels = log_levels[len(log_levels) // 20 :]
    spread = np.ptp(log_levels)
    has_steps = np.diff(log_levels).max() > spread / SPECTRUM_STEPS
    return bool(spread > np.log(MIN_UNIT_RATIO) and has_steps and np.ptp(log_snrs) < spread / 2)


def has_photon_noise(patches: Patches) -> bool:
    """Whether the noise's variance is in proportion to the signal, and large enough to matter."""
    has_noise = patches.deviations > 0
    if has_noise.sum() < 2:
        return False
    weights = noise_weights(patches)[has_noise, None]
    levels = (weights * patches.means[has_noise]).mean(0)
    detail = (weights[..., None] * patches.detail[has_noise])[:: len(weights) // 32 + 1]
    # Texture lies along the sources' signatures, so the weakest directions hold only noise.
    flat = detail.reshape(len(detail), -1)
    noise_directions = np.linalg.eigh(flat @ flat.T)[1][:, : max(len(flat) // 3, 1)]
    variances = (np.tensordot(noise_directions.T, detail, 1) ** 2).mean((0, 2))
    bright_level, ratios = np.quantile(levels, 0.98), []
    for high, low in pairwise(bright_level / 2.0 ** np.arange(OCTAVES + 1)):
        in_octave = (levels > low) & (levels <= high)
        if in_octave.sum() < MIN_PATCHES_PER_OCTAVE:
            return False
        ratios.append(np.median(variances[in_octave] / levels[in_octave]))
    return bool(
        max(ratios) < MAX_RATIO_SPREAD * min(ratios) and bright_level < MAX_SNR**2 * ratios[0]
    )
