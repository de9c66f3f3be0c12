"""Maps as colours, the same in the window, in exports and in the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_gui.core.colour_maps import colour_table, rgb

Levels = tuple[float, float]
LEVEL_SAMPLES = 100_000
HISTOGRAM_BINS = 128
LESION_SHARE = 0.4  # The usual share of the peak at which a lesion is outlined in PET.


def levels_of(values: np.ndarray) -> Levels:
    """Finite black and white points that ignore a few hot pixels but not a sparse map."""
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


def first_threshold(values: np.ndarray) -> float:
    """Where an overlay starts, given a map's values within the subject.

    Otsu's threshold parts the map's own tissue from the rest. If that tissue is small, Otsu's
    splits normal tissue instead, so the threshold is at least `LESION_SHARE` of the way from the
    median to the peak.
    """
    values = values[np.isfinite(values)].astype(float)
    if not values.size:
        return 0.0
    low, median, peak = np.quantile(values, [0.001, 0.5, 0.999])
    if not peak > low:
        return float(peak + values.max()) / 2
    counts, edges = np.histogram(np.clip(values, low, peak), HISTOGRAM_BINS)
    below, moment = np.cumsum(counts)[:-1], np.cumsum(counts * np.arange(HISTOGRAM_BINS))
    between = (moment[-1] * below / values.size - moment[:-1]) ** 2
    between /= np.maximum(below * (values.size - below), 1)
    best = np.flatnonzero(between == between.max())  # All the bins of an empty gap tie.
    otsu = float(edges[1 + best[len(best) // 2]])
    return otsu if otsu < median else max(otsu, float(median + LESION_SHARE * (peak - median)))


def scaled(values: np.ndarray, levels: Levels) -> np.ndarray:
    """Values as 0 to 1 between the levels. NaN is 0."""
    low, high = levels
    shares = np.subtract(values, low, dtype=np.float32)
    shares *= 1 / (high - low)
    return np.fmin(np.fmax(shares, 0, out=shares), 1, out=shares)


@dataclass(frozen=True)
class ColourScale:
    """All that turns a layer's values into colours."""

    limits: Levels
    colour_map: str = "grey"
    threshold: float = -np.inf

    @property
    def table(self) -> np.ndarray:
        return colour_table(self.colour_map)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """(..., 3) bytes. NaN is black."""
        colours = self.table.take((scaled(values, self.limits) * 255).astype(np.uint8), axis=0)
        if self.table[0].any():
            colours[np.isnan(values)] = 0
        return colours

    def passes(self, values: np.ndarray) -> np.ndarray:
        """Where an overlay or an outline shows the values. Never at NaN."""
        return values > self.threshold

    def paint_over(self, anatomy: np.ndarray, values: np.ndarray, opacity: float) -> np.ndarray:
        """The values that pass the threshold, over a picture of (..., 3) bytes."""
        shown, colours = self.passes(values), anatomy.copy()
        colours[shown] = opacity * self.paint(values[shown]) + (1 - opacity) * anatomy[shown]
        return colours


def composite(
    maps: Sequence[np.ndarray] | np.ndarray, colours: Sequence[str], levels: Sequence[Levels]
) -> np.ndarray:
    """Maps added as coloured light, as (..., 3) bytes."""
    weights = np.stack([scaled(*pair) for pair in zip(maps, levels, strict=True)], axis=-1)
    light = weights @ np.array([rgb(colour) for colour in colours])
    return np.minimum(light, 255, out=light).astype(np.uint8)


def strongest_over(
    anatomy: np.ndarray, maps: Sequence[np.ndarray], scales: Sequence[ColourScale], opacity: float
) -> np.ndarray:
    """Over a picture of (..., 3) bytes, the strongest of the maps that pass their thresholds."""
    pairs = list(zip(maps, scales, strict=True))
    strongest = np.argmax([s.passes(m) * (1 + scaled(m, s.limits)) for m, s in pairs], axis=0)
    for number, (values, scale) in enumerate(pairs):
        anatomy = scale.paint_over(anatomy, np.where(strongest == number, values, np.nan), opacity)
    return anatomy
