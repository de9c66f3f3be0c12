"""Finding the drift and the bursts in blocks of a recording, so that a fit can go without them.

Dropping blocks, and subtracting each block's trend, both leave a linear mixing as it is. So a
model that was fitted to such a copy holds for the recording itself.
"""

from dataclasses import replace

import numpy as np

from bss_gui.methods.mcca.count import count_above_noise
from bss_gui.methods.mcca.linear import linear_rotation
from bss_gui.methods.mcca.mixtures import Mixtures, autocovariances, whitened
from bss_gui.methods.sampling.blocks import Blocks

FEWEST_BLOCKS = 12  # Fewer do not show what is usual for the recording.
USUAL_QUANTILE = 0.75  # Of the blocks' powers, so up to a quarter of them can be bursts.
LOUD, GROSS = 6.0, 1000.0  # Times the usual power.
FEW_COMPONENTS = 8  # With more, an event can have a source to itself at little cost.
RECURRING_BLOCKS = 6  # An event in so many blocks is a source, as blinks are.
ROUGH = 0.5  # An event with a lower autocorrelation than this is noise.
ONE_SOURCE = 0.97  # The share of an event's power in one source, if it is that source's.

TREND_DEGREE = 2
DRIFTING = 4.0  # The power in polynomial degrees 0 and 1 over that in 3 to 5. White noise has 1.
SLIGHT_DRIFT = 0.02  # Of a channel's power.
SLOW = 0.2  # A direction is slow if the blocks' means have this much of the detrended power.


def find_bursts(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Which blocks hold a burst, and which hold one that no curved mixing could have made.

    A loud block is a burst if it is loud in many directions at once. So is a rare event that
    is noise, or that no source accounts for when the channels have no room for another source.
    """
    bursts, gross = np.zeros((2, len(blocks)), bool)
    if len(blocks) < FEWEST_BLOCKS:
        return bursts, gross
    rest = without_trends(blocks)
    powers = rest.values.var(2)
    usual = np.quantile(powers, USUAL_QUANTILE, axis=1, keepdims=True)
    live = usual[:, 0] > 1e-12 * powers.max(1)
    loudness = (powers[live] / usual[live]).max(0, initial=0)
    is_loud = loudness > LOUD
    if not 0 < is_loud.sum() < len(blocks) / 2:
        return bursts, gross
    calm = whitened(rest.picked(~is_loud))
    leading = calm.reduced(FEW_COMPONENTS)
    n = len(leading.white)
    events = leading.whitening(rest.picked(is_loud).samples).reshape(n, is_loud.sum(), -1)
    covariances = np.einsum("ibk,jbk->bij", events, events) / events.shape[2]
    is_noise = (events[..., 1:] * events[..., :-1]).sum((0, 2)) < ROUGH * (events**2).sum((0, 2))
    is_burst = (np.linalg.eigvalsh(covariances) > LOUD).sum(1) >= max(n // 2, 2)
    if (~is_burst).sum() < RECURRING_BLOCKS:
        is_burst |= is_noise
        if not is_burst.all() and count_above_noise(calm) == calm.rank == n:
            is_burst |= ~_is_one_source(covariances, leading)
    bursts[is_loud], gross[is_loud] = is_burst, is_noise
    return bursts, bursts & (gross | (loudness > GROSS))


def _is_one_source(covariances: np.ndarray, calm: Mixtures) -> np.ndarray:
    rotation = linear_rotation(calm)
    powers = np.einsum("si,bij,sj->bs", rotation, covariances, rotation)
    excess = np.maximum(powers - 2, 0)  # Beyond what a calm block may have.
    return excess.max(1) >= ONE_SOURCE * excess.sum(1)


def drift_share(blocks: Blocks) -> float:
    """The share of the worst channel's power that is drift, or 0 if the fit can keep it.

    Slow sources are no drift: they are kept if the channels have room for them beside the rest.
    """
    if len(blocks) < FEWEST_BLOCKS:
        return 0.0
    centred = blocks.values - blocks.values.mean((1, 2), keepdims=True)
    by_degree = ((centred @ _polynomials(centred.shape[2], 5)) ** 2).sum(1)
    totals = np.maximum(np.einsum("cbk,cbk->c", centred, centred), 1e-300)
    shares = by_degree[:, : TREND_DEGREE + 1].sum(1) / totals
    drifts = by_degree[:, :2].mean(1) > DRIFTING * by_degree[:, 3:].mean(1)
    drifts &= shares > SLIGHT_DRIFT
    if not drifts.any() or _has_room_for_trends(blocks):
        return 0.0
    return float(shares[drifts].max())


def without_trends(blocks: Blocks) -> Blocks:
    """Each block less its parabola. The channels keep their means."""
    basis = _polynomials(blocks.values.shape[2], TREND_DEGREE)
    means = blocks.values.mean((1, 2), keepdims=True)
    return replace(blocks, values=blocks.values - (blocks.values - means) @ basis @ basis.T)


def _has_room_for_trends(blocks: Blocks) -> bool:
    rest = whitened(without_trends(blocks))
    n = len(rest.white)
    means = rest.whitening(blocks.values.mean(2))
    n_slow = np.count_nonzero(np.linalg.eigvalsh(means @ means.T / len(blocks)) > SLOW)
    # What a parabola leaves of a slow source is nearly all in the next two degrees.
    basis = _polynomials(blocks.values.shape[2], TREND_DEGREE + 2)
    left_over = ((rest.white.reshape(n, len(blocks), -1) @ basis) ** 2).sum((1, 2))
    is_fast = autocovariances(rest.white, rest.layout) - left_over / rest.white.shape[1] > 0.3
    return bool(n_slow + is_fast[: count_above_noise(rest)].sum() <= n)


def _polynomials(length: int, degree: int) -> np.ndarray:
    """Orthonormal columns, the constant first."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, length), degree + 1, increasing=True))[0]
