"""Measuring what a detector reads with no light, which would otherwise pass for a source."""

import numpy as np

from bss_gui.core.check import Check
from bss_gui.methods.preparation.account import span
from bss_gui.methods.preparation.misfit import misfits_left
from bss_gui.methods.preparation.patches import Patches

TOPIC = "Dark level"
DISTINCT_LEVELS = 1.3  # Between channels. Any less says too little of how their noise differs.
STRONG_GLOW = 0.25  # Of the bright patches. Its unevenness can then rival a source.
DARKEST_SHARE, FEWEST_DARKEST = 0.02, 12  # The patches that are taken to be unlit.
# The rest are in deviations of those patches' pixels.
PLATEAU = 0.5  # The most that the next darkest may be brighter. Dim tissue keeps rising.
UNDERSHOOT = 2.0  # The most that any channel may fall below it. A dark material is outdone in some.
LIT = 3.0  # Something must be this much brighter, or the level is all the signal that there is.
RAYLEIGH_FLOOR = 2.5  # Noise alone lifts the air of a magnitude image by 1.9,
COIL_ARRAY_FLOOR = 12.0  # and by 11.3 if it sums the squares of 32 coils.
WHITENESS = 1.5  # The most variance that unlit patches may have, over that of their finest detail.
HELPFUL = 0.9  # The most misfit that subtracting may leave, where it could be such a floor.


def measured_dark_levels(patches: Patches) -> tuple[np.ndarray, Check] | None:
    """The levels and what they seem to be, if the darkest patches are flat and above zero."""
    scales = patches.means.std(1, keepdims=True)
    if not scales.all():
        return None
    means = patches.means / scales
    order = np.argsort(means.sum(0))
    count = max(int(DARKEST_SHARE * len(order)), FEWEST_DARKEST)
    darkest, next_darkest = order[:count], order[count : 2 * count]
    variances = patches.variances[:, darkest].mean(1)
    if not variances.all():  # Without noise, a flat patch is a drawn one.
        return None
    deviations = np.sqrt(variances) / scales[:, 0]
    levels = means[:, darkest].mean(1)
    rise = np.median((means[:, next_darkest].mean(1) - levels) / deviations)
    undershoot = ((levels - np.quantile(means, 0.002, axis=1)) / deviations).max()
    is_white = np.median(patches.noise[:, darkest].mean(1) / variances) > 1 / WHITENESS
    height = np.median(levels / deviations)
    if not (is_white and rise < PLATEAU and undershoot < UNDERSHOOT and height > RAYLEIGH_FLOOR):
        return None
    if ((np.quantile(means, 0.998, axis=1) - levels) / deviations).max() < LIT:
        return None
    # An offset lies under patches that are bright in every channel too, and a noise floor does not.
    faintest = ((means - levels[:, None]) / deviations[:, None]).min(0)
    bright = means[:, faintest >= np.quantile(faintest, 0.75)]
    left = misfits_left(bright, bright - levels[:, None]).min()  # An offset is one component.
    if height < COIL_ARRAY_FLOOR and left > HELPFUL:
        return None
    levels, deviations = levels * scales[:, 0], deviations * scales[:, 0]
    # One camera has one offset, and its saturated pixels then keep one value.
    is_shared = (np.abs(levels - levels.mean()) < PLATEAU * deviations).all()
    if is_shared:
        levels = np.full(len(levels), levels.mean())
        finding = f"The detector reads {span(levels)} with no signal. That was subtracted."
        return levels, Check(TOPIC, "good", finding)
    if _is_light(levels, variances):
        return levels, _glow(levels, patches)
    # An offset for each channel cannot be told from a source that is the same everywhere.
    finding = f"An even background of {span(levels)} was subtracted as the detector's offset."
    advice = "If it is part of the sample, subtract nothing."
    return levels, Check(TOPIC, "note", finding, advice, remedy={"dark_level": 0.0})


def _is_light(levels: np.ndarray, variances: np.ndarray) -> bool:
    """From channel to channel, light's variance follows its level, and an offset's does not."""
    if levels.min() <= 0 or levels.max() < DISTINCT_LEVELS * levels.min():
        return False
    return bool(abs(np.polyfit(np.log(levels), np.log(variances), 1)[0] - 1) < 0.5)


def _glow(levels: np.ndarray, patches: Patches) -> Check:
    is_strong = levels.sum() > STRONG_GLOW * np.quantile(patches.means.sum(0), 0.98)
    return Check(
        TOPIC,
        "warning" if is_strong else "note",
        f"A {'strong' if is_strong else 'faint'} glow of {span(levels)} lies over the whole image. "
        "It was subtracted, so it has no map, and the other maps may hold some of it.",
        "To see it as a source, subtract nothing.",
        remedy={"dark_level": 0.0},
    )
