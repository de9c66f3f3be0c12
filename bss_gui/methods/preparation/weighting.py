"""How the noise differs between channels and with brightness, for the fit to weight by."""

from itertools import pairwise

import numpy as np

from bss_gui.methods.preparation.patches import Patches

UNEQUAL_UNITS = 8.0  # Between channels, in level and in noise. One scanner's contrasts reach 5.
SPECTRUM_STEPS = 8
OCTAVES = 3  # Of brightness, over which photon noise must follow the signal.
PROPORTIONAL = 1.5  # How far variance over signal may differ between them. Even noise gives 4.
NEGLIGIBLE = 40.0  # A signal this many times its noise gains nothing from weighting.
FEWEST_IN_OCTAVE = 20


def noise_weights(patches: Patches) -> np.ndarray:
    """One over each channel's noise, with a median of 1."""
    noise = patches.deviations
    if not noise.any():
        return np.ones(len(noise))
    typical = np.median(noise[noise > 0])
    return typical / np.where(noise > 0, noise, typical)


def has_unequal_units(patches: Patches) -> bool:
    """A change of unit scales signal and noise alike, which a change of contrast does not."""
    noise = patches.deviations
    live = noise > 0
    if live.sum() < 2:
        return False
    levels = np.sqrt((patches.means**2 + patches.variances)[live].mean(1))
    logs, weighted = np.sort(np.log(levels)), np.log(levels / noise[live])
    # The bands of a spectrum differ as widely, but in small steps, apart from a few dark ones.
    logs = logs[len(logs) // 20 :]
    spread = np.ptp(logs)
    has_steps = np.diff(logs).max() > spread / SPECTRUM_STEPS
    return bool(spread > np.log(UNEQUAL_UNITS) and has_steps and np.ptp(weighted) < spread / 2)


def has_photon_noise(patches: Patches) -> bool:
    """Whether the noise's variance is in proportion to the signal, and large enough to matter."""
    live = patches.deviations > 0
    if live.sum() < 2:
        return False
    weights = noise_weights(patches)[live, None]
    levels = (weights * patches.means[live]).mean(0)
    detail = (weights[..., None] * patches.detail[live])[:: len(weights) // 32 + 1]
    # Texture lies along the sources' signatures, so the weakest directions hold only noise.
    flat = detail.reshape(len(detail), -1)
    weakest = np.linalg.eigh(flat @ flat.T)[1][:, : max(len(flat) // 3, 1)]
    variances = (np.tensordot(weakest.T, detail, 1) ** 2).mean((0, 2))
    bright, ratios = np.quantile(levels, 0.98), []
    for high, low in pairwise(bright / 2.0 ** np.arange(OCTAVES + 1)):
        octave = (levels > low) & (levels <= high)
        if octave.sum() < FEWEST_IN_OCTAVE:
            return False
        ratios.append(np.median(variances[octave] / levels[octave]))
    return bool(max(ratios) < PROPORTIONAL * min(ratios) and bright < NEGLIGIBLE**2 * ratios[0])
