"""Converts maps to RGB images, in the same way for the window, exports and the report."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.colour_maps import colour_table, rgb

DisplayLimits = tuple[float, float]
"""Display limits: the values at the low and the high end of a colour scale."""

LIMIT_SAMPLES = 100_000  # The display limits are estimated from about this many values, for speed.
HISTOGRAM_BINS = 128  # For Otsu's threshold.
FILL_OPACITY = 0.55  # The anatomy remains visible through a filled region.
OUTER_FENCE = 3  # Tukey's outer fence, in interquartile ranges above the upper quartile.
# The fraction of the peak at which lesions are conventionally outlined in PET.
LESION_FRACTION = 0.4
# The entries of a 256-colour table that remain when its darkest and palest colours are removed.
_SATURATED_ENTRIES = np.linspace(110, 225, 256).astype(int)


def display_limits(values: np.ndarray) -> DisplayLimits:
    """Return finite black and white points that ignore hot pixels, and also work on sparse maps."""
    flat = values.reshape(-1)
    # An odd step is never zero, and avoids sampling the same columns of an even-width image.
    step = (flat.size // LIMIT_SAMPLES) | 1
    sample = flat[::step]
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if not sample.size:
        sample = flat[np.isfinite(flat) & (flat != 0)]
    if not sample.size:
        return 0.0, 1.0
    low, high = (float(value) for value in np.quantile(sample.astype(float), [0.002, 0.998]))
    low = min(low, 0.0)
    return low, high if high > low else 0.0


def round_limits(limits: DisplayLimits) -> DisplayLimits:
    """Round the limits outwards to two significant digits of their range, for a colour bar."""
    low, high = limits
    digits = 1 - math.floor(math.log10(high - low))
    step = 10.0**-digits
    # The tolerance keeps a limit that is already round from moving by a rounding error.
    ends = math.floor(low / step + 1e-4), math.ceil(high / step - 1e-4)
    return round(ends[0] * step, digits), round(ends[1] * step, digits)


def default_threshold(values: np.ndarray) -> float:
    """Return the default overlay threshold for a map's values within the subject.

    Otsu's threshold separates the tissue that is bright in this map from the other tissues. If the
    bright tissue is small, as a lesion is, Otsu's method splits normal tissue instead, so the
    threshold is raised to `LESION_FRACTION` of the way from the median to the peak. The peak may be
    a vessel, so the threshold is never raised beyond Tukey's outer fence.
    """
    values = values[np.isfinite(values)].astype(float)
    if not values.size:
        return 0.0
    low, lower_quartile, median, upper_quartile, peak = np.quantile(
        values, [0.001, 0.25, 0.5, 0.75, 0.999]
    )
    if not peak > low:
        return float(peak + values.max()) / 2
    counts, edges = np.histogram(np.clip(values, low, peak), HISTOGRAM_BINS)
    count_below = np.cumsum(counts)[:-1]
    cumulative_moment = np.cumsum(counts * np.arange(HISTOGRAM_BINS))
    between_class_variance = (
        cumulative_moment[-1] * count_below / values.size - cumulative_moment[:-1]
    ) ** 2
    between_class_variance /= np.maximum(count_below * (values.size - count_below), 1)
    # All the thresholds in a run of empty bins score equally, so the middle one is used.
    best_bins = np.flatnonzero(between_class_variance == between_class_variance.max())
    otsu = float(edges[1 + best_bins[len(best_bins) // 2]])
    lesion_threshold = min(
        median + LESION_FRACTION * (peak - median),
        upper_quartile + OUTER_FENCE * (upper_quartile - lower_quartile),
    )
    # Below the median, Otsu's threshold shows that most of the map is bright, so it has no lesion.
    return otsu if otsu < median else max(otsu, float(lesion_threshold))


def normalise_to_limits(values: np.ndarray, limits: DisplayLimits) -> np.ndarray:
    """Map the range `limits` linearly to 0 to 1, with clipping. NaN becomes 0."""
    low, high = limits
    fractions = np.subtract(values, low, dtype=np.float32)
    fractions *= 1 / (high - low)
    return np.fmin(np.fmax(fractions, 0, out=fractions), 1, out=fractions)


@dataclass(frozen=True)
class ColourScale:
    """The limits, colour map and threshold that convert a layer's values to colours."""

    limits: DisplayLimits
    colour_map: str = "grey"
    threshold: float = -np.inf
    saturated_only: bool = False  # Omits the dark and pale ends of a single-colour map.

    @property
    def table(self) -> np.ndarray:
        table = colour_table(self.colour_map)
        is_single_colour = self.colour_map.startswith("#")  # "#rrggbb", unlike "viridis".
        return table[_SATURATED_ENTRIES] if self.saturated_only and is_single_colour else table

    @property
    def over_anatomy(self) -> "ColourScale":
        """This scale without its darkest and palest colours, which would look like grey tissue."""
        return replace(self, saturated_only=True)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Return the colours of the values as (..., 3) bytes. NaN is black."""
        colours = self.table.take(
            (normalise_to_limits(values, self.limits) * 255).astype(np.uint8), axis=0
        )
        if self.table[0].any():  # NaN has received the first colour, which may not be black.
            colours[np.isnan(values)] = 0
        return colours

    def is_above_threshold(self, values: np.ndarray) -> np.ndarray:
        """Return a boolean mask of the values above the threshold. NaN is never above it."""
        return values > self.threshold

    def paint_over(self, anatomy: np.ndarray, values: np.ndarray, opacity: float) -> np.ndarray:
        """Blend the values above the threshold over a background image of (..., 3) bytes."""
        is_visible = self.is_above_threshold(values)
        colours = anatomy.copy()
        painted = self.over_anatomy.paint(values[is_visible])
        colours[is_visible] = opacity * painted + (1 - opacity) * anatomy[is_visible]
        return colours


def composite(
    maps: Sequence[np.ndarray] | np.ndarray, colours: Sequence[str], limits: Sequence[DisplayLimits]
) -> np.ndarray:
    """Blend the maps additively, each in its own colour, into an image of (..., 3) bytes."""
    weights = np.array([normalise_to_limits(*pair) for pair in zip(maps, limits, strict=True)])
    summed_colours = np.tensordot(weights, np.array([rgb(colour) for colour in colours]), (0, 0))
    return summed_colours.clip(0, 255, out=summed_colours).astype(np.uint8)


def fill_areas(anatomy: np.ndarray, areas: Iterable[tuple[np.ndarray, str]]) -> np.ndarray:
    """Blend (boolean mask, colour) pairs over a background image of (..., 3) bytes."""
    image = anatomy.copy()
    for inside, colour in areas:
        image[inside] = (1 - FILL_OPACITY) * anatomy[inside] + FILL_OPACITY * rgb(colour)
    return image


def overlay_strongest(
    anatomy: np.ndarray, maps: Sequence[np.ndarray], scales: Sequence[ColourScale], opacity: float
) -> np.ndarray:
    """Overlay on each pixel of `anatomy` the strongest map that is above its threshold."""
    pairs = list(zip(maps, scales, strict=True))
    # Adding 1 makes any map that is above its threshold outrank all those that are not.
    ranks = [
        s.is_above_threshold(values) * (1 + normalise_to_limits(values, s.limits))
        for values, s in pairs
    ]
    strongest = np.argmax(ranks, axis=0)
    for number, (values, scale) in enumerate(pairs):
        anatomy = scale.paint_over(anatomy, np.where(strongest == number, values, np.nan), opacity)
    return anatomy
