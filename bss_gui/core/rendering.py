"""Converts maps to RGB images, in the same way for the window, exports and the report."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.colour_maps import colour_table, rgb

Levels = tuple[float, float]
LEVEL_SAMPLES = 100_000
HISTOGRAM_BINS = 128
FILL_OPACITY = 0.55
OUTER_FENCE = 3  # Tukey's outer fence, in interquartile ranges above the upper quartile.
LESION_FRACTION = (
    0.4  # The fraction of the peak at which lesions are conventionally outlined in PET.
)
_VIVID_PART = np.linspace(110, 225, 256).astype(int)


def display_limits(values: np.ndarray) -> Levels:
    """Return finite black and white points that ignore hot pixels, and also work on sparse maps."""
    flat = values.reshape(-1)
    sample = flat[:: flat.size // LEVEL_SAMPLES | 1]
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if not sample.size:
        sample = flat[np.isfinite(flat) & (flat != 0)]
    if not sample.size:
        return 0.0, 1.0
    low, high = (float(value) for value in np.quantile(sample.astype(float), [0.002, 0.998]))
    low = min(low, 0.0)
    return low, high if high > low else 0.0


def rounded(levels: Levels) -> Levels:
    """Round the limits outwards to two significant digits of their range, for a colour bar."""
    low, high = levels
    digits = 1 - math.floor(math.log10(high - low))
    step = 10.0**-digits
    ends = math.floor(low / step + 1e-4), math.ceil(high / step - 1e-4)
    return round(ends[0] * step, digits), round(ends[1] * step, digits)


def default_threshold(values: np.ndarray) -> float:
    """Return the default overlay threshold for a map's values within the subject.

    Otsu's threshold separates the map's own tissue from the rest. If that tissue is small, Otsu's
    method splits normal tissue instead, so the threshold is raised to `LESION_FRACTION` of the way
    from the median to the peak. The peak may be a vessel, so the threshold is never raised beyond
    Tukey's outer fence.
    """
    values = values[np.isfinite(values)].astype(float)
    if not values.size:
        return 0.0
    low, lower, median, upper, peak = np.quantile(values, [0.001, 0.25, 0.5, 0.75, 0.999])
    if not peak > low:
        return float(peak + values.max()) / 2
    counts, edges = np.histogram(np.clip(values, low, peak), HISTOGRAM_BINS)
    below, moment = np.cumsum(counts)[:-1], np.cumsum(counts * np.arange(HISTOGRAM_BINS))
    between = (moment[-1] * below / values.size - moment[:-1]) ** 2
    between /= np.maximum(below * (values.size - below), 1)
    # Bins in an empty gap tie, so the middle one is used.
    best = np.flatnonzero(between == between.max())
    otsu = float(edges[1 + best[len(best) // 2]])
    raised = min(median + LESION_FRACTION * (peak - median), upper + OUTER_FENCE * (upper - lower))
    return otsu if otsu < median else max(otsu, float(raised))


def scaled(values: np.ndarray, levels: Levels) -> np.ndarray:
    """Map the range `levels` linearly to 0 to 1, with clipping. NaN becomes 0."""
    low, high = levels
    fractions = np.subtract(values, low, dtype=np.float32)
    fractions *= 1 / (high - low)
    return np.fmin(np.fmax(fractions, 0, out=fractions), 1, out=fractions)


@dataclass(frozen=True)
class ColourScale:
    """The limits, colour map and threshold that convert a layer's values to colours."""

    limits: Levels
    colour_map: str = "grey"
    threshold: float = -np.inf
    vivid: bool = False

    @property
    def table(self) -> np.ndarray:
        table = colour_table(self.colour_map)
        return table[_VIVID_PART] if self.vivid and self.colour_map.startswith("#") else table

    @property
    def over_anatomy(self) -> "ColourScale":
        """This scale without its darkest and palest colours, which would look like grey tissue."""
        return replace(self, vivid=True)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Return the colours of the values as (..., 3) bytes. NaN is black."""
        colours = self.table.take((scaled(values, self.limits) * 255).astype(np.uint8), axis=0)
        if self.table[0].any():
            colours[np.isnan(values)] = 0
        return colours

    def passes(self, values: np.ndarray) -> np.ndarray:
        """Return a boolean mask of the values above the threshold. NaN is never above it."""
        return values > self.threshold

    def paint_over(self, anatomy: np.ndarray, values: np.ndarray, opacity: float) -> np.ndarray:
        """Blend the values above the threshold over a background image of (..., 3) bytes."""
        shown, colours = self.passes(values), anatomy.copy()
        painted = self.over_anatomy.paint(values[shown])
        colours[shown] = opacity * painted + (1 - opacity) * anatomy[shown]
        return colours


def composite(
    maps: Sequence[np.ndarray] | np.ndarray, colours: Sequence[str], levels: Sequence[Levels]
) -> np.ndarray:
    """Blend the maps additively, each in its own colour, into an image of (..., 3) bytes."""
    weights = np.stack([scaled(*pair) for pair in zip(maps, levels, strict=True)], axis=-1)
    light = weights @ np.array([rgb(colour) for colour in colours])
    return np.minimum(light, 255, out=light).astype(np.uint8)


def filled(anatomy: np.ndarray, areas: Iterable[tuple[np.ndarray, str]]) -> np.ndarray:
    """Blend (boolean mask, colour) pairs over a background image of (..., 3) bytes."""
    picture = anatomy.copy()
    for inside, colour in areas:
        picture[inside] = (1 - FILL_OPACITY) * anatomy[inside] + FILL_OPACITY * rgb(colour)
    return picture


def overlay_strongest(
    anatomy: np.ndarray, maps: Sequence[np.ndarray], scales: Sequence[ColourScale], opacity: float
) -> np.ndarray:
    """Overlay on each pixel of `anatomy` the strongest map that is above its threshold."""
    pairs = list(zip(maps, scales, strict=True))
    strongest = np.argmax([s.passes(m) * (1 + scaled(m, s.limits)) for m, s in pairs], axis=0)
    for number, (values, scale) in enumerate(pairs):
        anatomy = scale.paint_over(anatomy, np.where(strongest == number, values, np.nan), opacity)
    return anatomy
