"""The noise that lies on the leading components."""

from dataclasses import dataclass

import numpy as np

from bss_gui.methods.assessment.faces import brighter, tail_widths
from bss_gui.methods.assessment.spectrum import Components
from bss_gui.methods.denoise import MAD_TO_DEVIATION
from bss_gui.methods.sampling.samples import Samples
from bss_gui.methods.simplex.exact import largest_simplex

BRIGHTNESS_BINS = 8


@dataclass(frozen=True, eq=False)
class Noise:
    deviations: np.ndarray  # (k,), since photon noise grows with brightness.
    fits: np.ndarray  # Boolean (k,): false where the residual is far too large to be noise.
    persistence: float = 1.0  # How much more of it survives smoothing than of white noise.


def measured(samples: Samples, found: Components, scores: np.ndarray) -> Noise:
    """For the leading components `scores`, by what they leave over if there is anything."""
    if found.rank > len(scores):
        return _from_residual(samples, found, scores)
    bright = scores[:, brighter(scores[0])]
    widths = tail_widths(heights(largest_simplex(bright), bright))
    deviation = max(min(_from_detail(samples, scores), widths.min()), 1e-7)
    return Noise(np.full(samples.count, deviation), np.ones(samples.count, bool))


def _from_residual(samples: Samples, found: Components, scores: np.ndarray) -> Noise:
    """For more channels than sources: what the leading components `scores` leave over."""
    n, freedom = len(scores), found.rank - len(scores)
    energy = np.einsum("c,ck,ck->k", found.weights**2, samples.values, samples.values)
    energy = np.maximum(energy - np.einsum("dk,dk->k", scores, scores), 0) / freedom
    bound = 1 + (8 * np.sqrt(2 * freedom) + 20) / freedom
    levels, variances = [], []
    stride = samples.count // 20_000 + 1
    bins = int(np.clip(samples.count // 200, 1, BRIGHTNESS_BINS))
    for members in np.array_split(np.argsort(scores[0, ::stride]) * stride, bins):
        energies = energy[members]
        levels.append(scores[0, members].mean())
        variances.append(energies[energies <= bound * np.quantile(energies, 0.7)].mean())
    variance = np.maximum(np.interp(scores[0], levels, variances), 1e-14 * found.variances[0])
    fits = energy <= bound * variance
    rest = found.scores(samples.values, slice(last := min(n + 3, found.rank - 1), last + 1)) * fits
    smooth = samples.tiles.smoothed(rest) / samples.tiles.noise_gain
    persistence = np.sqrt(np.mean(smooth**2) / max(np.mean(rest**2), 1e-30))
    return Noise(np.maximum(np.sqrt(variance), 1e-7), fits, max(float(persistence), 1))


def _from_detail(samples: Samples, scores: np.ndarray) -> float:
    """An upper bound for data with no spare channel: the finest detail, where there is least."""
    detail = samples.tiles.detail(scores)
    if detail.shape[1] < 10 * len(scores):
        return np.inf
    deviations, trust = [], np.ones(detail.shape[1])
    for _ in range(8):
        # Edges must not decide which direction is the quietest.
        sizes = np.abs(np.linalg.eigh(detail * trust @ detail.T)[1][:, 0] @ detail)
        deviations.append(MAD_TO_DEVIATION * np.median(sizes))
        trust = 1 / (sizes + deviations[-1] + 1e-30)
    return float(min(deviations))


def heights(simplex: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How far each sample lies inside each face."""
    normals = np.linalg.inv(simplex)
    return normals @ scores / np.linalg.norm(normals, axis=1, keepdims=True)


def whitener(
    samples: Samples, found: Components, scores: np.ndarray, deviation: float
) -> np.ndarray:
    """A matrix that makes the noise of `scores` white, where a baseline was subtracted.

    That adds the same noise to all the channels.
    """
    identity = np.eye(len(scores))
    if not samples.corrections.baseline_frames:
        return identity
    shared = found.scores(samples.fitted(np.ones((len(samples.live), 1))), slice(len(scores)))[:, 0]
    shared /= np.linalg.norm(shared) or 1
    if not (detail := samples.tiles.detail(shared[None] @ scores)).size:
        return identity
    excess = max(MAD_TO_DEVIATION * float(np.median(np.abs(detail))) / deviation, 1)
    return identity - (1 - 1 / excess) * np.outer(shared, shared)
