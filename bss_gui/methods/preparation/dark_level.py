"""Estimates a detector's dark level (offset), which would otherwise be unmixed as a source."""

import numpy as np

from bss_gui.core.check import Check
from bss_gui.methods.preparation.description import format_range
from bss_gui.methods.preparation.misfit import residual_ratios
from bss_gui.methods.preparation.patches import Patches

TOPIC = "Dark level"
# The channels' levels must span this ratio to show how the noise depends on the level.
MIN_LEVEL_RATIO = 1.3
# This is a fraction of the bright patches' level. Variation in a stronger background can be as
# large as a source.
STRONG_BACKGROUND = 0.25
# These darkest patches are assumed to contain no signal.
DARK_FRACTION, MIN_DARK_PATCHES = 0.02, 12
# The next five limits are in standard deviations of the dark patches' pixels.
MAX_RISE = 0.5  # An offset forms a plateau, whereas in dim tissue the next patches are brighter.
# No channel falls far below an offset, whereas some fall below a dark material.
MAX_UNDERSHOOT = 2.0
MIN_SIGNAL = 3.0  # Without anything this much brighter, the level is itself the signal.
RAYLEIGH_FLOOR = 2.5  # Noise alone gives the background of a magnitude image a mean of 1.9.
COIL_ARRAY_FLOOR = 12.0  # With a sum-of-squares reconstruction from 32 coils, that mean is 11.3.
# Dark patches must contain white noise, so their variance may exceed that of their finest wavelet
# coefficients by only this factor.
MAX_VARIANCE_RATIO = 1.5
# A level that could be a noise floor is only subtracted if that lowers the PCA residual to this
# ratio.
MAX_RESIDUAL_RATIO = 0.9


def estimate_dark_levels(patches: Patches) -> tuple[np.ndarray, Check] | None:
    """Return the dark levels, as (channels,), and a check that describes them.

    Return None unless the darkest patches form a plateau of white noise above zero.
    """
    scales = patches.means.std(1, keepdims=True)
    if len(scales) < 2 or not scales.all():
        return None
    means = patches.means / scales
    order = np.argsort(means.sum(0))
    count = max(int(DARK_FRACTION * len(order)), MIN_DARK_PATCHES)
    darkest, next_darkest = order[:count], order[count : 2 * count]
    variances = patches.variances[:, darkest].mean(1)
    # Patches without noise are synthetic, and say nothing about a detector.
    if not variances.all():
        return None
    deviations = np.sqrt(variances) / scales[:, 0]
    levels = means[:, darkest].mean(1)
    rise = np.median((means[:, next_darkest].mean(1) - levels) / deviations)
    undershoot = ((levels - np.quantile(means, 0.002, axis=1)) / deviations).max()
    is_white = np.median(patches.noise[:, darkest].mean(1) / variances) > 1 / MAX_VARIANCE_RATIO
    level_in_deviations = np.median(levels / deviations)
    if not (
        is_white
        and rise < MAX_RISE
        and undershoot < MAX_UNDERSHOOT
        and level_in_deviations > RAYLEIGH_FLOOR
    ):
        return None
    if ((np.quantile(means, 0.998, axis=1) - levels) / deviations).max() < MIN_SIGNAL:
        return None
    # An offset also adds to patches that are bright in every channel, unlike a noise floor.
    weakest_channel_snr = ((means - levels[:, None]) / deviations[:, None]).min(0)
    bright = means[:, weakest_channel_snr >= np.quantile(weakest_channel_snr, 0.75)]
    # An offset adds one component, so it matters at only one rank. The best rank is used.
    residual_ratio = residual_ratios(bright, bright - levels[:, None]).min()
    if level_in_deviations < COIL_ARRAY_FLOOR and residual_ratio > MAX_RESIDUAL_RATIO:
        return None
    levels, deviations = levels * scales[:, 0], deviations * scales[:, 0]
    # A single camera has one offset. Subtracting one value also keeps saturated pixels equal.
    is_shared = (np.abs(levels - levels.mean()) < MAX_RISE * deviations).all()
    if is_shared:
        levels = np.full(len(levels), levels.mean())
        finding = f"The detector reads {format_range(levels)} with no signal. That was subtracted."
        return levels, Check(TOPIC, "good", finding)
    if _has_shot_noise(levels, variances):
        return levels, _background_check(levels, patches)
    # An offset for each channel cannot be told from a source that is the same everywhere.
    finding = (
        f"An even background of {format_range(levels)} was subtracted as the detector's offset."
    )
    advice = "If it is part of the sample, subtract nothing."
    return levels, Check(TOPIC, "note", finding, advice, remedy={"dark_level": 0.0})


def _has_shot_noise(levels: np.ndarray, variances: np.ndarray) -> bool:
    """Whether variance is proportional to level across channels, as for light but not an offset."""
    if levels.min() <= 0 or levels.max() < MIN_LEVEL_RATIO * levels.min():
        return False
    return bool(abs(np.polyfit(np.log(levels), np.log(variances), 1)[0] - 1) < 0.5)


def _background_check(levels: np.ndarray, patches: Patches) -> Check:
    is_strong = levels.sum() > STRONG_BACKGROUND * np.quantile(patches.means.sum(0), 0.98)
    return Check(
        TOPIC,
        "warning" if is_strong else "note",
        f"A {'strong' if is_strong else 'faint'} glow of {format_range(levels)} lies over the "
        "whole image. It was subtracted, so it has no map, and the other maps may hold some of it.",
        "To see it as a source, subtract nothing.",
        remedy={"dark_level": 0.0},
    )
