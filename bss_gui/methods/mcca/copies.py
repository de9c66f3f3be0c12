"""The copies of the data that MCCA's models are fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.methods.mcca.disturbances import (
    FEWEST_BLOCKS,
    drift_share,
    find_bursts,
    without_trends,
)
from bss_gui.methods.mcca.mixtures import Mixtures, whitened
from bss_gui.methods.sampling.blocks import BlockLayout, lay_out, sample_blocks
from bss_gui.methods.sampling.foreground import Survey, survey

FEWEST_SAMPLES = 256
TREND_SECONDS = 1.0  # Blinks and heartbeats are faster than this, and electrodes' drift is slower.
MOST_BLOCKS_PER_TREND = 16


@dataclass(frozen=True, eq=False)
class Copies:
    survey: Survey
    n_usable: int
    steady: Mixtures  # For linear models: without drift and bursts.
    raw: Mixtures  # For nonlinear ones, which filtering would spoil: only without gross bursts.
    drift: float = 0.0  # The share of the worst channel's power that `steady` goes without.
    trend_length: int = 0  # In samples.
    burst_starts: tuple[int, ...] = ()  # The first samples of the stretches that it goes without.


def draw_copies(
    data: Dataset,
    lags: tuple[int, ...] | None,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    rng: np.random.Generator,
) -> Copies:
    """From `fit_mask`, or else the automatic foreground, within `mask`."""
    region = fit_mask if mask is None else mask if fit_mask is None else mask & fit_mask
    keep_air = data.is_signal or fit_mask is not None
    found = survey(data, region, keep_air=keep_air)
    n_usable = _usable_samples(found)
    layout = lay_out(data.grid, lags, n_usable)
    stretches = _trend_layout(layout, data.sample_rate, n_usable) if data.is_signal else layout
    blocks = sample_blocks(data, stretches, found.foreground, found.channels, rng)
    if not data.is_signal:
        mixtures = whitened(blocks)
        return Copies(found, n_usable, mixtures, mixtures)
    bursts, gross = find_bursts(blocks)
    calm = blocks.picked(~bursts) if bursts.any() else blocks
    drift = drift_share(calm)
    cleared = without_trends(calm) if drift else calm
    raw = steady = whitened(cleared.cut_to(layout))
    if cleared is not blocks:
        raw = whitened(blocks.picked(~gross).cut_to(layout))
    starts = tuple(sorted(blocks.positions[bursts, 0].tolist()))
    return Copies(found, n_usable, steady, raw, drift, stretches.block_size, starts)


def _usable_samples(found: Survey) -> int:
    count = int(np.count_nonzero(found.foreground))
    if len(found.channels) == 0:
        raise BssError(
            "Every channel is constant or missing where the fit looks, so there is nothing to "
            "separate. Check the data, the mask and the time range."
        )
    if count < FEWEST_SAMPLES:
        raise BssError(
            f"MCCA needs at least {FEWEST_SAMPLES} finite samples to fit on, and there are "
            f"{count}. Use more data, or enlarge the mask or the time range."
        )
    return count


def _trend_layout(layout: BlockLayout, rate: float | None, n_usable: int) -> BlockLayout:
    """Blocks joined into stretches of about a second, where the recording is long enough."""
    length = layout.block_size
    most = min(MOST_BLOCKS_PER_TREND, n_usable // (FEWEST_BLOCKS * length))
    joined = max(min(round((rate or 0) * TREND_SECONDS / length), most), 1)
    return replace(layout, block=(1, 1, joined * length))
