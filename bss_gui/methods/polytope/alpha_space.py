"""The two plots of a non-negative model: α-space, and its dual, the pixel scatter.

The CAMNS paper (see `camns/paper.py`) writes every affine combination of the source images as
Cα + d, for a basis C and an origin d. So a point of α-space is an image, whereas a point of the
scatter is a pixel or a signature. Both are rows of n barycentric coordinates, which add up to 1.
In α-space they weight the n reference sources, each scaled to a mean of 1. In the scatter they are
the fractions of a pixel's signal that the reference signatures explain.

A "vertex" is a source in α-space, and a "corner" is a signature in the scatter.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit
from bss_gui.methods.sampling.even import mean_curve, spread_positions

MAX_PIXELS = 40_000
MAX_VALUES = 1_000_000
SHADING_PIXELS = 2_500  # The plot's background is shaded by the signs of this many pixels.
TOLERANCE = 2e-4  # Relative to an image's mean, so that rounding error does not count as negative.
# A corner with a larger coordinate means that the simplex is nearly degenerate.
MAX_COORDINATE = 12


def finite_samples(data: Dataset, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions that are finite in every channel, and their samples (channels, k)."""
    samples = data.samples(positions, float)
    finite = np.isfinite(samples).all(0)
    return (positions, samples) if finite.all() else (positions[finite], samples[:, finite])


def region_curve(data: Dataset, region: np.ndarray) -> np.ndarray | None:
    """A quick estimate of a region's mean curve, or None if any channel of it is missing."""
    curve = mean_curve(data, region, max_values=MAX_VALUES // 10)
    return curve if np.isfinite(curve).all() else None


def _barycentric(rows: np.ndarray) -> np.ndarray:
    """Divide each row by its sum. A row whose sum is not positive becomes NaN, and is not drawn."""
    sums = rows.sum(-1, keepdims=True)
    return rows / np.where(sums > 1e-9 * np.abs(rows).sum(-1, keepdims=True), sums, np.nan)


@dataclass(frozen=True, eq=False)
class AlphaSpace:
    """Coordinates for both plots, defined by a set of reference signatures."""

    signatures: np.ndarray  # (channels, n): the reference, scaled so that its sources have mean 1.
    unmixing: np.ndarray  # (n, channels)
    pixels: np.ndarray  # (n, k): the reference sources at `positions`, negative values included.
    positions: np.ndarray  # (k,): flat positions in the grid.
    non_negative: bool  # Whether edited signatures are clipped at zero.

    @classmethod
    def of(cls, data: Dataset, fit: Fit, reference: np.ndarray | None = None) -> "AlphaSpace":
        """The space that a fit spans, with a sample of its foreground pixels.

        With an earlier fit's signatures as `reference`, the plot keeps that fit's coordinates, so
        that an adjusted corner is seen to have moved.
        """
        mixing = fit.model.mixing
        assert mixing is not None
        count = min(MAX_PIXELS, MAX_VALUES // data.n_channels)
        sampled = spread_positions(fit.foreground, data.n_samples, count)
        # The purest pixels define the faces of the polytope, and a random sample would miss them.
        purest = [indices[:: len(indices) // 30 + 1] for indices in fit.defining_samples]
        positions, samples = finite_samples(data, np.unique(np.concatenate([sampled, *purest])))
        non_negative = bool(mixing.min() >= 0 or samples.min(initial=0) >= 0)
        if reference is not None:
            projected_reference = mixing @ (np.linalg.pinv(mixing) @ reference)
            space = cls._from_signatures(projected_reference, samples, positions, non_negative)
            if space.is_drawable(mixing):
                return space
        return cls._from_signatures(mixing, samples, positions, non_negative)

    @classmethod
    def _from_signatures(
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
        return _barycentric(self.signatures)

    def vertices(self, mixing: np.ndarray) -> np.ndarray:
        """The sources of these signatures as points of α-space."""
        return _barycentric(np.linalg.pinv(self.unmixing @ mixing))

    def corners(self, mixing: np.ndarray) -> np.ndarray:
        """These signatures as points of the scatter."""
        return self.scatter(self.unmixing @ mixing)

    def scatter(self, sources: np.ndarray) -> np.ndarray:
        """The points (k, n) of pixels, from their reference sources (n, k)."""
        return _barycentric(sources.T * self._gains)

    def brightness(self, sources: np.ndarray) -> np.ndarray:
        """The brightness of pixels, about 1 on average, from their reference sources (n, k)."""
        return self._gains @ sources / self._gains.sum()

    def weights(self, point: np.ndarray) -> np.ndarray:
        """The channel weights that give the image Cα + d, as bright as the mean channel."""
        return point @ self.unmixing * self._gains.sum() / len(self.signatures)

    def negative_fraction(self, points: np.ndarray, max_pixels: int = SHADING_PIXELS) -> np.ndarray:
        """For each point (p, n) of α-space, the fraction of its pixels that are negative."""
        pixels = self.pixels[:, :: self.pixels.shape[1] // max_pixels + 1].astype(np.float32)
        # Counting packed bits is faster than summing booleans, and blocks limit the memory.
        counts = [
            np.bitwise_count(np.packbits(block @ pixels < -TOLERANCE, axis=1)).sum(1)
            for block in np.array_split(points.astype(np.float32), len(points) // 64 + 1)
        ]
        return np.concatenate(counts) / max(pixels.shape[1], 1)

    def is_drawable(self, mixing: np.ndarray) -> bool:
        """Whether these signatures form a non-degenerate simplex in both plots."""
        if np.linalg.cond(self.unmixing @ mixing) >= 1e7:
            return False
        return bool(np.abs([self.vertices(mixing), self.corners(mixing)]).max() < MAX_COORDINATE)

    def with_vertex(self, mixing: np.ndarray, source: int, point: np.ndarray) -> np.ndarray:
        """The signatures after one source has moved in α-space, which changes all the others."""
        vertices = self.vertices(mixing)
        vertices[source] = point
        return self._normalised(self.signatures @ np.linalg.pinv(np.nan_to_num(vertices)))

    def with_corner(self, mixing: np.ndarray, source: int, point: np.ndarray) -> np.ndarray:
        """The signatures after one of them has moved to a point of the scatter."""
        return self.with_curve(mixing, source, self.signatures @ (point / self._gains))

    def with_curve(self, mixing: np.ndarray, source: int, curve: np.ndarray) -> np.ndarray:
        """The signatures with one of them replaced by a measured curve."""
        changed = mixing.copy()
        changed[:, source] = curve
        return self._normalised(changed)

    @cached_property
    def _gains(self) -> np.ndarray:
        """Each reference signature's total signal, (n,), which converts its abundance to signal."""
        gains = np.abs(self.signatures).sum(0)
        return np.where(gains > 0, gains, 1)

    def _normalised(self, mixing: np.ndarray) -> np.ndarray:
        if self.non_negative:
            mixing = np.maximum(mixing, 0)
        peaks = np.abs(mixing).max(0)
        return mixing / np.where(peaks > 0, peaks, 1)
