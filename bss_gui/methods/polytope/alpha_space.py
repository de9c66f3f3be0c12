"""α-space and its dual, the pixel scatter, for a set of signatures.

Points of both are rows of n barycentric coordinates, which add to 1. In α-space they weigh the n
reference sources, each scaled to a mean of 1; the paper leaves that choice of C and d free. In the
scatter they are the shares of a pixel's signal that the reference signatures explain.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit
from bss_gui.methods.sampling.even import spread_positions

MOST_PIXELS = 40_000
MOST_VALUES = 1_000_000
SHADING_PIXELS = 2_500
TOLERANCE = 2e-4  # Of an image's mean: rounding must not count as negative.
REACH = 12  # The largest coordinate of a corner. Past it the simplex is all but flat.


def finite_samples(data: Dataset, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions that hold a number in every channel, and their samples (channels, k)."""
    samples = data.samples(positions, float)
    finite = np.isfinite(samples).all(0)
    return (positions, samples) if finite.all() else (positions[finite], samples[:, finite])


def region_curve(data: Dataset, region: np.ndarray) -> np.ndarray | None:
    """The mean of each channel over a sample of a region, or None if it holds no numbers."""
    count = max(MOST_VALUES // 10 // data.n_channels, 100)
    _, samples = finite_samples(data, spread_positions(region, data.n_samples, count))
    return samples.mean(1) if samples.size else None


def _adding_to_one(rows: np.ndarray) -> np.ndarray:
    """Rows over their sums. One whose sum is not positive has no place, and becomes NaN."""
    sums = rows.sum(-1, keepdims=True)
    return rows / np.where(sums > 1e-9 * np.abs(rows).sum(-1, keepdims=True), sums, np.nan)


@dataclass(frozen=True, eq=False)
class AlphaSpace:
    signatures: np.ndarray  # (channels, n): the reference, scaled to suit sources of mean 1.
    unmixing: np.ndarray  # (n, channels)
    pixels: np.ndarray  # (n, k): the reference sources at `positions`, negative values included.
    positions: np.ndarray
    non_negative: bool  # Whether signatures must stay so.

    @classmethod
    def of(cls, data: Dataset, fit: Fit, reference: np.ndarray | None = None) -> "AlphaSpace":
        """The space that a fit spans, seen on a sample of its foreground.

        With the signatures of an earlier fit as `reference`, the picture stays as it was for that
        fit, and an adjusted corner is seen to have moved.
        """
        mixing = fit.model.mixing
        assert mixing is not None
        count = min(MOST_PIXELS, MOST_VALUES // data.n_channels)
        drawn = spread_positions(fit.foreground, data.n_samples, count)
        # The purest pixels are the faces of F, and a sample would miss them.
        purest = [spots[:: len(spots) // 30 + 1] for spots in fit.defining_samples]
        positions, samples = finite_samples(data, np.unique(np.concatenate([drawn, *purest])))
        non_negative = bool(mixing.min() >= 0 or samples.min(initial=0) >= 0)
        if reference is not None:
            spanned = mixing @ (np.linalg.pinv(mixing) @ reference)
            space = cls._around(spanned, samples, positions, non_negative)
            if space.holds(mixing):
                return space
        return cls._around(mixing, samples, positions, non_negative)

    @classmethod
    def _around(
        cls, mixing: np.ndarray, samples: np.ndarray, positions: np.ndarray, non_negative: bool
    ) -> "AlphaSpace":
        unmixing = np.linalg.pinv(mixing, rtol=1e-7)
        sources = unmixing @ samples
        means = np.maximum(sources, 0).sum(1, keepdims=True) / max(len(positions), 1)
        means = np.maximum(means, 1e-6 * means.max() or 1)
        return cls(mixing * means.T, unmixing / means, sources / means, positions, non_negative)

    @property
    def n_sources(self) -> int:
        return len(self.unmixing)

    @cached_property
    def channels(self) -> np.ndarray:
        """Each channel as a point of α-space."""
        return _adding_to_one(self.signatures)

    def vertices(self, mixing: np.ndarray) -> np.ndarray:
        """The sources of these signatures as points of α-space."""
        return _adding_to_one(np.linalg.pinv(self.unmixing @ mixing))

    def corners(self, mixing: np.ndarray) -> np.ndarray:
        """These signatures as points of the scatter."""
        return self.scatter(self.unmixing @ mixing)

    def scatter(self, sources: np.ndarray) -> np.ndarray:
        """The points (k, n) of pixels, from their reference sources (n, k)."""
        return _adding_to_one(sources.T * self._gains)

    def brightness(self, sources: np.ndarray) -> np.ndarray:
        """Of pixels, from their reference sources (n, k). The foreground's mean is about 1."""
        return self._gains @ sources / self._gains.sum()

    def weights(self, point: np.ndarray) -> np.ndarray:
        """What to multiply the channels by for the image Cα + d, as bright as the mean channel."""
        return point @ self.unmixing * self._gains.sum() / len(self.signatures)

    def negative_share(self, points: np.ndarray, most: int = SHADING_PIXELS) -> np.ndarray:
        """For points (p, n) of α-space, the share of about `most` pixels that is negative."""
        pixels = self.pixels[:, :: self.pixels.shape[1] // most + 1].astype(np.float32)
        counts = [
            np.bitwise_count(np.packbits(block @ pixels < -TOLERANCE, axis=1)).sum(1)
            for block in np.array_split(points.astype(np.float32), len(points) // 64 + 1)
        ]
        return np.concatenate(counts) / max(pixels.shape[1], 1)

    def holds(self, mixing: np.ndarray) -> bool:
        """Whether these signatures make a proper simplex in both pictures."""
        proper = np.linalg.cond(self.unmixing @ mixing) < 1e7
        return bool(proper and np.abs([self.vertices(mixing), self.corners(mixing)]).max() < REACH)

    def with_vertex(self, mixing: np.ndarray, source: int, point: np.ndarray) -> np.ndarray:
        """The signatures after a source has moved to a point of α-space. All others change."""
        vertices = self.vertices(mixing)
        vertices[source] = point
        return self._tidied(self.signatures @ np.linalg.pinv(np.nan_to_num(vertices)))

    def with_corner(self, mixing: np.ndarray, source: int, point: np.ndarray) -> np.ndarray:
        """The signatures after one of them has moved to a point of the scatter."""
        return self.with_curve(mixing, source, self.signatures @ (point / self._gains))

    def with_curve(self, mixing: np.ndarray, source: int, curve: np.ndarray) -> np.ndarray:
        """The signatures with one of them replaced by a measured curve."""
        changed = mixing.copy()
        changed[:, source] = curve
        return self._tidied(changed)

    @cached_property
    def _gains(self) -> np.ndarray:
        gains = np.abs(self.signatures).sum(0)
        return np.where(gains > 0, gains, 1)

    def _tidied(self, mixing: np.ndarray) -> np.ndarray:
        if self.non_negative:
            mixing = np.maximum(mixing, 0)
        peaks = np.abs(mixing).max(0)
        return mixing / np.where(peaks > 0, peaks, 1)
