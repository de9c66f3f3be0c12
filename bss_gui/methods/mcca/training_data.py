"""The training data of MCCA: whitened blocks of samples, with and without drift and bursts.

A burst is a brief, strong artefact that belongs to none of the sources, as when electrodes move.

Neither dropping blocks nor subtracting each block's trend changes a linear mixing. So a linear
model that was fitted to such a cleaned copy of a recording also applies to the original.
"""

from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.methods.arrays import polynomial_basis
from bss_gui.methods.mcca.count import count_above_noise
from bss_gui.methods.mcca.diagonalise import linear_rotation
from bss_gui.methods.mcca.mixtures import Mixtures, autocovariances, whitened
from bss_gui.methods.method import Problem
from bss_gui.methods.sampling.blocks import BlockLayout, Blocks, block_layout, sample_blocks
from bss_gui.methods.sampling.foreground import ScreeningResult
from bss_gui.methods.sampling.samples import screen_problem

MIN_SAMPLES = 256
# The length of a detrended segment. Blinks and heartbeats are faster, and drift is slower.
TREND_SECONDS = 1.0
MAX_BLOCKS_PER_TREND = 16
MIN_BLOCKS = 12  # Fewer blocks do not show what is typical of the recording.
TYPICAL_QUANTILE = 0.75  # This quantile of block power is typical, so a quarter can be bursts.
BURST_POWER, GROSS_BURST_POWER = 6.0, 1000.0  # Relative to the typical power.
# An event is a block of high power that may be either a burst or the activity of a source.
MAX_EVENT_COMPONENTS = 8  # With more components, an event can have its own source at little cost.
MIN_RECURRENCES = 6  # An event that occurs in this many blocks is a source, as blinks are.
MIN_EVENT_AUTOCORRELATION = 0.5  # An event with a lower autocorrelation is noise.
SINGLE_SOURCE_FRACTION = 0.97  # An event belongs to a source that has this much of its power.
TREND_DEGREE = 2
# A channel drifts if polynomial degrees 0 and 1 have this many times the power of degrees 3 to 5.
# White noise has a ratio of 1.
MIN_DRIFT_RATIO = 4.0
# A direction is slow if the block means have this much of the detrended power.
MIN_SLOW_POWER = 0.2
# A detrended component is a fast source, and not noise or leftover drift, above this.
MIN_FAST_AUTOCORRELATION = 0.3


@dataclass(frozen=True, eq=False)
class TrainingData:
    screening: ScreeningResult
    n_usable: int  # The number of foreground samples, of which the mixtures may be a subset.
    cleaned: Mixtures  # For linear models: drift and bursts are removed.
    # For nonlinear models, which detrending would invalidate. Only gross bursts are removed.
    raw: Mixtures
    drift: float = 0.0  # The largest fraction of a channel's power that was removed as drift.
    trend_length: int = 0  # The length of a detrended segment, in samples.
    burst_starts: tuple[int, ...] = ()  # The first sample of each segment removed as a burst.

    def mixtures_for(self, model: Model) -> Mixtures:
        """The mixtures that this kind of model is fitted to. Only linear models have a `mixing`."""
        return self.raw if model.mixing is None else self.cleaned


def draw_training_data(
    problem: Problem, lags: tuple[int, ...] | None, rng: np.random.Generator
) -> TrainingData:
    data, screening = problem.data, screen_problem(problem, signed=True)
    n_usable = _count_usable_samples(screening)
    layout = block_layout(data.grid, lags, n_usable)
    segments = _trend_layout(layout, data.sample_rate, n_usable) if data.is_signal else layout
    blocks = sample_blocks(data, segments, screening, rng)
    if not data.is_signal:
        mixtures = whitened(blocks)
        return TrainingData(screening, n_usable, mixtures, mixtures)
    bursts, gross_bursts = _find_bursts(blocks)
    without_bursts = blocks.picked(~bursts) if bursts.any() else blocks
    drift = _drift_fraction(without_bursts)
    detrended = _detrend(without_bursts) if drift else without_bursts
    raw = cleaned = whitened(detrended.split_into(layout))
    if detrended is not blocks:
        raw = whitened(blocks.picked(~gross_bursts).split_into(layout))
    burst_starts = tuple(sorted(blocks.positions[bursts, 0].tolist()))
    return TrainingData(screening, n_usable, cleaned, raw, drift, segments.block_size, burst_starts)


def _count_usable_samples(screening: ScreeningResult) -> int:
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


