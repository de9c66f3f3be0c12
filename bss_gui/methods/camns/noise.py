"""The noise that lies on the leading components, and whether the rest is only noise."""

from dataclasses import dataclass

import numpy as np

from bss_gui.methods.assessment.spectrum import Components, structure
from bss_gui.methods.denoise import MAD_TO_DEVIATION
from bss_gui.methods.sampling.samples import Samples

JUDGED_COMPONENTS = 4
BRIGHTNESS_BINS = 8


@dataclass(frozen=True, eq=False)
class Noise:
    deviations: np.ndarray  # (k,), since photon noise grows with brightness.
    fits: np.ndarray  # Boolean (k,): false where the residual is far too large to be noise.
    misfit: float = 1.0  # 1 if the residual has no spatial pattern.
    persistence: float = 1.0  # How much more of it survives smoothing than of white noise.


def from_residual(samples: Samples, found: Components, scores: np.ndarray) -> Noise:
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
    rest = found.scores(samples.values, slice(n, min(n + JUDGED_COMPONENTS, found.rank))) * fits
    smooth = samples.tiles.smoothed(rest[-1:]) / samples.tiles.noise_gain
    persistence = np.sqrt(np.mean(smooth**2) / max(np.mean(rest[-1] ** 2), 1e-30))
    misfit = max(structure(row, samples) for row in rest)
    return Noise(np.sqrt(variance), fits, misfit, max(float(persistence), 1))


def from_detail(samples: Samples, scores: np.ndarray) -> float:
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


def tail_widths(heights: np.ndarray) -> np.ndarray:
    """How gradually the samples thin out towards each face. Each is an upper bound on the noise."""
    # A normal distribution has about one deviation between such quantiles of its tail.
    near, far = np.quantile(heights, [0.005, 0.05], axis=1)
    return far - near


def whitener(
    samples: Samples, found: Components, scores: np.ndarray, deviation: float
) -> np.ndarray:
    """A matrix that makes the noise of `scores` white, where a baseline was subtracted.

    That takes one degree of freedom from the channels, and adds the same noise to them all.
    """
    identity = np.eye(len(scores))
    shared = found.scores(np.ones((len(found.weights), 1)), slice(len(scores)))[:, 0]
    shared /= np.linalg.norm(shared) or 1
    is_short = found.rank < len(found.weights) or samples.survey.channels[0] > 0
    is_subtracted = is_short and (samples.values < 0).mean() > 0.01
    if not is_subtracted or not (detail := samples.tiles.detail(shared[None] @ scores)).size:
        return identity
    excess = max(MAD_TO_DEVIATION * float(np.median(np.abs(detail))) / deviation, 1)
    return identity - (1 - 1 / excess) * np.outer(shared, shared)
