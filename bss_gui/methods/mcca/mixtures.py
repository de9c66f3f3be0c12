"""The sampled mixtures, whitened and cut down to as many dimensions as there are sources."""

from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.core.progress import Progress, part, tracked
from bss_gui.methods.models.affine import AffineMap
from bss_gui.methods.sampling.blocks import BlockLayout, draw_blocks, lay_out, nearest_usable
from bss_gui.methods.sampling.foreground import mostly_present

FEWEST_SAMPLES = 256
MOST_SAMPLES = 1 << 17
MOST_VALUES = 1 << 22
MOST_COMPONENTS = 2 * MAX_SOURCES
PRODUCTS_AT_ONCE = 1 << 31
RANK_TOLERANCE = 1e-5  # Above the rounding of float32 data.


@dataclass(frozen=True, eq=False)
class Mixtures:
    layout: BlockLayout
    positions: np.ndarray  # Of the samples, in the flat grid.
    white: np.ndarray  # (components, samples): the leading components, block after block.
    whitening: AffineMap  # From the channels to `white`.
    loadings: np.ndarray  # (channels, components): each channel's correlation with `white`.
    deviations: np.ndarray  # Of the channels; 0 for a constant one.
    spectrum: np.ndarray
    n_usable: int
    n_not_finite: int
    n_outliers: int

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.spectrum > RANK_TOLERANCE))

    def reduced(self, n: int) -> "Mixtures":
        whitening = AffineMap(self.whitening.mean, self.whitening.matrix[:n])
        return replace(
            self, white=self.white[:n], whitening=whitening, loadings=self.loadings[:, :n]
        )

    def first(self, n_samples: int) -> "Mixtures":
        """Fewer blocks. They are in random order, so these are a fair share."""
        size = self.layout.block_size
        count = max(n_samples // size, 4) * size
        return replace(self, positions=self.positions[:count], white=self.white[:, :count])


def sample_mixtures(
    data: Dataset,
    lags: tuple[int, ...] | None,
    regions: list[np.ndarray | None],
    rng: np.random.Generator,
    progress: Progress,
) -> Mixtures:
    usable = np.ones(data.n_samples, bool)
    for region in regions:
        if region is not None:
            usable &= region.ravel()
    n_inside = int(np.count_nonzero(usable))
    live = _drop_not_finite(data, usable, part(progress, 0, 0.5))
    n_usable = int(np.count_nonzero(usable))
    if n_usable < FEWEST_SAMPLES:
        raise BssError(
            f"MCCA needs at least {FEWEST_SAMPLES} finite samples to fit on, and there are "
            f"{n_usable}. Use more data, or enlarge the mask or the time range."
        )
    layout = lay_out(data.grid, lags, n_usable)
    budget = min(MOST_SAMPLES, max(MOST_VALUES // data.n_channels, 8192))
    where = draw_blocks(layout, usable, budget, rng)
    progress(0.5, "Sampling")
    x = data.samples(where.ravel(), float).reshape(-1, *where.shape)
    x[~live] = 0
    # Blocks of zeros are padding, masked-out air or silence, and would crowd out the rest.
    if 4 <= np.count_nonzero(filled := x.any((0, 2, 3, 4))) < len(where):
        x, where = x[:, filled], where[filled]
    x, positions, kept = x.reshape(len(x), -1), where.ravel(), usable[where]
    progress(0.6, "Sampling")
    outliers = _outliers(x, kept)
    if not (kept := kept & ~outliers).all():
        nearest = nearest_usable(kept)
        positions, x = positions[nearest], x.take(nearest, axis=1)
    counts = n_usable, n_inside - n_usable, int(np.count_nonzero(outliers))
    return Mixtures(layout, positions, *_whiten(x, part(progress, 0.7, 1)), *counts)


def _drop_not_finite(data: Dataset, usable: np.ndarray, progress: Progress) -> np.ndarray:
    """Clear `usable` at NaN and infinity. Returns which channels are not mostly missing."""
    if data.stored.dtype.kind != "f":
        return np.ones(data.n_channels, bool)
    rows = data.stored.reshape(data.n_channels, -1)
    faults, present = np.zeros(data.n_samples, np.uint16), np.zeros(data.n_channels, int)
    for run in tracked(list(data.chunks()), progress, "Looking for gaps"):
        finite = np.isfinite(rows[:, run])
        if finite.all():
            present += np.count_nonzero(usable[run])
        else:
            present += (finite & usable[run]).sum(1)
            faults[run] = (~finite).sum(0)
    live = mostly_present(present)
    for channel in np.flatnonzero(~live):
        progress(1, "Looking for gaps")
        faults -= ~np.isfinite(rows[channel])
    usable &= faults == 0
    return live


def _outliers(x: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Lone samples so far beyond the rest, like hot pixels, that they would rule the whitening."""
    probe = np.flatnonzero(usable)
    probe = probe[:: len(probe) // 4096 | 1]
    low, high = np.quantile(x.take(probe, axis=1), [0.005, 0.995], axis=1)
    margin = np.where(high > low, 8 * (high - low), np.inf)
    beyond = ((x < (low - margin)[:, None]) | (x > (high + margin)[:, None])).any(0)
    outliers = usable & beyond.reshape(usable.shape)
    # More than a few in one block are an event, such as a blink, and belong to a source.
    return outliers & (outliers.sum((1, 2, 3), keepdims=True) <= 3)


def _whiten(
    x: np.ndarray, progress: Progress
) -> tuple[np.ndarray, AffineMap, np.ndarray, np.ndarray, np.ndarray]:
    progress(0, "Whitening")
    varies = np.ptp(x, axis=1) > 0
    if not varies.any():
        raise BssError(
            "Every channel is constant where the fit looks, so there is nothing to separate. "
            "Check the data, the mask and the time range."
        )
    mean = x.mean(1)
    x -= mean[:, None]
    deviations = np.sqrt(np.einsum("ij,ij->i", x, x) / x.shape[1]) * varies
    gains = np.divide(1, deviations, out=np.zeros_like(mean), where=varies)
    x *= gains[:, None]
    correlations = np.zeros((len(x), len(x)))
    pieces = np.array_split(x, len(x) * x.size // PRODUCTS_AT_ONCE + 1, axis=1)
    for piece in tracked(pieces, part(progress, 0, 0.3), "Whitening"):
        correlations += piece @ piece.T / x.shape[1]
    progress(0.3, "Whitening")
    powers, axes = np.linalg.eigh(correlations)
    progress(0.6, "Whitening")
    singular, axes = np.sqrt(np.maximum(powers[::-1], 0)), axes[:, ::-1]
    kept = min(np.count_nonzero(singular > RANK_TOLERANCE * singular[0]), MOST_COMPONENTS)
    axes, scales = axes[:, :kept], singular[:kept]
    # The eigenvectors' signs are arbitrary; fixing them frees the fit of the channels' order.
    white = (axes / scales).T @ x
    signs = np.where(np.einsum("ij,ij,ij->i", white, white, white) < 0, -1, 1)
    white *= signs[:, None]
    axes = axes * signs
    whitening = AffineMap(mean, (axes / scales).T * gains)
    return white, whitening, axes * scales, deviations, singular / singular[0]
