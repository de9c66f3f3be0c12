"""The training data of MCCA: whitened blocks of samples, with and without drift and bursts."""

from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.mcca.disturbances import (
    MIN_BLOCKS,
    detrend,
    drift_fraction,
    find_bursts,
)
from bss_gui.methods.mcca.mixtures import Mixtures, whitened
from bss_gui.methods.method import Problem
from bss_gui.methods.sampling.blocks import BlockLayout, block_layout, sample_blocks
from bss_gui.methods.sampling.foreground import ScreeningResult, screen_data

MIN_SAMPLES = 256
# The length of a detrended segment. Blinks and heartbeats are faster, and electrode drift is
# slower.
TREND_SECONDS = 1.0
MAX_BLOCKS_PER_TREND = 16


@dataclass(frozen=True, eq=False)
class TrainingData:
    screening: ScreeningResult
    n_usable: int
    cleaned: Mixtures  # For linear models: drift and bursts are removed.
    # For nonlinear models, which detrending would invalidate. Only gross bursts are removed.
    raw: Mixtures
    drift: float = 0.0  # The largest fraction of a channel's power that was removed as drift.
    trend_length: int = 0  # The length of a detrended segment, in samples.
    burst_starts: tuple[int, ...] = ()  # The first sample of each segment removed as a burst.


def draw_training_data(
    problem: Problem, lags: tuple[int, ...] | None, rng: np.random.Generator
) -> TrainingData:
    """Sample blocks from the fit mask, or else from the automatic foreground, within the mask."""
    data = problem.data
    keep_air = data.is_signal or problem.fit_mask is not None
    screening = screen_data(data, problem.fit_region, keep_air=keep_air)
    n_usable = _usable_samples(screening)
    layout = block_layout(data.grid, lags, n_usable)
    segments = _trend_layout(layout, data.sample_rate, n_usable) if data.is_signal else layout
    blocks = sample_blocks(data, segments, screening, rng)
    if not data.is_signal:
        mixtures = whitened(blocks)
        return TrainingData(screening, n_usable, mixtures, mixtures)
    bursts, gross_bursts = find_bursts(blocks)
    without_bursts = blocks.picked(~bursts) if bursts.any() else blocks
    drift = drift_fraction(without_bursts)
    detrended = detrend(without_bursts) if drift else without_bursts
    raw = cleaned = whitened(detrended.cut_to(layout))
    if detrended is not blocks:
        raw = whitened(blocks.picked(~gross_bursts).cut_to(layout))
    burst_starts = tuple(sorted(blocks.positions[bursts, 0].tolist()))
    return TrainingData(screening, n_usable, cleaned, raw, drift, segments.block_size, burst_starts)


def _usable_samples(screening: ScreeningResult) -> int:
    count = int(np.count_nonzero(screening.foreground))
    if len(screening.channels) == 0:
        raise BssError(
            "Every channel is constant or missing in the fitted region, so there is nothing to "
            "separate. Check the data, the mask and the time range."
        )
    if count < MIN_SAMPLES:
        raise BssError(
            f"MCCA needs at least {MIN_SAMPLES} finite samples to fit on, and there are "
            f"{count}. Use more data, or enlarge the mask or the time range."
        )
    return count


def _trend_layout(layout: BlockLayout, rate: float | None, n_usable: int) -> BlockLayout:
    """A layout that joins blocks into segments of about a second, in a long enough recording."""
    length = layout.block_size
    max_blocks = min(MAX_BLOCKS_PER_TREND, n_usable // (MIN_BLOCKS * length))
    blocks_per_segment = max(min(round((rate or 0) * TREND_SECONDS / length), max_blocks), 1)
    return replace(layout, block=(1, 1, blocks_per_segment * length))