def _find_bursts(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Two boolean arrays (blocks,): the bursts, and the gross bursts among them.

    A gross burst is noise or extremely strong, so nonlinear mixing cannot have caused it.
    An event is a burst if its power is high in many directions at once. A rare event is also a
    burst if it is noise, or if it belongs to none of the sources and there are too few channels to
    give it a source of its own.
    """
    bursts, gross_bursts = np.zeros((2, len(blocks)), bool)
    if len(blocks) < MIN_BLOCKS:
        return bursts, gross_bursts
    detrended = _detrend(blocks)
    powers = detrended.values.var(2)
    typical = np.quantile(powers, TYPICAL_QUANTILE, axis=1, keepdims=True)
    is_varying = typical[:, 0] > 1e-12 * powers.max(1)
    relative_power = (powers[is_varying] / typical[is_varying]).max(0, initial=0)
    is_strong = relative_power > BURST_POWER
    if not 0 < is_strong.sum() < len(blocks) / 2:
        return bursts, gross_bursts
    background = whitened(detrended.picked(~is_strong))
    leading = background.reduced(MAX_EVENT_COMPONENTS)
    n = len(leading.white)
    events = leading.whitening(detrended.picked(is_strong).samples).reshape(n, is_strong.sum(), -1)
    covariances = np.einsum("ibk,jbk->bij", events, events) / events.shape[2]
    lag_one_products = (events[..., 1:] * events[..., :-1]).sum((0, 2))
    is_noise = lag_one_products < MIN_EVENT_AUTOCORRELATION * (events**2).sum((0, 2))
    is_burst = (np.linalg.eigvalsh(covariances) > BURST_POWER).sum(1) >= max(n // 2, 2)
    if (~is_burst).sum() < MIN_RECURRENCES:
        is_burst |= is_noise
        if not is_burst.all() and count_above_noise(background) == background.rank == n:
            is_burst |= ~_is_one_source(covariances, leading)
    bursts[is_strong], gross_bursts[is_strong] = is_burst, is_noise
    return bursts, bursts & (gross_bursts | (relative_power > GROSS_BURST_POWER))


def _is_one_source(covariances: np.ndarray, background: Mixtures) -> np.ndarray:
    """For each event's covariance, whether nearly all its excess power is in one source."""
    rotation = linear_rotation(background)
    powers = np.einsum("si,bij,sj->bs", rotation, covariances, rotation)
    excess = np.maximum(powers - 2, 0)  # A normal block can have up to twice the mean power.
    return excess.max(1) >= SINGLE_SOURCE_FRACTION * excess.sum(1)


def _drift_fraction(blocks: Blocks) -> float:
    """The largest fraction of a channel's power that is drift, or 0 if detrending is not needed.

    Slow sources are not drift. They are kept if there are enough channels for them and the rest.
    """
    if len(blocks) < MIN_BLOCKS:
        return 0.0
    centred = blocks.values - blocks.values.mean((1, 2), keepdims=True)
    power_by_degree = ((centred @ polynomial_basis(centred.shape[2], 5)) ** 2).sum(1)
    totals = np.maximum(np.einsum("cbk,cbk->c", centred, centred), 1e-300)
    fractions = power_by_degree[:, : TREND_DEGREE + 1].sum(1) / totals
    is_drifting = power_by_degree[:, :2].mean(1) > MIN_DRIFT_RATIO * power_by_degree[:, 3:].mean(1)
    if not is_drifting.any() or _has_channels_for_slow_sources(blocks):
        return 0.0
    return float(fractions[is_drifting].max())


def _detrend(blocks: Blocks) -> Blocks:
    """Subtract a quadratic trend from each block, keeping each channel's overall mean."""
    basis = polynomial_basis(blocks.values.shape[2], TREND_DEGREE)
    means = blocks.values.mean((1, 2), keepdims=True)
    return replace(blocks, values=blocks.values - (blocks.values - means) @ basis @ basis.T)


def _has_channels_for_slow_sources(blocks: Blocks) -> bool:
    """Whether the slow and the fast sources together do not outnumber the channels."""
    detrended = whitened(_detrend(blocks))
    n = len(detrended.white)
    means = detrended.whitening(blocks.values.mean(2))
    n_slow = np.count_nonzero(np.linalg.eigvalsh(means @ means.T / len(blocks)) > MIN_SLOW_POWER)
    # What quadratic detrending leaves of a slow source lies almost wholly in the next two degrees.
    basis = polynomial_basis(blocks.values.shape[2], TREND_DEGREE + 2)
    residual_trend_power = ((detrended.white.reshape(n, len(blocks), -1) @ basis) ** 2).sum((1, 2))
    autocorrelations = autocovariances(detrended.white, detrended.layout)
    autocorrelations -= residual_trend_power / detrended.white.shape[1]
    is_fast = autocorrelations > MIN_FAST_AUTOCORRELATION
    return bool(n_slow + is_fast[: count_above_noise(detrended)].sum() <= n)
